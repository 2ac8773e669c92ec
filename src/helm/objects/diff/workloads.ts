// What the change of an object means for its pods.
import type { ImageDifference, ObjectDifference } from '../../../model/reporting/difference.ts';
import { sameJson } from '../../../model/values/digest.ts';
import { isMapping } from '../../../model/values/merge.ts';
import { isHook, type RenderedObject } from '../../manifest.ts';
import type { ObjectPair, PairSides } from './pair.ts';
import { leavesOf } from './places.ts';

interface WorkloadSpec {
  readonly replicas?: unknown;
  readonly paused?: boolean;
  readonly updateStrategy?: { readonly type?: string };
  readonly template?: { readonly spec?: { readonly containers?: unknown } };
}

const specOf = (object: RenderedObject | undefined): WorkloadSpec => (isMapping(object?.spec) ? object.spec : {});

/** These kinds have a pod template too, and leave their pods as they are when it changes. */
const keepTheirPods = ['Job', 'ReplicaSet', 'ReplicationController'];

/** Returns whether the object's controller replaces its pods when its template changes. */
export const rollsPods = (object: RenderedObject): boolean =>
  specOf(object).template?.spec?.containers !== undefined && !keepTheirPods.includes(object.kind) && !isHook(object);

/** The dry run has the last word, since a template that only spells out a default is stored as it was. */
export function restartsPods({ before, after, dryRun }: ObjectPair): boolean {
  if (!before || !after || !rollsPods(after)) return false;
  const { replicas, paused, updateStrategy } = specOf(dryRun?.result ?? after);
  if (replicas === 0 || paused || updateStrategy?.type === 'OnDelete') return false;
  const differ = (one: RenderedObject, other: RenderedObject) =>
    !sameJson(specOf(one).template, specOf(other).template);
  return differ(before, after) && (!dryRun || differ(dryRun.live, dryRun.result));
}

/** The dry run also knows the size that an autoscaler has set, and the default where none is declared any more. */
export function replicasOf({ before, after, dryRun }: ObjectPair): ObjectDifference['replicas'] {
  if (!before || !after || specOf(before).replicas === specOf(after).replicas) return undefined;
  const [from, to] = [dryRun?.live ?? before, dryRun?.result ?? after].map((each) => specOf(each).replicas);
  return Number.isInteger(from) && Number.isInteger(to) && from !== to
    ? { from: Number(from), to: Number(to) }
    : undefined;
}

/** Compares every field named `image`, so that it also finds those of an operator's custom resources. */
export function imagesOf({ before, after }: PairSides): ImageDifference[] {
  const imagesIn = (object: RenderedObject | undefined) =>
    new Map(
      [...leavesOf(object?.spec, '')].flatMap(([place, leaf]) =>
        place.endsWith('/image') && typeof leaf === 'string' ? [[place, leaf] as const] : [],
      ),
    );
  const [old, next] = [imagesIn(before), imagesIn(after)];
  const changed = [...new Set([...old.keys(), ...next.keys()])]
    .map((place) => ({ from: old.get(place), to: next.get(place) }))
    .filter(({ from, to }) => from !== to);
  return [...new Map(changed.map((each) => [`${each.from} ${each.to}`, each])).values()];
}
