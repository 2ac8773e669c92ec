import { readFile, rm, writeFile } from 'node:fs/promises';
import { resolve } from 'node:path';
import { build } from 'esbuild';
import { buildDashboard } from './build-dashboard.js';
import { licencesOf } from './licences.js';

/**
 * These libraries are bundled because most commands load them, and finding their many files one by one would take a
 * third of a command's time.
 */
const bundled = [
  '@exodus/bytes',
  'commander',
  'croner',
  'diff',
  'execa',
  'fastest-levenshtein',
  // This library must use the same copy of zod as the schemas that it is given.
  'fastify-type-provider-zod',
  'ignore',
  'js-yaml',
  'log-update',
  'p-limit',
  'safe-stable-stringify',
  'semver',
  'slice-ansi',
  'tar',
  'undici',
  'which',
  'zod',
];

/** `import { z }` keeps all of zod, with its messages in some sixty languages. A namespace keeps only what is used. */
const withZodAsNamespace = (source) => source.replace("import { z } from 'zod';", "import * as z from 'zod';");

/** Nearly every command needs these modules and their imports. */
const core = ['src/cli/commands/read/read.ts', 'src/operations/status/status.ts'].map((path) => resolve(path));

/**
 * esbuild makes a chunk for each set of lazy modules that share code, and Node takes longer to find sixty chunks than
 * to run them. If every lazy module imports the core, the core becomes a single chunk.
 */
const importingCore = (source) => `${source}\n${core.map((each) => `import ${JSON.stringify(each)};`).join('')}`;

/** Rewrites Sluice's own modules for a faster start. `lazy` holds the modules that are to import the core. */
const fasterStart = (lazy) => ({
  name: 'faster-start',
  setup(bundler) {
    bundler.onResolve({ filter: /^\..*\.ts$/ }, ({ kind, resolveDir, path }) => {
      if (kind === 'dynamic-import') lazy?.add(resolve(resolveDir, path));
    });
    bundler.onLoad({ filter: /\.ts$/ }, async ({ path }) => {
      const source = withZodAsNamespace(await readFile(path, 'utf8'));
      return { loader: 'ts', contents: lazy?.has(path) ? importingCore(source) : source };
    });
  },
});

const { dependencies } = JSON.parse(await readFile('package.json', 'utf8'));

await rm('dist', { recursive: true, force: true });
const options = {
  outdir: 'dist',
  bundle: true,
  // Splitting keeps every dynamic import lazy, so a command loads only what it uses.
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
};
// The small programs are built apart, because each that shared a part of the core would split its chunk again.
const builds = await Promise.all([
  build({
    ...options,
    entryPoints: { sluice: 'src/cli/main.ts', 'request-process': 'src/cli/request-process.ts' },
    plugins: [fasterStart(new Set([resolve('src/cli/request-process.ts')]))],
  }),
  build({
    ...options,
    entryPoints: {
      'post-renderer': 'src/cli/post-renderer.ts',
      'sandbox-init': 'src/sandbox/containers/init.ts',
      'sandbox-supervisor': 'src/sandbox/supervisor/main.ts',
    },
    plugins: [fasterStart()],
  }),
]);
await writeFile('dist/LICENSES.txt', await licencesOf(builds.flatMap(({ metafile }) => Object.keys(metafile.inputs))));
await buildDashboard();
