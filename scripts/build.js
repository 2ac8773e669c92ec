import { readFile, rm, writeFile } from 'node:fs/promises';
import { build } from 'esbuild';
import { buildDashboard } from './build-dashboard.js';
import { licencesOf } from './licences.js';

/** What most commands load. Finding their many files one by one would take a third of a command's time. */
const bundled = [
  '@exodus/bytes',
  '@marcbachmann/cel-js',
  'commander',
  'croner',
  'diff',
  'execa',
  'fastest-levenshtein',
  // It has to share zod with the schemas that it is given.
  'fastify-type-provider-zod',
  'ignore',
  'js-yaml',
  'log-update',
  'p-limit',
  'proxy-from-env',
  're2js',
  'rrule-temporal',
  'safe-stable-stringify',
  'semver',
  'slice-ansi',
  'tar',
  'temporal-polyfill',
  'undici',
  'which',
  'yaml',
  'zod',
];
const { dependencies } = JSON.parse(await readFile('package.json', 'utf8'));

await rm('dist', { recursive: true, force: true });
// Splitting keeps every dynamic import lazy, so a command loads only what it uses.
const { metafile } = await build({
  entryPoints: {
    sluice: 'src/cli/main.ts',
    errand: 'src/cli/errand.ts',
    'sandbox-supervisor': 'src/sandbox/supervisor.ts',
  },
  outdir: 'dist',
  bundle: true,
  splitting: true,
  format: 'esm',
  platform: 'node',
  target: 'node20',
  external: Object.keys(dependencies).filter((name) => !bundled.includes(name)),
  // CommonJS libraries reach Node's own modules through `require`.
  banner: {
    js: "import { createRequire as requireAt } from 'node:module'; const require = requireAt(import.meta.url);",
  },
  metafile: true,
  logLevel: 'warning',
});
await writeFile('dist/LICENSES.txt', await licencesOf(Object.keys(metafile.inputs)));
await buildDashboard();
