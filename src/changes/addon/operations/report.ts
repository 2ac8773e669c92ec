import { z } from 'zod';
import type { Cache } from '../../../engine/cache/cache.ts';
import type { ChangeView } from '../../../engine/cache/change-view.ts';
import type { DeliveryContext } from '../../../engine/delivery/context.ts';
import { type DeliveryFacts, isInstalled, lacksRevision } from '../../../engine/state/delivery-facts.ts';
import type { ScopeState } from '../../../engine/state/scope-state.ts';
import { withDisplayedState } from '../../../engine/status/delivery-state.ts';
import { failedContainerReport } from '../../../model/kubernetes/failed-container.ts';
import { InvalidInput, messageOf, Unreachable } from '../../../model/reporting/errors.ts';
import { type Finding, finding, optionalReason, reasonOf } from '../../../model/reporting/reason.ts';
import { deliveryState, hasDrift, labelOfCluster, unit } from '../../../model/resources/delivery.ts';
import { namedIn } from '../../../model/resources/order.ts';
import { isA, timestamp, toTimestamp } from '../../../model/resources/resource.ts';
import { openConnections } from '../../../operations/runtime/connections.ts';
import { driverRequestOf } from '../../../operations/runtime/driver-request.ts';
import { type Runtime, readCache, requireCluster } from '../../../operations/runtime/runtime.ts';
import { clustersMatching } from '../../../operations/runtime/selection.ts';
import { failedContainersOf } from '../../../operations/status/failed-containers.ts';
import { readResolved } from '../../resolved-revision.ts';
import { addonKind } from '../kind.ts';
import { contentTypesOf } from '../spec/content-types.ts';
import { pinnedOverrideOf } from '../spec/pins.ts';
import { type AddonSpec, addonType } from '../spec/schema.ts';
import type { AddonCheckpoint, AddonContent, AddonRequest } from '../spec/types.ts';
import { readAddonResources, resourceReport } from './resources.ts';

const addonOnCluster = z.object({
  state: deliveryState,
  revision: z.int().optional(),
  health: z.enum(['Healthy', 'Unhealthy', 'Unknown']),
  ...optionalReason,
  units: z.array(unit).describe('Its releases, with their charts and versions, and its manifests.'),
  behind: z.boolean().describe('The cluster has yet to get the newest revision, or an edit of a Secret or label.'),
  pinned: z.boolean().describe('An override gives the cluster another chart version.'),
  observed: timestamp.optional().describe('When the cluster was last known to be so.'),
  resources: z.array(resourceReport).optional().describe('Only for a single cluster, from which they are read.'),
  failedContainers: z.array(failedContainerReport).optional().describe('Only with the resources.'),
});
export type AddonOnCluster = z.infer<typeof addonOnCluster>;

const addonReport = z.object({
  types: z.array(z.enum(['Helm', 'Manifests', 'Kustomize'])),
  charts: z.array(z.string()).describe('Their names, which label the addon in the graph.'),
  dependsOn: z.array(z.string()),
  clusters: z.record(z.string(), addonOnCluster),
});
export type AddonReport = z.infer<typeof addonReport>;

export const addonsReport = z.object({
  clusters: z.array(z.string()),
  addons: z.record(z.string(), addonReport).describe('By name, which unlike the name of a chart is unique.'),
  findings: z.array(finding),
});
export type AddonsReport = z.infer<typeof addonsReport>;

export interface AddonsRequest {
  readonly cluster?: string;
  readonly fleet?: string;
  /** Only these clusters are listed. */
  readonly among?: readonly string[];
  /** If this is false, the cluster is not contacted, and its live objects are left out. */
  readonly resources?: boolean;
}

/**
 * Reports every addon on every cluster, from the store alone. For a single cluster it also reads the live resources.
 */
export async function addons(
  runtime: Runtime,
  { cluster, fleet, among, resources = true }: AddonsRequest,
): Promise<AddonsReport> {
  const cache = await readCache(runtime, cluster === undefined ? undefined : labelOfCluster(cluster));
  if (cluster !== undefined) requireCluster(cache, cluster);
  const clusters = [...(among ?? clustersMatching(cache, { fleet }))].filter((name) => (cluster ?? name) === name);
  const asOf = { now: runtime.clock.now(), isDriven: (await runtime.store.lockHolder()) !== undefined };
  const report: AddonsReport = { clusters, addons: {}, findings: [] };
  for (const view of cache.views()) {
    const { change } = view;
    if (!change || !isA(addonType, change)) continue;
    const deliveryContexts = clusters
      .flatMap((name) => view.deliveryContext(name, asOf.now) ?? [])
      .filter(({ directive }) => directive.do !== 'forget');
    if (deliveryContexts.length === 0 && (cluster ?? fleet) !== undefined) continue;
    report.addons[change.metadata.name] = {
      types: contentTypesOf(change.spec),
      charts: await chartNames(runtime, view, change.spec),
      dependsOn: namedIn('dependsOn', view.id, change.spec).map((id) => id.replace(`${addonKind.prefix}/`, '')),
      clusters: Object.fromEntries(
        deliveryContexts.map((each) => [each.cluster.member.name, onCluster(change.spec, each, asOf)]),
      ),
    };
  }
  if (cluster === undefined || !resources) return report;
  await addFailedContainers(runtime, cache, report, cluster);
  return { ...report, findings: await addResources(runtime, cache, report, cluster) };
}

