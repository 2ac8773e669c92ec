import { join } from 'node:path';
import type { ReadGitChart } from '../../helm/release/context.ts';
import { plainCause } from '../../system/files/read-text.ts';
import { inScratchFolder } from '../../system/files/state-directory.ts';
import type { Runtime } from './runtime.ts';

/** Returns a function that reads a chart's folder from Git, within the same limits and confinement as a Source. */
export const gitChartReader =
  ({ scratch, env }: Runtime): ReadGitChart =>
  ({ path = '.', ...location }, login, signal) =>
    inScratchFolder(scratch, 'chart', async (folder) => {
      const [{ findGitHead }, { sourceLimits }, { readChartFolder }] = await Promise.all([
        import('../../sources/git/repository.ts'),
        import('../../sources/remote.ts'),
        import('../../load/local/chart-folder.ts'),
      ]);
      const head = await findGitHead(location, { folder, login, env, limits: sourceLimits, signal });
      const tree = await (await head.download()).checkOut();
      await tree.stat(join(path, 'Chart.yaml')).catch((error) => {
        throw new Error(`${join(path, 'Chart.yaml')}: ${plainCause(error)}`);
      });
      return readChartFolder(tree, path, '.helmignore');
    });
