import { withMarks } from '../../../helm/objects/spec/declared.ts';
import { type Manifest, manifest, objectNameOf } from '../../../helm/objects/spec/manifest.ts';
import { appliedByLabel, appliedByValueOf, digestAnnotation } from '../../../helm/objects/spec/marks.ts';
import { objectClaim, objectTitleOf } from '../../../helm/objects/spec/names.ts';
import type { DesiredObject } from '../../../helm/objects/spec/observed.ts';
import type { Labelled } from '../../../model/expressions/expression.ts';
import { hasPlaceholders, mapStrings, substitute, substituteInText } from '../../../model/expressions/substitution.ts';
import { formatPath } from '../../../model/reporting/wording.ts';
import { check } from '../../../model/validation/schema-errors.ts';
import { digestOfJson } from '../../../model/values/digest.ts';
import type { AddonContent } from '../spec/types.ts';

/** The manifests that are known to have no placeholders. A CRD can take megabytes, so it is searched only once. */
const withoutPlaceholders = new WeakSet<Manifest>();

function withPlaceholdersFilled(object: Manifest, cluster: Labelled): Manifest {
  if (!withoutPlaceholders.has(object) && hasPlaceholders(object)) return fillPlaceholders(object, cluster);
  withoutPlaceholders.add(object);
  return object;
}

/** Names, labels and annotations are text, whatever a placeholder gives. */
function fillPlaceholders(object: Manifest, cluster: Labelled): Manifest {
  const { metadata, ...rest } = object;
  const texts = mapStrings(metadata, (text) => substituteInText(text, cluster));
  const { value, mistakes } = check(manifest.shape.metadata, texts);
  if (value) return { ...substitute(rest, cluster), metadata: value };
  throw new Error(
    `${objectTitleOf(objectNameOf(object))}: metadata.${formatPath(mistakes[0]?.path ?? [])} ${mistakes[0]?.message} on cluster ${cluster.name}`,
  );
}

/**
 * Returns a revision's manifests with the placeholders filled for one cluster. Throws if one cannot be filled, or if
 * two manifests name one object.
 */
export function manifestsFor(content: AddonContent | undefined, cluster: Labelled): Manifest[] {
  const objects = (content?.manifests ?? []).map((object) => withPlaceholdersFilled(object, cluster));
  const seen = new Set<string>();
  for (const name of objects.map(objectNameOf)) {
    if (seen.has(objectClaim(name)))
      throw new Error(`${objectTitleOf(name)} appears twice in the manifests for cluster ${cluster.name}`);
    seen.add(objectClaim(name));
  }
  return objects;
}

/** An object without placeholders is the same for every cluster, and is kept once. */
const shared = new WeakMap<Manifest, Map<string, DesiredObject>>();

export function desiredObjects(
  content: AddonContent | undefined,
  { change, cluster }: { change: string; cluster: Labelled },
): DesiredObject[] {
  return manifestsFor(content, cluster).map((object) => {
    const byAddon = shared.get(object) ?? new Map<string, DesiredObject>();
    const known = byAddon.get(change);
    if (known) return known;
    const digest = digestOfJson(object);
    const tags = {
      labels: { [appliedByLabel]: appliedByValueOf(change) },
      annotations: { [digestAnnotation]: digest },
    };
    const desired = { manifest: withMarks(object, tags), digest };
    shared.set(object, byAddon.set(change, desired));
    return desired;
  });
}
