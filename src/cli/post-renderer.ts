import { mkdtemp, readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { patchManifest } from '../helm/patches.ts';
import { type PatchFailure, postRendererFiles } from '../helm/program/post-renderer.ts';
import { messageOf, Refused } from '../model/reporting/errors.ts';
import { runKustomize } from '../sources/directory/kustomize.ts';

// The entry point of the process that helm starts for a chart with patches. Its argument is helm's private workspace.

const [root = ''] = process.argv.slice(2);

async function kustomize(files: Record<string, string>): Promise<string> {
  const folder = await mkdtemp(join(root, 'kustomization-'));
  for (const [name, content] of Object.entries(files)) await writeFile(join(folder, name), content, { mode: 0o600 });
  return runKustomize(folder, process.env);
}

try {
  const patches = JSON.parse(await readFile(join(root, postRendererFiles.patches), 'utf8'));
  process.stdout.write(await patchManifest(await text(process.stdin), patches, kustomize));
} catch (error) {
  const failure: PatchFailure = { message: messageOf(error), isRefusal: error instanceof Refused };
  await writeFile(join(root, postRendererFiles.failure), JSON.stringify(failure), { mode: 0o600 });
  process.exitCode = 1;
}
