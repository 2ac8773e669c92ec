import { currentGroupOf } from '../../../model/kubernetes/objects.ts';
import type { Claim, FieldPath } from '../../../model/resources/resource.ts';
import { type ObjectName, objectNameOf } from './manifest-source.ts';
import type { AddonSpec } from './schema.ts';

export const releaseKey = ({ namespace, name }: { namespace: string; name: string }): string => `${namespace}/${name}`;

export const releaseClaim = (release: { namespace: string; name: string }): string => `release ${releaseKey(release)}`;

export const objectTitleOf = ({ kind, namespace, name }: ObjectName): string =>
  `${kind} ${namespace ? `${namespace}/` : ''}${name}`;

/** As kubectl takes it: `Deployment.apps`. */
export const qualifiedKind = ({ apiVersion, kind }: Pick<ObjectName, 'apiVersion' | 'kind'>): string =>
  apiVersion.includes('/') ? `${kind}.${currentGroupOf(apiVersion, kind)}` : kind;

/** The same for every version of a kind, and whether or not the default namespace is spelt out. */
export function objectClaim({ apiVersion, kind, namespace, name }: ObjectName): string {
  return objectTitleOf({
    apiVersion,
    kind: qualifiedKind({ apiVersion, kind }),
    namespace: namespace === 'default' ? undefined : namespace,
    name,
  });
}

/** The objects of an addon's manifests, with their placeholders. */
export function declaredObjects({
  manifests = [],
}: Pick<AddonSpec, 'manifests'>): { object: ObjectName; path: FieldPath }[] {
  return manifests.flatMap(({ inline, stored }, index) =>
    (inline ? [objectNameOf(inline)] : (stored?.objects ?? [])).map((object) => ({
      object,
      path: ['manifests', index],
    })),
  );
}

export const addonClaimsOf = (spec: AddonSpec): Claim[] => [
  ...(spec.helmCharts ?? []).map(({ releaseName: name, releaseNamespace: namespace, chartVersion }, index) => ({
    version: chartVersion,
    what: releaseClaim({ namespace, name }),
    path: ['helmCharts', index, 'releaseName'],
  })),
  ...declaredObjects(spec).map(({ object, path }) => ({ what: objectClaim(object), path })),
];

/** Whether a manifest that says `declared` is about `located`, which has a namespace only if its kind does. */
export const refersTo = (declared: ObjectName, located: ObjectName): boolean =>
  declared.name === located.name &&
  qualifiedKind(declared) === qualifiedKind(located) &&
  (located.namespace === undefined || located.namespace === (declared.namespace ?? 'default'));
