import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { execa } from 'execa';
import { onTestFinished } from 'vitest';
import { packageRoot } from '../../../src/system/process/package.ts';
import { toYaml } from '../../../src/yaml/index.ts';
import { guardArguments } from '../guard/loopback-only.js';

export const sluiceProgram = join(packageRoot, 'dist', 'sluice.js');

export const resource = (kind, name, spec, metadata = {}) => ({
  apiVersion: 'sluice.dev/v1alpha1',
  kind,
  metadata: { name, ...metadata },
  spec,
});

/**
 * Creates a folder with its own state for one test, in which the built command line runs as a user would run it.
 * `launcher` returns, for that folder, a command to put before each run.
 */
export function workspace(env = {}, { launcher = () => [] } = {}) {
  const root = mkdtempSync(join(tmpdir(), 'sluice-test-'));
  const ending = new AbortController();
  const started = [];
  onTestFinished(async () => {
    ending.abort();
    await Promise.all(started);
    rmSync(root, { recursive: true, force: true });
  });

  /**
   * Starts the command line, and never rejects. Await the result, or keep it to signal the process. `args` is split at
   * spaces.
   */
  function sluice(args, options = {}) {
    const words = Array.isArray(args) ? args : args.split(' ');
    const [program, ...rest] = [...launcher(root), process.execPath, ...guardArguments(), sluiceProgram, ...words];
    const child = execa(program, rest, {
      cwd: root,
      reject: false,
      all: true,
      cancelSignal: ending.signal,
      ...options,
      env: { SLUICE_STATE: join(root, '.sluice'), KUBECONFIG: join(root, 'kubeconfig'), ...env, ...options.env },
    });
    started.push(child);
    return child;
  }

  return {
    root,
    sluice,
    /** Runs a command that must end with that status, and fails with all that it printed if not. */
    async expecting(exitCode, args, options) {
      const result = await sluice(args, options);
      if (result.exitCode === exitCode) return result;
      throw new Error(`sluice ${args} ended with ${result.exitCode ?? result.signal}, not ${exitCode}:\n${result.all}`);
    },
    async json(args) {
      const result = await sluice(`${args} -o json`);
      if (!result.stdout) throw new Error(`sluice ${args} printed no result:\n${result.all}`);
      return JSON.parse(result.stdout);
    },
    /**
     * Writes a file and returns its path. Text and bytes are written as they are, and anything else as one YAML
     * document each.
     */
    write(name, ...contents) {
      const path = join(root, name);
      const [first] = contents;
      mkdirSync(dirname(path), { recursive: true });
      writeFileSync(
        path,
        typeof first === 'string' || Buffer.isBuffer(first) ? first : contents.map(toYaml).join('---\n'),
      );
      return path;
    },
  };
}
