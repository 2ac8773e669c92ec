import { z } from 'zod';
import { parseChangeId } from '../../changes/kind.ts';
import type { ChangeView } from '../../engine/cache/change-view.ts';
import { absence, clusterState } from '../../model/reporting/report.ts';
import { unit } from '../../model/resources/delivery.ts';
import { type PageRequest, pageSchemaOf, paginateNames } from '../runtime/paging.ts';
import { type Runtime, readCache } from '../runtime/runtime.ts';
import { type ClusterSelection, clustersMatching } from '../runtime/selection.ts';
import { clusterReportOf, withHealth } from '../status/cluster-report.ts';
import { type ClusterHealth, clusterHealth, healthByCluster } from '../status/tree.ts';
import { tally } from './rollouts.ts';

const cell = z.object({
  state: clusterState,
  absence: absence.optional(),
  revision: z.int().optional(),
  version: z.string().optional().describe('Of its first unit, such as a release or the control plane.'),
  units: z.array(unit.pick({ name: true, version: true })).describe('Those that have a version.'),
  message: z.string().optional(),
});
type Cell = z.infer<typeof cell>;

const row = z.object({
  name: z.string(),
  health: clusterHealth,
  cells: z.record(z.string(), cell).describe('By change. One that does not concern the cluster is left out.'),
});

export const matrixReport = pageSchemaOf(row).extend({
  columns: z.array(z.object({ change: z.string(), types: z.array(z.string()).describe('Of an addon.') })),
  health: z.partialRecord(clusterHealth, z.int()).describe('The selected clusters, before `health` narrows them.'),
});

function cellOf(view: ChangeView, cluster: string, now: number): [string, Cell][] {
  const context = view.deliveryContext(cluster, now);
  if (!context || context.directive.do === 'forget') return [];
  const { state, absence, revision, units, message } = withHealth(clusterReportOf(view, context, now), context);
  const versioned = units.flatMap(({ name, version }) => (version ? { name, version } : []));
  return [[view.id, { state, absence, revision, version: units[0]?.version, units: versioned, message }]];
}

/** Returns the state of every change, of any kind, on one page of clusters. */
export async function matrix(
  runtime: Runtime,
  request: ClusterSelection & PageRequest & { health?: ClusterHealth },
): Promise<z.infer<typeof matrixReport>> {
  const cache = await readCache(runtime);
  const now = runtime.clock.now();
  const views = cache.views().filter(({ change }) => change);
  const healthOf = healthByCluster(cache, now);
  const selected = clustersMatching(cache, request);
  const page = paginateNames(
    selected.filter((name) => !request.health || healthOf(name) === request.health),
    request,
  );
  return {
    ...page,
    items: page.items.map((name) => ({
      name,
      health: healthOf(name),
      cells: Object.fromEntries(views.flatMap((view) => cellOf(view, name, now))),
    })),
    columns: views.map(({ id, change }) => ({
      change: id,
      types: (change && parseChangeId(runtime.kinds, id).kind.contentTypes?.(change.spec)) ?? [],
    })),
    health: tally(selected.map((name) => [healthOf(name), 1])),
  };
}
