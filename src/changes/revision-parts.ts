import type { RevisionParts } from '../model/reporting/field-changes.ts';
import type { RolloutSpec } from '../model/resources/rollout.ts';
import { unlessEmpty } from '../model/values/maps.ts';
import { isMapping } from '../model/values/merge.ts';
import type { ContentStore } from '../store/contract.ts';
import type { ChangeKind } from './kind.ts';
import { readResolved } from './resolved-revision.ts';

/**
 * Returns what a revision delivers, and to whom, for comparing it with another. A withdrawal delivers nothing. Throws
 * MissingContent.
 */
export async function readRevisionParts(
  kind: ChangeKind,
  store: ContentStore,
  { content: digest, clusterSelector }: Pick<RolloutSpec, 'content' | 'clusterSelector'> = {},
): Promise<RevisionParts> {
  const content = digest && (await readResolved(store, digest)).content;
  if (!isMapping(content)) return {};
  const { Spec, ...others } = kind.partsOf?.(content) ?? { Spec: content };
  return { ...others, Spec: { ...Spec, clusterSelector: unlessEmpty(clusterSelector) } };
}
