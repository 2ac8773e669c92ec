import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, beforeAll } from 'vitest';
import { sandboxPaths } from '../../../src/sandbox/files.ts';
import { sandboxDown, sandboxUp } from '../../../src/sandbox/sandbox.ts';

/** Starts a sandbox with only dev-1, for a file whose tests affect every pod in it. Returns the sandbox's paths. */
export async function ownSandbox() {
  const stateDirectory = await mkdtemp(join(tmpdir(), 'sluice-own-'));
  const installOptions = { env: process.env, signal: new AbortController().signal, onProgress: () => {} };
  beforeAll(() => sandboxUp({ ...installOptions, stateDirectory, clusters: 1, attached: true }).then(() => {}));
  afterAll(async () => {
    await sandboxDown(stateDirectory);
    await rm(stateDirectory, { recursive: true, force: true });
  });
  return sandboxPaths(stateDirectory);
}
