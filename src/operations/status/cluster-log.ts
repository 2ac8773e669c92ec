// An approval or a rollback names no cluster, yet explains what happens on each. A cluster's log therefore includes
// the controls of the rollouts and stages that the cluster is in.
import { type AuditFilter, clustersNamedBy } from '../../model/audit/labels.ts';
import type { AuditEvent } from '../../model/reporting/report.ts';
import { deliveryType, labelOfCluster } from '../../model/resources/delivery.ts';
import type { AuditPage, Store } from '../../store/contract.ts';

/** The most controls that are read for the period of one page. */
const maxControls = 500;

const timeOf = ({ time }: AuditEvent): number => Date.parse(time);

/** Returns a filter for the controls that went to the changes and stages which the cluster is in today. */
async function controlFilterFor(store: Store, cluster: string): Promise<(event: AuditEvent) => boolean> {
  const deliveries = await store.list(deliveryType, labelOfCluster(cluster));
  const stages = new Map(deliveries.map(({ spec, status }) => [spec.change, status?.stage]));
  return (event) => {
    const { object, stage = stages.get(object) } = event;
    if (object.startsWith('pause/')) return stages.size > 0;
    // An event that names the cluster is in its log already.
    return stages.has(object) && stage === stages.get(object) && !clustersNamedBy(event).includes(cluster);
  };
}

/**
 * Returns `limit` events of a cluster, and the controls from the same period. The cursor is the store's, followed by
 * the time at which the previous page's period began.
 */
export async function clusterLogPage(
  store: Store,
  { cluster, ...filter }: AuditFilter & { cluster: string },
  { limit, cursor }: { limit: number; cursor?: string },
): Promise<AuditPage> {
  const [, position = cursor, previousStart] = /^(.+)~(\d{1,15})$/.exec(cursor ?? '') ?? [];
  const { items, next } = await store.audit.page({ ...filter, cluster, limit, cursor: position });
  const oldest = next ? items.at(-1) : undefined;
  const since = oldest ? timeOf(oldest) : filter.since;
  const until = previousStart ? Number(previousStart) - 1 : filter.until;
  const controls = await store.audit.page({ ...filter, wideControls: true, since, until, limit: maxControls });
  const merged = [...items, ...controls.items.filter(await controlFilterFor(store, cluster))];
  return { items: merged.sort((a, b) => timeOf(b) - timeOf(a)), next: next && `${next}~${since}` };
}
