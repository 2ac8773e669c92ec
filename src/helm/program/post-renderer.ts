// Has helm pass what it renders through dist/post-renderer.js. Helm 3 takes a program for that, and Helm 4 a plugin.
import { mkdir, readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { packageRoot } from '../../system/process/package.ts';
import type { Patch } from '../spec/patch.ts';

/** The files through which Sluice and its post-renderer talk, within helm's workspace. */
export const postRendererFiles = { patches: 'patches.json', failure: 'patch-failure.json' };

/** The folder of a workspace in which helm looks for plugins. */
export const pluginsFolder = 'plugins';

export interface PatchFailure {
  readonly message: string;
  /** Kustomize could not be run at all, which is no fault of the patches. */
  readonly isRefusal: boolean;
}

interface Workspace {
  readonly root: string;
  write(name: string, content: string): Promise<string>;
}

/** Writes the patches out, and returns the flags that make helm apply them. */
export async function postRendererFlags(
  { root, write }: Workspace,
  patches: readonly Patch[],
  major: number,
): Promise<string[]> {
  await write(postRendererFiles.patches, JSON.stringify(patches));
  const command = [process.execPath, join(packageRoot, 'dist', 'post-renderer.js'), root];
  // A script keeps the paths from Helm 4, which would split them at spaces. It need not be executable, so a scratch
  // folder may be mounted noexec.
  const quoted = command.map((word) => `'${word.replaceAll("'", `'\\''`)}'`);
  const script = await write('post-render.sh', `exec ${quoted.join(' ')}\n`);
  if (major < 4) return ['--post-renderer=/bin/sh', `--post-renderer-args=${script}`];
  const name = 'sluice-patches';
  const runtimeConfig = { platformCommand: [{ command: '/bin/sh' }] };
  const plugin = {
    apiVersion: 'v1',
    type: 'postrenderer/v1',
    name,
    version: '1.0.0',
    runtime: 'subprocess',
    runtimeConfig,
  };
  await mkdir(join(root, pluginsFolder, name), { recursive: true });
  await write(join(pluginsFolder, name, 'plugin.yaml'), JSON.stringify(plugin));
  return [`--post-renderer=${name}`, `--post-renderer-args=${script}`];
}

/** Returns why the post-renderer failed, if it did. Helm 4 says only that it has. */
export const patchFailureIn = (root: string): Promise<PatchFailure | undefined> =>
  readFile(join(root, postRendererFiles.failure), 'utf8').then(JSON.parse, () => undefined);
