import { currentGroupOf } from '../../../model/kubernetes/objects.ts';
import { listNames } from '../../../model/reporting/wording.ts';
import type { ObjectName } from './manifest.ts';

export const objectTitleOf = ({ kind, namespace, name }: ObjectName): string =>
  `${kind} ${namespace ? `${namespace}/` : ''}${name}`;

/** Returns a kind as kubectl takes it, such as `Deployment.apps`. */
export const qualifiedKind = ({ apiVersion, kind }: Pick<ObjectName, 'apiVersion' | 'kind'>): string =>
  apiVersion.includes('/') ? `${kind}.${currentGroupOf(apiVersion, kind)}` : kind;

/**
 * Returns a key that is the same for every version of a kind, and whether or not the default namespace is spelt out.
 */
export function objectClaim({ apiVersion, kind, namespace, name }: ObjectName): string {
  return objectTitleOf({
    apiVersion,
    kind: qualifiedKind({ apiVersion, kind }),
    namespace: namespace === 'default' ? undefined : namespace,
    name,
  });
}

/** Returns whether the name in a manifest refers to a located object, which has a namespace only if its kind does. */
export const refersTo = (declared: ObjectName, located: ObjectName): boolean =>
  declared.name === located.name &&
  qualifiedKind(declared) === qualifiedKind(located) &&
  (located.namespace === undefined || located.namespace === (declared.namespace ?? 'default'));

/** Lists the first few of some objects, for a message. */
export const listObjects = (objects: readonly { object: ObjectName }[]): string =>
  listNames(
    objects.map(({ object }) => objectTitleOf(object)),
    objects.length,
    3,
  );
