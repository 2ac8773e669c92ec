import { isDefinitionKind } from '../../../kube/crds/definition.ts';
import { objectKey } from '../../../model/kubernetes/objects.ts';
import type { ObjectDifference } from '../../../model/reporting/difference.ts';
import { joinLines } from '../../../model/reporting/wording.ts';
import { sameJson } from '../../../model/values/digest.ts';
import type { RenderedObject } from '../../manifest.ts';
import { summarizeDefinition, withoutSchemas } from './definitions.ts';
import { hunksOf } from './hunks.ts';
import { maskerOf, type Redactions } from './mask.ts';
import { foldNoise, withJsonSpread } from './noise.ts';
import { hookEventsOf, type ObjectPair, type PairSides } from './pair.ts';
import { imagesOf, replicasOf, restartsPods } from './workloads.ts';

export interface ObjectsDiff {
  /** A unified diff with a section for each object, in which nothing is folded. */
  readonly diff: string;
  readonly objects: ObjectDifference[];
}

export const isChanged = ({ action, before, after }: ObjectPair): boolean =>
  action !== 'Update' || !sameJson(before, after);

/** Describes the pairs that change, with their secrets masked. */
export function diffObjects(pairs: readonly ObjectPair[], redactions: Redactions): ObjectsDiff {
  const mask = maskerOf(redactions);
  const changed = pairs
    .filter(isChanged)
    .map((pair) => ({ pair, masked: mask(pair), title: titleOf(pair) }))
    .sort((a, b) => a.title.localeCompare(b.title, 'en'));
  return {
    diff: changed.map(({ pair, masked, title }) => (pair.action === 'Leave' ? '' : sectionOf(title, masked))).join(''),
    objects: changed.map(({ pair, masked }) => differenceOf(pair, masked)),
  };
}

function titleOf({ name, before, after }: ObjectPair): string {
  return `${name.kind} ${objectKey(name)}${hookEventsOf(after ?? before) ? ' (hook)' : ''}`;
}

function sectionOf(title: string, { before, after }: PairSides): string {
  const hunks = hunksOf(before, after, 3).map(
    ({ oldStart, oldLines, newStart, newLines, lines }) =>
      `@@ -${oldStart},${oldLines} +${newStart},${newLines} @@\n${joinLines(lines)}`,
  );
  return hunks.length > 0 ? `--- ${title}\n+++ ${title}\n${hunks.join('')}` : '';
}

function differenceOf(pair: ObjectPair, masked: PairSides): ObjectDifference {
  const { name, action } = pair;
  const { before, after } = masked;
  const about = { ...name, action, hook: hookEventsOf(pair.after ?? pair.before) };
  if (action === 'Leave') return about;
  if (isDefinitionKind(name)) {
    const { descriptions, ...definition } = summarizeDefinition(before, after);
    if (!before || !after) return { ...about, definition };
    const { diff, folded = 0 } = foldedDiffOf(withoutSchemas(before, after), withoutSchemas(after, before));
    return { ...about, definition, diff, folded: folded + descriptions || undefined };
  }
  const images = imagesOf(masked);
  return {
    ...about,
    ...(before && after && foldedDiffOf(before, after)),
    restarts: restartsPods(pair) || undefined,
    replicas: replicasOf(pair),
    images: images.length > 0 ? images : undefined,
  };
}

/** Each hunk is headed by where it is in the object, which says more to a reviewer than line numbers. */
function foldedDiffOf(unfolded: RenderedObject, after: RenderedObject): Pick<ObjectDifference, 'diff' | 'folded'> {
  const { before, folded } = foldNoise(unfolded, after);
  const hunks = sameJson(before, after) ? [] : hunksOf(withJsonSpread(before), withJsonSpread(after), 1);
  const diff = hunks.map(({ path, lines }) => joinLines([`@@ ${path()}`.trimEnd(), ...lines])).join('');
  return { diff: diff || undefined, folded: folded || undefined };
}