/** Returns the names of an addon's charts. Only a resolved revision knows the name of a local chart. */
async function chartNames({ store }: Runtime, view: ChangeView, { helmCharts = [] }: AddonSpec): Promise<string[]> {
  const digest = [...view.rollouts.values()]
    .sort((a, b) => b.spec.revision - a.spec.revision)
    .find(({ spec }) => spec.content)?.spec.content;
  const content =
    digest === undefined ? undefined : ((await readResolved(store.content, digest)).content as AddonContent);
  return [
    ...new Set(
      content?.releases.map(({ chart }) => chart.name) ?? helmCharts.flatMap(({ chartName }) => chartName ?? []),
    ),
  ];
}

/** A cluster is not behind a revision that has been taken back, nor while the addon is switched off on it. */
function isBehind({ placement: { scopeState }, facts: whole }: DeliveryContext): boolean {
  const lacks = ({ history }: ScopeState, facts: DeliveryFacts, revision?: number): boolean =>
    revision !== undefined && lacksRevision(facts, revision) && !history.rollbackOf(revision);
  return (
    !whole.disabled &&
    (lacks(scopeState, whole, scopeState.history.newest?.spec.revision) ||
      scopeState.edits.some((edit) => lacks(edit, edit.factsForRollout(whole), edit.history.current?.spec.revision)))
  );
}

function onCluster(
  spec: AddonSpec,
  context: DeliveryContext,
  { now, isDriven }: { now: number; isDriven: boolean },
): AddonOnCluster {
  const { cluster, directive, status } = context;
  const shown = withDisplayedState(context);
  // An addon that waits to be installed again has no health, although its removal went well.
  const isAbsent = shown.state === 'Waiting' && !isInstalled(context.facts);
  const isObserved = (directive.do === 'drive' && !isAbsent) || shown.state === 'Failed';
  const health = (isObserved && shown.work?.health) || 'Unknown';
  // A cluster that is being watched is known as it is now, although nothing is stored while nothing changes.
  const isWatched = isDriven && directive.do === 'drive' && health !== 'Unknown';
  const observed = isWatched ? now : (status.checkpoint as AddonCheckpoint | undefined)?.observed?.at;
  return {
    state: shown.state,
    revision: shown.wanted?.revision,
    health,
    ...reasonOf(hasDrift(shown) ? (shown.note ?? shown) : shown),
    units: shown.units ?? [],
    behind: isBehind(context),
    pinned: spec.helmCharts?.some((chart) => pinnedOverrideOf(chart, cluster.member)) ?? false,
    observed: observed === undefined ? shown.work?.end : toTimestamp(observed),
  };
}

async function addFailedContainers(
  runtime: Runtime,
  cache: Cache,
  report: AddonsReport,
  cluster: string,
): Promise<void> {
  for (const [name, { clusters }] of Object.entries(report.addons)) {
    const status = cache.view(`${addonKind.prefix}/${name}`).deliveries.get(cluster)?.status;
    if (clusters[cluster]) clusters[cluster].failedContainers = await failedContainersOf(runtime, status);
  }
}

async function addResources(runtime: Runtime, cache: Cache, report: AddonsReport, cluster: string): Promise<Finding[]> {
  const { signal, clock } = runtime;
  const connections = openConnections(runtime);

  const findings: Finding[] = [];
  try {
    for (const [name, { clusters }] of Object.entries(report.addons)) {
      const view = cache.view(`${addonKind.prefix}/${name}`);
      const context = view.deliveryContext(cluster, clock.now());
      const [target, shown] = [context?.status.wanted, clusters[cluster]];
      if (!context || !target || !shown) continue;
      try {
        const request = (await driverRequestOf(runtime, { cache, view, context }, target)) as AddonRequest;
        shown.resources = await readAddonResources(request, { kube: await connections.of(request.cluster), signal });
      } catch (error) {
        signal.throwIfAborted();
        const isFinal = error instanceof Unreachable || error instanceof InvalidInput;
        const message = `Cannot list the resources: ${messageOf(error)}`;
        findings.push({
          severity: 'Warning',
          code: 'NotRead',
          cluster,
          object: isFinal ? undefined : view.id,
          message,
        });
        if (isFinal) break;
      }
    }
  } finally {
    await connections.close();
  }
  return findings;
}
