import { mkdir, mkdtemp, rm } from 'node:fs/promises';
import { resolve } from 'node:path';
import { pathToFileURL } from 'node:url';
import { build } from 'esbuild';

/** Imports a TypeScript module, which Node 20 cannot do by itself. */
export async function importBundled(entry, plugins = []) {
  await mkdir('dist', { recursive: true });
  const folder = await mkdtemp('dist/bundle-');
  const outfile = resolve(folder, 'index.js');
  try {
    const options = { bundle: true, format: 'esm', platform: 'node', packages: 'external', logLevel: 'silent' };
    await build({ entryPoints: [entry], outfile, plugins, ...options });
    return await import(pathToFileURL(outfile).href);
  } finally {
    await rm(folder, { recursive: true });
  }
}
