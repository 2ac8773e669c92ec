import type { Cache } from '../../engine/cache/cache.ts';
import { selectorOfPath } from '../../model/expressions/fleet-path.ts';
import { parseSelector, selects } from '../../model/expressions/selector.ts';
import type { FleetMember } from '../../model/resources/cluster.ts';
import { type PageRequest, paginateNames } from './paging.ts';
import { type Runtime, readCache } from './runtime.ts';

/** Selects the clusters that match all the fields that are set. */
export interface ClusterSelection {
  /** A fleet, or a part of one such as retail/Critical. */
  readonly fleet?: string;
  /** A label selector in kubectl's syntax. */
  readonly selector?: string;
  /** A part of the cluster's name, or the key of a label that it has. */
  readonly search?: string;
}

/** Returns the names of the selected clusters. */
export function clustersMatching(
  { clusters }: Cache,
  { fleet, selector = '', search = '' }: ClusterSelection,
): string[] {
  const selectors = [parseSelector(selector), fleet === undefined ? {} : selectorOfPath(fleet, clusters.fleets())];
  const part = search.trim().toLowerCase();
  const isFound = ({ name, labels }: FleetMember) => name.includes(part) || Object.hasOwn(labels, search.trim());
  return clusters
    .members()
    .filter((member) => isFound(member) && selectors.every((each) => selects(each, member)))
    .map(({ name }) => name);
}

/** Returns a report on the whole fleet that lists one page of its clusters. */
export async function forPageOfClusters<Report extends object>(
  runtime: Runtime,
  request: ClusterSelection & PageRequest,
  report: (clusters: string[]) => Promise<Report>,
): Promise<Report & { total: number; next?: string }> {
  const { items, ...page } = paginateNames(clustersMatching(await readCache(runtime), request), request);
  return { ...(await report(items)), ...page };
}
