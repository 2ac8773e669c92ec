import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { helm, kubectl } from '../../src/sandbox/catalog.ts';
import { sandboxPaths } from '../../src/sandbox/files.ts';
import { provide } from '../../src/sandbox/programs.ts';
import { sandboxDown, sandboxUp } from '../../src/sandbox/sandbox.ts';

/**
 * One fleet of dev-1, int-1, ope-1 and ope-2 for all end-to-end tests, which keep apart by namespace.
 * SLUICE_TEST_SANDBOX names the state directory of one that is already up.
 */
export default async function setup(project) {
  const provisioning = {
    env: process.env,
    signal: new AbortController().signal,
    onProgress: (step, detail) => detail ?? console.log(step),
  };
  const existing = process.env.SLUICE_TEST_SANDBOX;
  const stateDirectory = existing ?? (await mkdtemp(join(tmpdir(), 'sluice-fleet-')));
  const programs = {
    helm3: (await provide(helm, '3.19.0', provisioning)).helm,
    helm4: (await provide(helm, '4', provisioning)).helm,
    kubectl: (await provide(kubectl, '1.34', provisioning)).kubectl,
  };
  if (!existing) await sandboxUp({ ...provisioning, stateDirectory, clusters: 4, attached: true });
  project.provide('sandbox', { ...sandboxPaths(stateDirectory), ...programs });
  return async () => {
    if (existing) return;
    await sandboxDown(stateDirectory);
    await rm(stateDirectory, { recursive: true, force: true });
  };
}
