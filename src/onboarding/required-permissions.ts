import type { DriverFor } from '../changes/drivers.ts';
import { type ChangeKind, parseChangeId } from '../changes/kind.ts';
import type { Cache } from '../engine/cache/cache.ts';
import type { ChangeView } from '../engine/cache/change-view.ts';
import type { KubeClient } from '../kube/client/client.ts';
import { readCatalog, resourceNameOf } from '../kube/discovery/catalog.ts';
import { allow, type PolicyRule } from '../model/access/rbac.ts';
import { selects } from '../model/expressions/selector.ts';
import { messageOf, Unreachable } from '../model/reporting/errors.ts';
import type { Finding } from '../model/reporting/reason.ts';
import type { FleetMember } from '../model/resources/cluster.ts';
import type { Gate } from '../model/resources/gate.ts';
import { maintenancePolicyType } from '../model/resources/maintenance-policy.ts';

/** The RBAC rules that one change, or the calendar's projections, need on a cluster. */
export interface RequiredPermissions {
  readonly object: string;
  readonly rules: readonly PolicyRule[];
}

/** Gives what revisions deliver, in the form that their drivers take. */
export interface RevisionContents {
  resolved(digest: string, view: ChangeView): Promise<unknown>;
  /**
   * Returns the content of a change that has been edited since its last revision, or undefined if that is not known
   * yet.
   */
  edited(view: ChangeView): Promise<unknown>;
}

export interface RequiredPermissionsOptions {
  readonly cache: Cache;
  readonly kinds: readonly ChangeKind[];
  readonly driverFor: DriverFor;
  readonly contents: RevisionContents;
  /** A client that reaches the cluster as the drivers' connections do. */
  readonly client: KubeClient;
  readonly signal: AbortSignal;
}

/**
 * Lists the permissions that Sluice needs on a cluster, which need not be registered yet. A finding names each change
 * whose needs are unknown.
 */
export async function needsOf(
  cluster: FleetMember,
  options: RequiredPermissionsOptions,
): Promise<{ needs: RequiredPermissions[]; findings: Finding[] }> {
  const needs: RequiredPermissions[] = [
    { object: 'calendar projections', rules: forProjections(cluster, options.cache) },
  ];
  const findings: Finding[] = [];
  for (const view of options.cache.views()) {
    try {
      needs.push({ object: view.id, rules: await forChange(view, cluster, options) });
    } catch (error) {
      options.signal.throwIfAborted();
      if (error instanceof Unreachable) throw error;
      const message = `Cannot work out which permissions this change needs: ${messageOf(error)}`;
      findings.push({
        severity: 'Warning',
        code: 'PermissionsUnknown',
        object: view.id,
        cluster: cluster.name,
        message,
      });
    }
  }
  return { needs: needs.filter(({ rules }) => rules.length > 0), findings };
}

async function forChange(
  view: ChangeView,
  cluster: FleetMember,
  options: RequiredPermissionsOptions,
): Promise<PolicyRule[]> {
  const { kinds, driverFor, contents, signal } = options;
  const { change } = view;
  const scopeState = view.scopeStates().find(({ scope }) => scope.includes(cluster));
  const stage = scopeState?.scope.stages.find((each) => each.includes(cluster));
  if (!change || !scopeState || !stage) return [];
  const { history } = scopeState;
  const { wanted, applied, lastGood, checkpoint } = view.deliveries.get(cluster.name)?.status ?? {};
  const coming = [history.newest, history.current, history.rollout(history.passed(stage)?.revision ?? 0)].filter(
    (rollout) => rollout?.spec.clusterSelector && selects(rollout.spec.clusterSelector, cluster),
  );
  // These are the revisions that the cluster has, or that a rollback or a withdrawal would start from or return to.
  const present = [wanted?.undoes, applied, lastGood].map((each) => history.rollout(each ?? 0));
  // A withdrawal has no content. After a first install that failed, no other field leads to what is there.
  const leaving = history.rollouts.findLast(({ spec }) => spec.content && spec.revision <= (wanted?.revision ?? 0));
  const digests = new Set([...coming, ...present, leaving].flatMap((rollout) => rollout?.spec.content ?? []));
  const isEdited =
    view.needsRevision() && !change.metadata.deletionTimestamp && selects(change.spec.clusterSelector, cluster);
  const all = await Promise.all([
    ...[...digests].map((digest) => contents.resolved(digest, view)),
    isEdited ? contents.edited(view) : undefined,
  ]);
  const used = all.filter((content) => content !== undefined);
  if (used.length === 0) return [];
  const driver = await driverFor(parseChangeId(kinds, view.id).kind);
  const rules = await forGates(stage.gates, options);
  for (const content of used)
    rules.push(...(await driver.permissions({ spec: change.spec, cluster, content, checkpoint }, signal)));
  return rules;
}

/** A Job gate works without the optional rules, but then cannot show why its container failed. */
const forJobGates: PolicyRule[] = [
  allow(['get', 'create'], 'jobs.batch'),
  ...[allow(['list'], 'pods'), allow(['get'], 'pods/log')].map((rule) => ({ ...rule, isOptional: true })),
];

async function forGates(gates: readonly Gate[], { client, signal }: RequiredPermissionsOptions): Promise<PolicyRule[]> {
  const rules = gates.some(({ job }) => job) ? [...forJobGates] : [];
  if (gates.some(({ prometheus, http }) => (prometheus ?? http)?.inCluster))
    rules.push(allow(['get'], 'services/proxy'));
  const queries = gates.flatMap(({ cel }) => cel ?? []);
  if (queries.length === 0) return rules;
  const catalog = await readCatalog(client, signal);
  return [
    ...rules,
    allow(['get'], 'customresourcedefinitions.apiextensions.k8s.io'),
    ...queries.map(({ apiVersion, kind }) => allow(['list'], resourceNameOf(catalog, apiVersion, kind))),
  ];
}

/**
 * Returns the rules for writing and undoing projections, also those of other clusters whose management cluster this is.
 */
function forProjections({ name, maintenancePolicy = '' }: FleetMember, cache: Cache): PolicyRule[] {
  const own = cache.clusters.get(name)?.resource;
  const hasBudgets =
    own?.status?.projected?.karpenter ||
    cache.get(maintenancePolicyType, maintenancePolicy)?.spec.projectTo?.includes('karpenter');
  const secret = own?.spec.connection.secretRef?.name;
  const managesOthers = cache.clusters.names().some((other) => {
    const { spec, status } = cache.clusters.get(other)?.resource ?? {};
    return [spec?.sveltos, status?.projected?.sveltos].some(
      (each) => secret && each?.connection.secretRef?.name === secret,
    );
  });
  return [
    ...(hasBudgets ? [allow(['list', 'patch'], 'nodepools.karpenter.sh')] : []),
    ...(managesOthers
      ? [
          allow(['get', 'patch'], 'sveltosclusters.lib.projectsveltos.io'),
          ...['clusterprofiles', 'profiles', 'clustersummaries'].map((plural) =>
            allow(['list'], `${plural}.config.projectsveltos.io`),
          ),
        ]
      : []),
  ];
}
