import { readFile, writeFile } from 'node:fs/promises';
import { basename } from 'node:path';
import { gzipSync } from 'node:zlib';
import { build } from 'esbuild';
import { licencesOf } from './licences.js';

/** Bundles web/ into dist/dashboard, where src/server/dashboard.ts finds it. */
export async function buildDashboard() {
  const { metafile } = await build({
    entryPoints: ['web/main.tsx'],
    outdir: 'dist/dashboard/assets',
    publicPath: '/assets',
    entryNames: '[name]-[hash]',
    bundle: true,
    minify: true,
    format: 'esm',
    loader: { '.woff2': 'file', '.svg': 'file' },
    legalComments: 'none',
    metafile: true,
    logLevel: 'warning',
  });
  let page = await readFile('web/index.html', 'utf8');
  for (const path of Object.keys(metafile.outputs)) {
    page = page.replace(basename(path).replace(/-\w+(?=\.\w+$)/, ''), basename(path));
    if (/\.(js|css)$/.test(path)) await writeFile(`${path}.gz`, gzipSync(await readFile(path)));
  }
  await writeFile('dist/dashboard/index.html', page);
  await writeFile('dist/dashboard/LICENSES.txt', await licencesOf(Object.keys(metafile.inputs)));
}
