import { cp, mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { execa } from 'execa';
import { layerOf, pushImage } from '../../../src/sandbox/containers/images.ts';

/** Returns a layer with files and folders of this machine, by their paths in the image. */
export async function layerWith(files) {
  const folder = await mkdtemp(join(tmpdir(), 'sluice-layer-'));
  try {
    for (const [target, source] of Object.entries(files))
      await cp(source, join(folder, target), { dereference: true, recursive: true });
    return await layerOf(folder);
  } finally {
    await rm(folder, { recursive: true });
  }
}

/** Returns the shared libraries that a program loads, in the form that `layerWith` takes. */
export async function librariesOf(program) {
  const { stdout } = await execa('ldd', [program]);
  return Object.fromEntries(stdout.match(/\/\S+/g).map((path) => [path, path]));
}

/** The tags 1 and 2 work. Each of the others has the fault that it is named for. */
const appTags = { 1: '', 2: '', crash: 'crash', unready: 'unready', errors: 'errors' };

/** Pushes app.js, on this machine's Node, as the images test/app:TAG. */
export async function pushAppImages(registry) {
  const layers = [
    await layerWith({ '/bin/node': process.execPath, ...(await librariesOf(process.execPath)) }),
    await layerWith({ '/app.mjs': new URL('app.js', import.meta.url) }),
  ];
  for (const [tag, fault] of Object.entries(appTags)) {
    const config = { Entrypoint: ['/bin/node', '/app.mjs'], Env: [`VERSION=${tag}`, `FAULT=${fault}`], User: '65532' };
    await pushImage(registry, `test/app:${tag}`, { layers, config });
  }
}
