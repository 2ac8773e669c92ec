// The kustomization.yaml that kustomize-controller builds. It adds its settings to the folder's own file, and does not
// wrap that in another. So a namePrefix replaces the folder's, and the folder's patches also reach added components.
import { join } from 'node:path';
import { isKustomization } from '../../../load/local/kustomize.ts';
import { isMapping, type Mapping } from '../../../model/values/merge.ts';
import type { KustomizationSpec } from '../schema/kustomization.ts';
import type { Artifact } from './artifact.ts';

export type BuildSettings = Omit<KustomizationSpec, 'sourceRef'>;

/** This limit keeps a wrong path, or a link to a folder above, from being read to its end. */
const maxEntries = 20_000;

/** Returns the name of a folder's kustomization file. */
export async function kustomizationNameIn(artifact: Artifact, folder: string): Promise<string | undefined> {
  for (const name of (await artifact.names(folder))?.filter(isKustomization) ?? [])
    if (await artifact.file(join(folder, name))) return name;
  return undefined;
}

/** Returns what Flux builds in a folder that has no kustomization: its YAML files, and the kustomizations below it. */
export async function resourcesIn(artifact: Artifact, folder: string): Promise<string[]> {
  let entries = 0;
  async function below(path: string): Promise<string[]> {
    entries += 1;
    if (entries > maxEntries) throw new Error(`it holds more than ${maxEntries} files`);
    const names = await artifact.names(join(folder, path));
    if (!names) return /\.ya?ml$/.test(path) && (await artifact.file(join(folder, path))) ? [`./${path}`] : [];
    if (await kustomizationNameIn(artifact, join(folder, path))) return [`./${path}`];
    const found: string[] = [];
    for (const name of names.sort()) found.push(...(await below(join(path, name))));
    return found;
  }
  return below('.');
}

const listIn = (value: unknown): unknown[] => (Array.isArray(value) ? value : []);

function mergedImages(own: readonly unknown[], added: BuildSettings['images'] = []): unknown[] {
  const images = [...own];
  for (const { name, newName, newTag, digest } of added) {
    const position = images.findIndex((each) => isMapping(each) && each.name === name);
    const image = {
      ...Object(images[position]),
      name,
      ...(newName && { newName }),
      ...((newTag || digest) && { newTag, digest }),
    };
    images[position < 0 ? images.length : position] = image;
  }
  return images;
}

export function withSettings(own: Mapping, settings: BuildSettings): Mapping {
  const { patches = [], components = [], patchesStrategicMerge = [], patchesJson6902 = [] } = settings;
  const extended = (field: string, added: readonly unknown[]) =>
    added.length > 0 && { [field]: [...listIn(own[field]), ...added] };
  return {
    ...own,
    ...(settings.targetNamespace && { namespace: settings.targetNamespace }),
    ...(settings.namePrefix && { namePrefix: settings.namePrefix }),
    ...(settings.nameSuffix && { nameSuffix: settings.nameSuffix }),
    ...(settings.images && { images: mergedImages(listIn(own.images), settings.images) }),
    ...(settings.buildMetadata && { buildMetadata: settings.buildMetadata }),
    ...extended('patches', patches),
    ...extended('components', components),
    ...extended(
      'patchesStrategicMerge',
      patchesStrategicMerge.map((patch) => JSON.stringify(patch)),
    ),
    ...extended(
      'patchesJson6902',
      patchesJson6902.map(({ patch, target }) => ({ patch: JSON.stringify(patch), target })),
    ),
  };
}
