import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { sandboxPaths } from '../../../src/sandbox/files.ts';
import { sandboxDown, sandboxUp } from '../../../src/sandbox/sandbox.ts';
import { clientPrograms, installOptions } from './programs.ts';

/**
 * Starts one fleet of dev-1, int-1, ope-1 and ope-2 for a project's tests, which each use their own namespaces.
 * SLUICE_TEST_SANDBOX names the state directory of a sandbox that is already up.
 */
export default async function setup(project) {
  const existing = process.env.SLUICE_TEST_SANDBOX;
  const stateDirectory = existing ?? (await mkdtemp(join(tmpdir(), 'sluice-fleet-')));
  const programs = await clientPrograms();
  if (!existing) await sandboxUp({ ...installOptions, stateDirectory, clusters: 4, attached: true });
  project.provide('sandbox', { ...sandboxPaths(stateDirectory), ...programs });
  return async () => {
    if (existing) return;
    await sandboxDown(stateDirectory);
    await rm(stateDirectory, { recursive: true, force: true });
  };
}
