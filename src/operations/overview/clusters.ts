import { z } from 'zod';
import type { KnownCluster } from '../../engine/state/clusters.ts';
import { finding, reason } from '../../model/reporting/reason.ts';
import { fleetNameOf } from '../../model/resources/cluster.ts';
import { timestamp, toTimestamp } from '../../model/resources/resource.ts';
import { pauseOf, switchedAddon } from '../../model/resources/switches.ts';
import { labels } from '../../model/values/labels.ts';
import { type PageRequest, pageSchemaOf, paginateNames } from '../runtime/paging.ts';
import { type Runtime, readCache, requireCluster } from '../runtime/runtime.ts';
import { type ClusterSelection, clustersMatching } from '../runtime/selection.ts';
import { pausedSince } from '../status/pauses.ts';
import { type ClusterHealth, clusterHealth, healthByCluster } from '../status/tree.ts';

export const clusterSummary = z.object({
  name: z.string(),
  fleet: z.string(),
  labels: labels.describe('With those that it inherits.'),
  ownLabels: labels,
  health: clusterHealth,
  observeOnly: z.boolean(),
  maintenancePolicy: z.string().optional().describe("Its own, or else its fleet's."),
  pause: z
    .object({ reason: z.string().optional(), since: timestamp.optional(), until: timestamp.optional() })
    .optional(),
  switchedOff: z.array(z.string()).describe('The addons whose kill switch is set.'),
  unreachable: reason.optional(),
  findings: z.array(finding),
});
export type ClusterSummary = z.infer<typeof clusterSummary>;
export const clusterPage = pageSchemaOf(clusterSummary);

const timeOf = (time: number | undefined): string | undefined => (time === undefined ? undefined : toTimestamp(time));

function summaryOf(cluster: KnownCluster, health: ClusterHealth): ClusterSummary {
  const { member, resource, problem } = cluster;
  const { metadata, status } = resource;
  const pause = member.paused ? pauseOf(metadata) : undefined;
  return {
    name: member.name,
    fleet: fleetNameOf(resource),
    labels: member.labels,
    ownLabels: metadata.labels ?? {},
    health,
    observeOnly: member.observeOnly,
    maintenancePolicy: member.maintenancePolicy,
    pause: pause && { reason: pause.reason, since: timeOf(pausedSince(cluster)), until: timeOf(pause.until) },
    switchedOff: Object.entries(metadata.annotations ?? {}).flatMap(([key, value]) =>
      value === 'false' ? (switchedAddon(key) ?? []) : [],
    ),
    unreachable: status?.unreachable ?? problem,
    findings: [...(status?.projected?.findings ?? []), ...(status?.credential?.findings ?? [])],
  };
}

export async function listClusters(
  runtime: Runtime,
  request: ClusterSelection & PageRequest & { health?: ClusterHealth },
): Promise<z.infer<typeof clusterPage>> {
  const cache = await readCache(runtime);
  const healthOf = healthByCluster(cache, runtime.clock.now());
  const names = clustersMatching(cache, request).filter((name) => !request.health || healthOf(name) === request.health);
  const page = paginateNames(names, request);
  const clusters = page.items.flatMap((name) => cache.clusters.get(name) ?? []);
  return { ...page, items: clusters.map((cluster) => summaryOf(cluster, healthOf(cluster.member.name))) };
}

export async function describeCluster(runtime: Runtime, name: string): Promise<ClusterSummary> {
  const cache = await readCache(runtime);
  return summaryOf(requireCluster(cache, name), healthByCluster(cache, runtime.clock.now())(name));
}
