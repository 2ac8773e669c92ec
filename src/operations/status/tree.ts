import { z } from 'zod';
import type { Cache } from '../../engine/cache/cache.ts';
import type { ChangeView } from '../../engine/cache/change-view.ts';
import { withDisplayedState } from '../../engine/status/delivery-state.ts';
import { selectorOfPath } from '../../model/expressions/fleet-path.ts';
import { selects } from '../../model/expressions/selector.ts';
import { fleetNameOf } from '../../model/resources/cluster.ts';
import { type Runtime, readCache } from '../runtime/runtime.ts';

/** These are in order, the worst first. A cluster has the first that applies under any of its changes. */
export const clusterHealth = z.enum(['Unreachable', 'Failing', 'Paused', 'Changing', 'Unknown', 'Healthy']);
export type ClusterHealth = z.infer<typeof clusterHealth>;

const branch = z.object({
  path: z.string().describe('What --fleet takes.'),
  level: z.string().describe('The label that sets it apart, or "fleet".'),
  name: z.string(),
  count: z.int(),
  health: z.partialRecord(clusterHealth, z.int()),
  get children() {
    return z.array(branch);
  },
  clusters: z.array(z.object({ name: z.string(), health: clusterHealth })).describe('Only at the last level.'),
});
branch.register(z.globalRegistry, { id: 'Branch' });
export type Branch = z.infer<typeof branch>;

export const treeReport = z.object({ fleets: z.array(branch) });
export type TreeReport = z.infer<typeof treeReport>;

function healthUnder(view: ChangeView, cluster: string, now: number): ClusterHealth | 'Undelivered' | undefined {
  const context = view.deliveryContext(cluster, now);
  if (!context || context.directive.do === 'forget') return undefined;
  const { state, work, failure } = withDisplayedState(context);
  if (state === 'Failed' || state === 'Stalled' || work?.health === 'Unhealthy') return 'Failing';
  if (state === 'Disabled') return undefined;
  // A failure counts until a person has answered it, such as by rolling the revision back.
  const isUnanswered = failure && !context.placement.scopeState.history.rollbackOf(failure.revision)?.spec.rollback;
  if (state === 'RolledBack') return isUnanswered ? 'Failing' : 'Healthy';
  if (state === 'Working' || state === 'RollingBack') return 'Changing';
  if (!work) return 'Undelivered';
  return work.health === 'Healthy' ? 'Healthy' : 'Unknown';
}

const worse = (a: ClusterHealth, b: ClusterHealth = a): ClusterHealth =>
  clusterHealth.options.indexOf(a) <= clusterHealth.options.indexOf(b) ? a : b;

/**
 * Returns a lookup of each cluster's health. The clusters of a cohort are equally healthy, so the rules run once for
 * each.
 */
export function healthByCluster(cache: Cache, now: number): (cluster: string) => ClusterHealth {
  const underChanges = new Map<string, ClusterHealth>();
  const awaited = new Set<string>();
  const cohorts = cache.views().flatMap((view) =>
    view
      .scopeStates()
      .flatMap((scopeState) => scopeState.clustersIn(...scopeState.scope.stages).cohorts)
      .map(({ clusters }) => ({ view, clusters })),
  );
  for (const { view, clusters } of cohorts) {
    const [first = ''] = clusters;
    const health = healthUnder(view, first, now);
    if (health === 'Undelivered') for (const name of clusters) awaited.add(name);
    else if (health) for (const name of clusters) underChanges.set(name, worse(health, underChanges.get(name)));
  }
  return (name) => {
    const { member, resource, reachability, plannedOutage } = cache.clusters.get(name) ?? {};
    if (reachability && reachability !== 'Reachable') return plannedOutage ? 'Changing' : reachability;
    // A change that has yet to reach the cluster makes its health unknown only if no other change is there.
    const underAll = underChanges.get(name) ?? (awaited.has(name) ? 'Unknown' : undefined);
    return worse(member?.paused ? 'Paused' : resource?.status?.identity ? 'Healthy' : 'Unknown', underAll);
  };
}

interface TreeLeaf {
  readonly name: string;
  readonly health: ClusterHealth;
  readonly labels: Readonly<Record<string, string>>;
}

type Level = { readonly label: string; readonly values: readonly string[] };

function branchOf(head: Pick<Branch, 'path' | 'level' | 'name'>, leaves: TreeLeaf[], levels: readonly Level[]): Branch {
  const [level, ...deeper] = levels;
  const counts = clusterHealth.options.map((each) => [each, leaves.filter(({ health }) => health === each).length]);
  const children = (level?.values ?? []).flatMap((name) => {
    const members = leaves.filter(({ labels }) => level && labels[level.label] === name);
    const child = { path: `${head.path}/${name}`, level: level?.label ?? '', name };
    return members.length > 0 ? [branchOf(child, members, deeper)] : [];
  });
  // A hub may hold a cluster whose labels break its fleet's levels. It is listed at the deepest level that they match.
  const own = leaves.filter(({ labels }) => !level?.values.includes(labels[level.label] ?? ''));
  return {
    ...head,
    count: leaves.length,
    health: Object.fromEntries(counts.filter(([, count]) => count)),
    children,
    clusters: own.map(({ name, health }) => ({ name, health })),
  };
}

function treeOf(cache: Cache, now: number, path?: string): TreeReport {
  const fleets = cache.clusters.fleets();
  const selector = path === undefined ? {} : selectorOfPath(path, fleets);
  const clusters = cache.clusters
    .names()
    .flatMap((name) => cache.clusters.get(name) ?? [])
    .filter(({ member }) => selects(selector, member));
  const healthOf = healthByCluster(cache, now);
  const declared = path === undefined ? fleets.map(({ metadata }) => metadata.name) : path.split('/', 1);
  const names = [...new Set([...declared, ...clusters.map(({ resource }) => fleetNameOf(resource))])].sort();
  return {
    fleets: names.map((name) => {
      const leaves = clusters
        .filter(({ resource }) => fleetNameOf(resource) === name)
        .map((cluster) => ({ ...cluster.member, health: healthOf(cluster.member.name) }));
      const levels = fleets.find(({ metadata }) => metadata.name === name)?.spec?.levels ?? [];
      return branchOf({ path: name, level: 'fleet', name }, leaves, levels);
    }),
  };
}

/**
 * Returns each fleet level by level, with the number and health of its clusters. `among` limits which clusters are
 * named.
 */
export async function tree(runtime: Runtime, fleet?: string, among?: readonly string[]): Promise<TreeReport> {
  const report = treeOf(await readCache(runtime), runtime.clock.now(), fleet);
  const names = new Set(among);
  const narrowed = ({ children, clusters, ...rest }: Branch): Branch => ({
    ...rest,
    children: children.map(narrowed),
    clusters: clusters.filter(({ name }) => names.has(name)),
  });
  return among ? { fleets: report.fleets.map(narrowed) } : report;
}
