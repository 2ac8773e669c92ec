import { readdir, readFile, writeFile } from 'node:fs/promises';
import { basename, join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { build } from 'esbuild';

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

/** Of the libraries and fonts in the bundle, which are not installed beside it. */
async function licencesOf(inputs) {
  const folders = new Set(inputs.flatMap((path) => path.match(/^.*node_modules\/(@[^/]+\/)?[^/]+/)?.[0] ?? []));
  const texts = [...folders].sort().map(async (folder) => {
    const { name, version, license } = JSON.parse(await readFile(join(folder, 'package.json'), 'utf8'));
    const file = (await readdir(folder)).find((each) => /^licen[cs]e/i.test(each));
    return `${name} ${version} (${license})\n\n${file ? await readFile(join(folder, file), 'utf8') : ''}`;
  });
  return (await Promise.all(texts)).join('\n\n');
}
