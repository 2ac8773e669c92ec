import { type KubeClient, unlessForbidden } from '../../../kube/client/client.ts';
import { deletesClaims, isStatefulSet } from '../../../kube/deletion/stateful-sets.ts';
import { type Catalog, kindKey, resourceNameOf } from '../../../kube/discovery/catalog.ts';
import { allow, type PolicyRule, rbacGroup, readVerbs } from '../../../model/access/rbac.ts';
import { pathOf } from '../../../model/kubernetes/objects.ts';
import type { RenderedObject } from '../../manifest.ts';
import { dataResources } from '../../objects/spec/data.ts';

interface RoleName {
  readonly plural: 'roles' | 'clusterroles';
  readonly namespace?: string;
  readonly name: string;
}

/** The facts about a set of objects that permissions depend on. A footprint has none of their data. */
export interface RbacFootprint {
  readonly kinds: readonly Pick<RenderedObject, 'apiVersion' | 'kind'>[];
  /** The entries that the CRDs among the objects add to a catalog's resources. */
  readonly defines: readonly (readonly [string, string])[];
  /** One of the objects is a StatefulSet whose deletion would delete its claims. */
  readonly deletesClaims: boolean;
  readonly roles: readonly (RoleName & { rules: readonly PolicyRule[] })[];
  readonly binds: readonly RoleName[];
}

type RbacObject = RenderedObject & {
  rules?: PolicyRule[] | null;
  aggregationRule?: unknown;
  roleRef?: { kind: string; name: string };
};

/** Kubernetes requires `escalate` of whoever creates an aggregated ClusterRole. */
const forAggregation = allow(['escalate'], `clusterroles.${rbacGroup}`);

const roleName = (kind: string, name: string, namespace: string): RoleName =>
  kind === 'Role' ? { plural: 'roles', namespace, name } : { plural: 'clusterroles', name };

const isTest = ({ metadata }: RenderedObject): boolean =>
  /^test(-success)?$/.test(metadata.annotations?.['helm.sh/hook'] ?? '');

/** A chart's tests count only if Sluice runs them. */
export function footprintOf(
  all: readonly RenderedObject[],
  defaultNamespace: string,
  { runsTests = false } = {},
): RbacFootprint {
  const objects = all.filter((object) => runsTests || !isTest(object));
  const rbac: RbacObject[] = objects.filter(({ apiVersion }) => apiVersion.startsWith(`${rbacGroup}/`));
  const namespaceOf = ({ metadata }: RenderedObject): string => metadata.namespace || defaultNamespace;
  return {
    kinds: objects.map(({ apiVersion, kind }) => ({ apiVersion, kind })),
    defines: objects
      .filter(({ kind }) => kind === 'CustomResourceDefinition')
      .map(({ metadata, spec }) => [kindKey(`${Object(spec).group}/`, Object(spec).names?.kind), metadata.name]),
    deletesClaims: objects.some((object) => isStatefulSet(object) && deletesClaims(object, 'whenDeleted')),
    roles: rbac
      .filter(({ kind }) => kind.endsWith('Role'))
      .map((role) => ({
        ...roleName(role.kind, role.metadata.name, namespaceOf(role)),
        rules: role.aggregationRule ? [forAggregation] : (role.rules ?? []),
      })),
    binds: rbac.flatMap((each) =>
      each.roleRef ? roleName(each.roleRef.kind, each.roleRef.name, namespaceOf(each)) : [],
    ),
  };
}

interface RulesContext {
  readonly client: KubeClient;
  readonly catalog: Catalog;
  readonly deleteData: boolean;
  readonly signal: AbortSignal;
}

/**
 * Returns the rules that it takes to write, watch and remove such objects. Kubernetes lets one create or bind a role
 * only by holding its rules, or with `escalate` or `bind`. Those two verbs would let Sluice widen its own role, so it
 * holds the rules.
 */
export async function rulesToManage(
  footprints: readonly RbacFootprint[],
  context: RulesContext,
): Promise<PolicyRule[]> {
  const resources = new Map([...context.catalog.resources, ...footprints.flatMap(({ defines }) => defines)]);
  const written = new Set(
    footprints
      .flatMap(({ kinds }) => kinds)
      .map(({ apiVersion, kind }) => resourceNameOf({ resources }, apiVersion, kind)),
  );
  const roles = footprints.flatMap((each) => each.roles);
  const foreign = footprints
    .flatMap(({ binds }) => binds)
    .filter((bound) => !roles.some((role) => pathTo(role) === pathTo(bound)));
  return [
    ...[...written].map((resource) => {
      const removal = context.deleteData || !dataResources.includes(resource) ? ['delete'] : [];
      return allow([...readVerbs, 'create', 'update', 'patch', ...removal], resource);
    }),
    ...roles.flatMap(({ rules }) => rules),
    ...(await Promise.all(foreign.map((role) => rulesToBind(role, context)))).flat(),
  ];
}

const pathTo = (role: RoleName): string => pathOf({ apiVersion: `${rbacGroup}/v1`, plural: role.plural }, role);

async function rulesToBind(role: RoleName, { client, signal }: RulesContext): Promise<PolicyRule[]> {
  const found = await unlessForbidden(client.find<RbacObject>(pathTo(role), { signal }));
  return [allow(['get'], `${role.plural}.${rbacGroup}`, [role.name]), ...(found?.rules ?? [])];
}
