import type { AuthoredManifestEntry } from '../../changes/addon/spec/manifest-source.ts';
import { canonicalJson } from '../../model/values/digest.ts';
import { intersectionOfSelectors, unionOfSelectors } from '../selectors.ts';
import { type Group, groupsInOrder } from './groups.ts';
import type { Selected } from './variant.ts';

type Entries = readonly AuthoredManifestEntry[];

/** Returns the entries that all variants have, followed by entries with overrides for the others. */
export function mergeManifests(variants: Group<Selected<Entries>>): AuthoredManifestEntry[] {
  const keys = variants.map(({ part }) => new Set(part.map((entry) => canonicalJson(entry))));
  const isShared = (entry: AuthoredManifestEntry): boolean => {
    const key = canonicalJson(entry);
    return keys.every((each) => each.has(key));
  };
  const own = variants.flatMap(({ selector, part }) =>
    part.filter((entry) => !isShared(entry)).map((entry, position) => ({ selector, entry, position })),
  );
  const differing = groupsInOrder(own, ({ position }) => position).map((alternatives) => ({
    overrides: groupsInOrder(alternatives, ({ entry }) => entry).flatMap((same) => {
      const selector = unionOfSelectors(same.map((each) => each.selector));
      const { overrides = [], ...source } = same[0].entry;
      return [
        ...(Object.keys(source).length > 0 ? [{ selector, ...source }] : []),
        ...overrides.map((each) => ({ ...each, selector: intersectionOfSelectors([selector, each.selector]) })),
      ];
    }),
  }));
  return [...variants[0].part.filter(isShared), ...differing];
}
