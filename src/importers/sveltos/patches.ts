import { mkdtemp, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { parseManifest } from '../../helm/manifest.ts';
import type { DriftExclusion } from '../../helm/objects/spec/drift-exclusion.ts';
import { patchManifest } from '../../helm/patches.ts';
import { type PatchSpec, parsePatch } from '../../helm/release/spec/patches.ts';
import { messageOf } from '../../model/reporting/errors.ts';
import type { FileTree } from '../../sources/source.ts';
import { parseAllYaml, toYaml } from '../../yaml/index.ts';
import type { FieldLocation } from '../report.ts';
import type { Resolver } from './resolver.ts';
import { type ProfileContent, patch as patchSchema } from './schema.ts';

export const ignoreAnnotation = 'projectsveltos.io/driftDetectionIgnore';

/** Returns a profile's patches in Sveltos's order: its own, those of templates, and those of other ConfigMaps. */
export function patchesOf(content: ProfileContent, location: FieldLocation, resolver: Resolver): PatchSpec[] {
  const converted = ({ patch, target }: PatchSpec, isTemplate: boolean, at: FieldLocation): PatchSpec[] =>
    resolver.yaml(patch, { isTemplate }, at).map((document) => ({ target, patch: toYaml(document) }));
  const own = (content.patches ?? []).flatMap((each, index) =>
    converted(each, true, location.at('patches', index, 'patch')),
  );
  const sources = (content.patchesFrom ?? []).flatMap((reference, index) => {
    const at = location.at('patchesFrom', index);
    if (reference.kind === 'Secret') return at.refuse('a patch cannot stay in a Secret; use a ConfigMap') ?? [];
    return resolver.find(reference, at) ?? [];
  });
  const others = sources
    .sort((a, b) => Number(b.isTemplate) - Number(a.isTemplate))
    .flatMap(({ isTemplate, texts }) =>
      texts.flatMap(({ text, location: at }) => {
        // The patch is YAML within YAML. Its templates are run on the inner text, so that unquoted values get a type.
        const given = at.read(patchSchema, outerYamlOf(text));
        if (isTemplate && JSON.stringify(given?.target ?? {}).includes('{{'))
          return at.refuse('a template is supported only in the patch, and not in its target') ?? [];
        return given ? converted(given, isTemplate, at) : [];
      }),
    );
  return [...own, ...others];
}

function outerYamlOf(text: string): unknown {
  try {
    return parseAllYaml(text)[0];
  } catch {
    return text;
  }
}

/** Sveltos ignores the drift of an object to which a patch adds its annotation for that. */
export function ignoredByPatches(patches: readonly PatchSpec[]): DriftExclusion[] {
  return patches
    .filter(({ patch }) => patch.replaceAll('~1', '/').includes(ignoreAnnotation) && !/\bop: remove\b/.test(patch))
    .map(({ patch, target }) => {
      const { kind, metadata } = Object(parseAllYaml(patch)[0]);
      return { paths: [''], target: target ?? { kind, name: metadata?.name, namespace: metadata?.namespace } };
    });
}

async function kustomize(tree: FileTree, files: Record<string, string>): Promise<string> {
  if (!tree.kustomize)
    throw new Error('Kustomize runs only on the command line; use what sluice import sveltos prints');
  const folder = await mkdtemp(join(tmpdir(), 'sluice-sveltos-'));
  try {
    for (const [name, text] of Object.entries(files)) await writeFile(join(folder, name), text);
    return await tree.kustomize(folder);
  } finally {
    await rm(folder, { recursive: true, force: true });
  }
}

/** An Addon patches only charts, so its manifests are patched here. If that fails, this reports why. */
export async function patched(
  objects: readonly unknown[],
  patches: readonly PatchSpec[],
  location: FieldLocation,
  tree: FileTree,
): Promise<readonly unknown[]> {
  if (patches.length === 0 || objects.length === 0) return objects;
  try {
    const manifest = objects.map((each) => toYaml(each)).join('---\n');
    return parseManifest(await patchManifest(manifest, patches.flatMap(parsePatch), (files) => kustomize(tree, files)));
  } catch (error) {
    // Kustomize may quote the objects.
    const hasSecret = objects.some((each) => Object(each).kind === 'Secret');
    return location.refuse(`cannot be patched${hasSecret ? '' : `: ${messageOf(error)}`}`) ?? [];
  }
}
