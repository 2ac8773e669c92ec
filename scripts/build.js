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

/** zod's messages in some sixty languages are half of its size, and `import { z }` keeps them all. */
const englishOnly = {
  name: 'english-only',
  setup: (bundler) =>
    bundler.onLoad({ filter: /zod.v4.locales.index\.js$/ }, () => ({
      contents: "export { default as en } from './en.js';",
    })),
};

/** Nearly every command needs these modules and their imports. */
const core = ['src/cli/commands/read/read.ts', 'src/operations/status/status.ts'].map((path) => resolve(path));

/**
 * esbuild makes a chunk for each set of lazy modules that share code, and Node takes longer to find sixty chunks than
 * to run them. This plugin makes every lazy module import the core, so that the core becomes a single chunk.
 */
const oneCoreChunk = {
  name: 'one-core-chunk',
  setup(bundler) {
    const lazy = new Set();
    bundler.onResolve({ filter: /^\..*\.ts$/ }, ({ kind, resolveDir, path }) => {
      if (kind === 'dynamic-import') lazy.add(resolve(resolveDir, path));
    });
    bundler.onLoad({ filter: /\.ts$/ }, async ({ path }) =>
      lazy.has(path) && !core.includes(path)
        ? {
            loader: 'ts',
            contents: `${await readFile(path, 'utf8')}\n${core.map((each) => `import ${JSON.stringify(each)};`).join('')}`,
          }
        : undefined,
    );
  },
};

const { dependencies } = JSON.parse(await readFile('package.json', 'utf8'));

await rm('dist', { recursive: true, force: true });
// Splitting keeps every dynamic import lazy, so a command loads only what it uses.
const { metafile } = await build({
  entryPoints: {
    sluice: 'src/cli/main.ts',
    'post-renderer': 'src/cli/post-renderer.ts',
    'request-process': 'src/cli/request-process.ts',
    'sandbox-init': 'src/sandbox/containers/init.ts',
    'sandbox-supervisor': 'src/sandbox/supervisor/main.ts',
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
  plugins: [englishOnly, oneCoreChunk],
  metafile: true,
  logLevel: 'warning',
});
await writeFile('dist/LICENSES.txt', await licencesOf(Object.keys(metafile.inputs)));
await buildDashboard();
