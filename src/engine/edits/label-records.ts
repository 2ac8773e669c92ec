// A Rollout must not grow with the fleet, so the labels and variables that it pins are recorded in each Delivery.
import type { DeliverySpec } from '../../model/resources/delivery.ts';
import { type ClusterData, type LabelEdit, withChanges } from '../../model/resources/inputs.ts';
import type { Rollout } from '../../model/resources/rollout.ts';
import { sameJson } from '../../model/values/digest.ts';
import { labelEditOf } from './inputs.ts';

/** Returns a cluster's first snapshot, which holds for every revision so far. */
export const firstSnapshot = ({ labels, vars }: ClusterData): DeliverySpec['labels'] => [{ revision: 0, labels, vars }];

/** Records what a new revision is rendered from, and drops the snapshots that none of `kept` needs. */
export function withSnapshot(
  spec: DeliverySpec,
  revision: number,
  { labels, vars }: ClusterData,
  kept: readonly number[],
): DeliverySpec {
  const earlier = spec.labels?.filter((each) => each.revision < revision) ?? [];
  const last = earlier.at(-1);
  if (!last) return { ...spec, labels: firstSnapshot({ labels, vars }) };
  const isEditedSince = spec.labelEdits?.some((each) => each.revision > last.revision);
  if (!isEditedSince && sameJson([last.labels, last.vars], [labels, vars])) return { ...spec, labels: earlier };
  const needed = new Set(kept.map((number) => earlier.findLast((each) => each.revision <= number)));
  return { ...spec, labels: [...earlier.filter((each) => needed.has(each)), { revision, labels, vars }] };
}

/** Records the cluster's part of a new edit, and drops the records that belong to none of `edits`. */
export function withLabelEdit(spec: DeliverySpec, edit: LabelEdit, edits: readonly Rollout[]): DeliverySpec {
  const earlier = new Set(edits.flatMap((each) => labelEditOf(spec, each) ?? []));
  return { ...spec, labelEdits: [...[...earlier].filter(({ revision }) => revision < edit.revision), edit] };
}

/** Drops all that the spec says of an edit. With `merge`, the edit's values go into the snapshots from before it. */
export function withoutEdit(spec: DeliverySpec, edit: Rollout, { merge }: { merge: boolean }): DeliverySpec {
  const { revision } = edit.spec;
  const changes = merge ? labelEditOf(spec, edit) : undefined;
  const others = <Item extends { revision: number }>(items: Item[] = []): Item[] | undefined => {
    const left = items.filter((each) => each.revision !== revision);
    return left.length > 0 ? left : undefined;
  };
  return {
    ...spec,
    labels: spec.labels?.map((each) =>
      changes && each.revision < revision ? { ...each, ...withChanges(each, changes) } : each,
    ),
    labelEdits: others(spec.labelEdits),
    edits: others(spec.edits),
  };
}
