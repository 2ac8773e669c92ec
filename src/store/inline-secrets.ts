import { type ChangeSpec, resolvedAnnotation } from '../model/resources/change.ts';
import type { Resource } from '../model/resources/resource.ts';
import type { RolloutSpec } from '../model/resources/rollout.ts';
import { lastAppliedAnnotation } from '../model/resources/secret.ts';
import { type InlineSecretSplitter, type ManifestEntry, mapSources } from '../model/secrets/inline-secret.ts';
import { digestOfJson, sameJson } from '../model/values/digest.ts';

/** The part of an Addon's spec that can hold inline Secrets. */
export interface AddonWithManifests extends ChangeSpec {
  readonly manifests?: readonly ManifestEntry[];
}

type ResolvedRevision = { fingerprint: string; content?: { manifests?: unknown } };

/**
 * Returns the resources of a whole state with the data of inline Secrets taken out of every Addon and revision.
 * `splitter` collects the Secrets and the content to store with them. A resource without such data is not copied.
 *
 * A revision that matched its Addon gets the Addon's new fingerprint, so no new revision is opened. The objects that
 * it delivers stay the same, so nothing is written to any cluster.
 */
export function moveInlineSecrets<Each extends Resource>(
  resources: readonly Each[],
  splitter: InlineSecretSplitter,
  fingerprintOf: (spec: AddonWithManifests) => string,
): Each[] {
  const specs = new Map<Each, AddonWithManifests>();
  const fingerprints = new Map<string, string>();
  for (const addon of resources.filter(({ kind }) => kind === 'Addon')) {
    const before = addon.spec as AddonWithManifests;
    const after = {
      ...before,
      manifests: before.manifests?.map((entry) => mapSources(entry, (each) => splitter.splitEntry(each))),
    };
    if (!sameJson(before, after)) specs.set(addon, after);
    fingerprints.set(fingerprintOf(before), fingerprintOf(after));
  }

  const moveRevision = (digest: string | undefined): { content: string; fingerprint: string } | undefined => {
    const resolved = digest && (splitter.readJson(digest) as ResolvedRevision | undefined);
    if (!resolved) return undefined;
    const manifests = splitter.split(resolved.content?.manifests);
    if (manifests === resolved.content?.manifests) return undefined;
    const content = { ...resolved.content, manifests };
    // An earlier revision's fingerprint is compared with nothing. It is replaced because it is a hash of the data.
    const fingerprint = fingerprints.get(resolved.fingerprint) ?? digestOfJson(content);
    return { content: splitter.replace(digest, { ...resolved, fingerprint, content }), fingerprint };
  };

  const moveRollout = (rollout: Each): Each => {
    const spec = rollout.spec as RolloutSpec;
    const moved = spec.change.startsWith('addon/') && moveRevision(spec.content);
    return moved ? { ...rollout, spec: { ...spec, ...moved } } : rollout;
  };

  const moveAddon = (addon: Each): Each => {
    const { [lastAppliedAnnotation]: _, ...kept } = addon.metadata.annotations ?? {};
    const moved = moveRevision(kept[resolvedAnnotation]);
    if (!moved && !specs.has(addon)) return addon;
    if (moved) kept[resolvedAnnotation] = moved.content;
    const annotations = Object.keys(kept).length > 0 ? kept : undefined;
    return { ...addon, metadata: { ...addon.metadata, annotations }, spec: specs.get(addon) ?? addon.spec };
  };

  return resources.map((each) => {
    if (each.kind === 'Rollout') return moveRollout(each);
    return each.kind === 'Addon' ? moveAddon(each) : each;
  });
}
