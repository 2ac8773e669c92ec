import { rm } from 'node:fs/promises';
import { build } from 'esbuild';
import { buildDashboard } from './build-dashboard.js';

await rm('dist', { recursive: true, force: true });
// Splitting keeps every dynamic import lazy, so a command loads only what it uses.
await build({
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
  packages: 'external',
  logLevel: 'warning',
});
await buildDashboard();
