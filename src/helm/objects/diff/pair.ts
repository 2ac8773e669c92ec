import type { ObjectDifference } from '../../../model/reporting/difference.ts';
import { isHook, objectIdentityOf, type RenderedObject } from '../../manifest.ts';
import { type ObjectName, objectNameOf } from '../spec/manifest.ts';

/** One object as it is and as it would be. It has at least one of the two. */
export interface ObjectPair {
  /** The root of the object's places. */
  readonly key: string;
  readonly name: ObjectName;
  readonly action: ObjectDifference['action'];
  readonly before?: RenderedObject;
  readonly after?: RenderedObject;
  /** The object as the cluster has it, and as a dry run says that the cluster would store it. */
  readonly dryRun?: { readonly live: RenderedObject; readonly result: RenderedObject };
}

export type PairSides = Pick<ObjectPair, 'before' | 'after'>;

/** Returns the objects by keys that do not depend on their API versions. Hooks may share a name, and are numbered. */
export function byPairKey(objects: readonly RenderedObject[], namespace: string): Map<string, RenderedObject> {
  const keyed = new Map<string, RenderedObject>();
  for (const object of objects) {
    const identity = objectIdentityOf(object, namespace);
    let number = 1;
    while (isHook(object) && keyed.has(`${identity}#${number}`)) number++;
    keyed.set(isHook(object) ? `${identity}#${number}` : identity, object);
  }
  return keyed;
}

/** Pairs every object of two lists, also those that are equal. `namespace` is that of the objects which name none. */
export function pairObjects(
  before: readonly RenderedObject[],
  after: readonly RenderedObject[],
  namespace: string,
): ObjectPair[] {
  const [old, next] = [byPairKey(before, namespace), byPairKey(after, namespace)];
  return [...new Map([...old, ...next])].map(([key, object]) => ({
    key,
    name: objectNameOf(object),
    action: !old.has(key) ? 'Create' : next.has(key) ? 'Update' : 'Delete',
    before: old.get(key),
    after: next.get(key),
  }));
}

/** Returns the events on which Helm runs a hook, or undefined for any other object. */
export const hookEventsOf = (object: RenderedObject | undefined): string[] | undefined =>
  object?.metadata.annotations?.['helm.sh/hook']?.split(',').map((event) => event.trim());
