// Generates the chart's CRDs, the schemas for editors and the reference pages from the source.
import { mkdir, rm, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { build } from 'esbuild';

// Splitting keeps the commands' handlers, and all that they import, from being loaded.
await build({
  entryPoints: ['scripts/generated.ts'],
  outdir: 'dist/generate',
  bundle: true,
  splitting: true,
  format: 'esm',
  platform: 'node',
  packages: 'external',
});
try {
  const { generated, generatedPages } = await import('../dist/generate/generated.js');
  for (const [folder, filesOf] of Object.entries(generated)) {
    const files = filesOf();
    await rm(folder, { recursive: true, force: true });
    for (const [path, text] of files) {
      await mkdir(dirname(join(folder, path)), { recursive: true });
      await writeFile(join(folder, path), text);
    }
  }
  for (const [path, text] of generatedPages()) await writeFile(path, text);
} finally {
  await rm('dist/generate', { recursive: true });
}
