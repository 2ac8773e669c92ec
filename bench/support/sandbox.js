import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import { clusterNames, sandboxPaths } from '../../src/sandbox/files.ts';
import { inTemporaryFolder } from './measure.js';

/**
 * Runs `work` with a new sandbox and the programs that reach it. Each program takes its arguments as one string, which
 * is split at spaces.
 */
export const withSandbox = (count, work) =>
  inTemporaryFolder(async (folder) => {
    const paths = sandboxPaths(folder);
    const helm = join(paths.bin, 'helm');
    const env = { SLUICE_STATE: folder, KUBECONFIG: paths.kubeconfig, SLUICE_HELM: helm };
    const runner =
      (program, ...first) =>
      (line, options) =>
        execa(program, [...first, ...line.split(' ')], { ...options, env: { ...env, ...options?.env } });
    const sluice = runner(process.execPath, 'dist/sluice.js');
    const clusters = clusterNames(count);
    const linesOf = (cluster) => readFileSync(join(paths.root, 'clusters', cluster, 'audit.log'), 'utf8').split('\n');
    /** Counts the writes in the API servers' audit logs. */
    const writes = () => clusters.reduce((sum, cluster) => sum + linesOf(cluster).length - 1, 0);
    await sluice(`sandbox up --clusters ${count}`);
    try {
      return await work({
        folder,
        paths,
        clusters,
        helm,
        runner,
        sluice,
        kubectl: runner(join(paths.bin, 'kubectl')),
        writes,
      });
    } finally {
      await sluice('sandbox down');
    }
  });
