// An entry of `manifests` and its overrides are alternatives, and each cluster gets one of them.
import type { Labelled } from '../../../model/expressions/expression.ts';
import { type Selector, selects } from '../../../model/expressions/selector.ts';
import { withNulls } from '../../../model/expressions/substitution.ts';
import type { FieldPath } from '../../../model/resources/resource.ts';
import type { ManifestEntry, ManifestSource } from './manifest-source.ts';

/** An entry's own source, which has no selector, or one of its overrides. */
export interface Alternative extends ManifestSource {
  readonly selector?: Selector;
  /** Where in the spec it stands. */
  readonly path: FieldPath;
}

/** Returns the alternatives of each entry, with the entry's own source first. */
export const alternativesOf = ({ manifests = [] }: { manifests?: readonly ManifestEntry[] }): Alternative[][] =>
  manifests.map(({ overrides = [], ...own }, index) => [
    { ...own, path: ['manifests', index] },
    ...overrides.map((override, at) => ({ ...override, path: ['manifests', index, 'overrides', at] })),
  ]);

export const chosenIndex = (alternatives: readonly { readonly selector?: Selector }[], cluster: Labelled): number =>
  alternatives.findLastIndex(({ selector = {} }) => selects(selector, cluster));

export const chosenFor = (alternatives: readonly Alternative[], cluster: Labelled): Alternative | undefined =>
  alternatives[chosenIndex(alternatives, cluster)];

const sourcePayloadOf = ({ inline, secretRef, stored }: ManifestSource): unknown =>
  withNulls(inline) ?? secretRef ?? stored?.content;

/** Returns the part of an entry whose edit makes a revision. */
export const manifestPayloadOf = ({ overrides, ...own }: ManifestEntry): unknown =>
  overrides
    ? [sourcePayloadOf(own), ...overrides.map((each) => [each.selector, sourcePayloadOf(each)])]
    : sourcePayloadOf(own);
