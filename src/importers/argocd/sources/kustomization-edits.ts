// Argo CD runs `kustomize edit` on a kustomization before it builds it. An edit replaces what the file has, where an
// overlay would add to it: a second namePrefix, for example.
import type { Mapping } from '../../../model/values/merge.ts';
import type { KustomizeSettings } from '../schema.ts';

interface Image {
  name: string;
  newName?: string;
  newTag?: string;
  digest?: string;
}

const listAt = (kustomization: Mapping, key: string): Mapping[] => [Object(kustomization)[key] ?? []].flat();

/** Reads `NAME[=NEW_NAME][:TAG][@DIGEST]`. */
function parseImage(text: string): Image {
  const [, old, name = '', newTag, digest] = /^(?:([^=]*)=)?(.*?)(?::([^:/@]*))?(?:@(.*))?$/s.exec(text) ?? [];
  return { name: old ?? name, newName: old === undefined ? undefined : name, newTag, digest };
}

/** An image replaces the entry of its name, and `*` keeps that entry's value. */
function withImages(existing: readonly Mapping[], texts: readonly string[]): unknown[] {
  const byName = new Map(existing.map((each) => [String(each.name), each]));
  for (const image of texts.map(parseImage)) {
    const kept = Object.entries(image).map(([key, value]) => [
      key,
      value === '*' ? byName.get(image.name)?.[key] : value,
    ]);
    byName.set(image.name, Object.fromEntries(kept));
  }
  return [...byName].sort(([a], [b]) => (a < b ? -1 : 1)).map(([, image]) => image);
}

function labelsOf(
  kustomization: Mapping,
  { commonLabels: pairs, labelWithoutSelector, labelIncludeTemplates }: KustomizeSettings,
): Mapping {
  if (!pairs) return {};
  return labelWithoutSelector
    ? { labels: [...listAt(kustomization, 'labels'), { pairs, includeTemplates: labelIncludeTemplates }] }
    : { commonLabels: { ...Object(kustomization.commonLabels), ...pairs } };
}

/** Returns a kustomization with an Application's settings. Variables in them must be filled in already. */
export function editKustomization(kustomization: Mapping, settings: KustomizeSettings): Mapping {
  const { namePrefix, nameSuffix, namespace, images, replicas, commonAnnotations, patches, components } = settings;
  const unchanged = listAt(kustomization, 'replicas').filter(
    ({ name }) => !replicas?.some((each) => each.name === name),
  );
  return {
    ...kustomization,
    ...Object.fromEntries(Object.entries({ namePrefix, nameSuffix, namespace }).filter(([, text]) => text)),
    ...(images && { images: withImages(listAt(kustomization, 'images'), images) }),
    ...(replicas && {
      replicas: [...unchanged, ...replicas.map(({ name, count }) => ({ name, count: Number(count) }))],
    }),
    ...labelsOf(kustomization, settings),
    ...(commonAnnotations && {
      commonAnnotations: { ...Object(kustomization.commonAnnotations), ...commonAnnotations },
    }),
    ...(patches && { patches: [...listAt(kustomization, 'patches'), ...patches] }),
    ...(components && { components: [...new Set([...listAt(kustomization, 'components'), ...components])] }),
  };
}
