import { z } from 'zod';
import type { ChangeView } from '../engine/change-view.ts';
import type { KnownCluster } from '../engine/clusters.ts';
import type { World } from '../engine/world.ts';
import { fleetNameOf } from '../model/cluster.ts';
import { selectorOfPath } from '../model/fleet-path.ts';
import { selects } from '../model/selector.ts';
import { type Runtime, readWorld } from './runtime.ts';

/** Worst first. A cluster has the first that applies under any of its changes. */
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
export type Branch = z.infer<typeof branch>;

export const treeReport = z.object({ fleets: z.array(branch) });
export type TreeReport = z.infer<typeof treeReport>;

function healthUnder(view: ChangeView, cluster: string, now: number): ClusterHealth | undefined {
  const situation = view.situation(cluster, now);
  if (!situation || situation.directive.do === 'forget') return undefined;
  const { state, work, failure } = view.presented(situation, situation.status, now);
  if (state === 'Failed' || state === 'Stalled' || work?.health === 'Unhealthy') return 'Failing';
  if (state === 'Disabled') return undefined;
  if (state === 'RolledBack') return failure ? 'Failing' : 'Healthy';
  if (state === 'Working' || state === 'RollingBack') return 'Changing';
  return work?.health === 'Healthy' ? 'Healthy' : 'Unknown';
}

export function healthOf(world: World, { member, resource, reachability }: KnownCluster, now: number): ClusterHealth {
  if (reachability === 'Unreachable') return 'Unreachable';
  const underChanges = world.views().map((view) => healthUnder(view, member.name, now));
  const own = member.paused ? 'Paused' : resource.status?.identity ? 'Healthy' : 'Unknown';
  return clusterHealth.options.find((each) => each === own || underChanges.includes(each)) ?? own;
}

interface Leaf {
  readonly name: string;
  readonly health: ClusterHealth;
  readonly labels: Readonly<Record<string, string>>;
}

type Level = { readonly label: string; readonly values: readonly string[] };

function branchOf(head: Pick<Branch, 'path' | 'level' | 'name'>, leaves: Leaf[], levels: readonly Level[]): Branch {
  const [level, ...deeper] = levels;
  const counts = clusterHealth.options.map((each) => [each, leaves.filter(({ health }) => health === each).length]);
  const children = (level?.values ?? []).flatMap((name) => {
    const members = leaves.filter(({ labels }) => level && labels[level.label] === name);
    const child = { path: `${head.path}/${name}`, level: level?.label ?? '', name };
    return members.length > 0 ? [branchOf(child, members, deeper)] : [];
  });
  // A hub may hold a cluster that breaks its fleet's levels. It hangs where its labels stop making sense.
  const own = leaves.filter(({ labels }) => !level?.values.includes(labels[level.label] ?? ''));
  return {
    ...head,
    count: leaves.length,
    health: Object.fromEntries(counts.filter(([, count]) => count)),
    children,
    clusters: own.map(({ name, health }) => ({ name, health })),
  };
}

export function treeOf(world: World, now: number, path?: string): TreeReport {
  const fleets = world.clusters.fleets();
  const selector = path === undefined ? {} : selectorOfPath(path, fleets);
  const clusters = world.clusters
    .names()
    .flatMap((name) => world.clusters.get(name) ?? [])
    .filter(({ member }) => selects(selector, member));
  const declared = path === undefined ? fleets.map(({ metadata }) => metadata.name) : path.split('/', 1);
  const names = [...new Set([...declared, ...clusters.map(({ resource }) => fleetNameOf(resource))])].sort();
  return {
    fleets: names.map((name) => {
      const leaves = clusters
        .filter(({ resource }) => fleetNameOf(resource) === name)
        .map((cluster) => ({ ...cluster.member, health: healthOf(world, cluster, now) }));
      const levels = fleets.find(({ metadata }) => metadata.name === name)?.spec?.levels ?? [];
      return branchOf({ path: name, level: 'fleet', name }, leaves, levels);
    }),
  };
}

/** Every fleet, level by level, with the number and health of its clusters. */
export const tree = async (runtime: Runtime, fleet?: string): Promise<TreeReport> =>
  treeOf(await readWorld(runtime), runtime.clock.now(), fleet);
