// Narrows an addon's manifests to those of one cluster. Other caches are keyed by the results, so clusters with the
// same overrides and Secrets get the very same object.
import type { ObjectName } from '../../../helm/objects/spec/manifest.ts';
import type { Labelled } from '../../../model/expressions/expression.ts';
import { substituteIfPossible } from '../../../model/expressions/substitution.ts';
import { type SecretSource, secretSourceFor } from '../../../model/resources/secret-source.ts';
import { objectsIn } from '../spec/claims.ts';
import { alternativesOf, chosenFor, chosenIndex } from '../spec/manifest-overrides.ts';
import type { AddonSpec } from '../spec/schema.ts';
import type { AddonContent, ResolvedAlternative } from '../spec/types.ts';

/** Returns a function that makes each variant of an object once. `key` is JSON that identifies the variant. */
function variantCache<Variant>() {
  const all = new WeakMap<object, Map<string, Variant>>();
  return (whole: object, key: unknown, make: () => Variant): Variant => {
    const variants = all.get(whole) ?? new Map<string, Variant>();
    const variant = variants.get(JSON.stringify(key)) ?? make();
    all.set(whole, variants.set(JSON.stringify(key), variant));
    return variant;
  };
}

/** Returns the manifests and Secrets that belong to none of `alternatives`. */
function withoutAlternatives(
  { manifests, secretManifests }: AddonContent,
  alternatives: readonly ResolvedAlternative[],
): Pick<AddonContent, 'manifests' | 'secretManifests'> {
  const without = <Item>(items: readonly Item[] | undefined, positions: readonly number[]): Item[] | undefined => {
    const dropped = new Set(positions);
    return items?.filter((_, index) => !dropped.has(index));
  };
  return {
    manifests: without(
      manifests,
      alternatives.flatMap((each) => each.manifests),
    ),
    secretManifests: without(
      secretManifests,
      alternatives.flatMap((each) => each.secretManifests),
    ),
  };
}

const overridden = variantCache<AddonContent>();
const named = variantCache<AddonContent>();

export function withOverrides(content: AddonContent, cluster: Labelled): AddonContent {
  const { alternatives, ...rest } = content;
  if (!alternatives) return content;
  const chosen = alternatives.map((entry) => chosenIndex(entry, cluster));
  return overridden(content, chosen, () => ({
    ...rest,
    ...withoutAlternatives(
      content,
      alternatives.flatMap((entry, index) => entry.toSpliced(chosen[index] ?? 0, 1)),
    ),
  }));
}

/** Applies the overrides, and fills in the names of Secrets. Throws if a name cannot be filled. */
export function contentFor(whole: AddonContent, cluster: Labelled): AddonContent {
  const content = withOverrides(whole, cluster);
  const secretManifests = content.secretManifests?.map((source) => secretSourceFor(source, cluster));
  return secretManifests ? named(content, secretManifests, () => ({ ...content, secretManifests })) : content;
}

/** What an addon's spec declares for one cluster. */
export interface DeclaredManifests {
  /** Their names may have placeholders. Objects in Secrets are not among them. */
  readonly objects: readonly ObjectName[];
  readonly secrets: readonly SecretSource[];
}

const declared = variantCache<DeclaredManifests>();

/** This is asked of every addon on a cluster, so it does not throw for a name that cannot be filled. */
export function declaredFor(spec: AddonSpec, cluster: Labelled): DeclaredManifests {
  if (!spec.manifests?.some(({ overrides, secretRef }) => overrides ?? secretRef))
    return declared(spec, [], () => ({ objects: spec.manifests?.flatMap(objectsIn) ?? [], secrets: [] }));
  const sources = alternativesOf(spec).flatMap((entry) => chosenFor(entry, cluster) ?? []);
  const secrets = sources.flatMap(({ secretRef }) => (secretRef ? substituteIfPossible(secretRef, cluster) : []));
  const overrides = sources.flatMap(({ selector, path }) => (selector ? [path] : []));
  return declared(spec, [overrides, secrets], () => ({ objects: sources.flatMap(objectsIn), secrets }));
}
