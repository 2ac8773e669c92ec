// Writes the chart's definitions and access rules again from the schemas.
import { mkdir, rm, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { build } from 'esbuild';

const contents = "export * from './chart-files.ts'; export * from '../src/changes/index.ts';";
await build({
  stdin: { contents, resolveDir: 'scripts' },
  outfile: 'dist/chart-files.js',
  bundle: true,
  format: 'esm',
  platform: 'node',
  packages: 'external',
});
const { changeKinds, chartFiles, generatedFolder } = await import('../dist/chart-files.js');
await rm('dist/chart-files.js');

const files = chartFiles(changeKinds);
await rm(generatedFolder, { recursive: true, force: true });
for (const [path, text] of files) {
  await mkdir(dirname(join(generatedFolder, path)), { recursive: true });
  await writeFile(join(generatedFolder, path), text);
}
