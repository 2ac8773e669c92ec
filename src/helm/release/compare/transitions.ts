import type { KubeSession } from '../../../kube/connections.ts';
import type { FleetMember } from '../../../model/resources/cluster.ts';
import { sameJson } from '../../../model/values/digest.ts';
import { isMadeFrom } from '../../chart.ts';
import type { ReleaseName } from '../../spec/release-name.ts';
import { releaseKey } from '../../spec/release-name.ts';
import { type ReleaseRecord, readDeployed } from '../../storage/records.ts';
import { withdrawalOfRelease } from '../decide/release-state.ts';
import { desiredReleaseFor } from '../render/desired.ts';
import { awaitedVersion } from '../render/kube-version.ts';
import { onHelmError } from '../render/risky-objects.ts';
import type { DesiredRelease, ResolvedRelease } from '../spec/resolved.ts';
import { findFluxHistory } from '../takeover/flux-history.ts';
import { hasDesiredPatches } from '../takeover/patched.ts';
import type { ComparisonServices, ReleaseComparison } from './request.ts';

/** One release on one cluster, as it is and as it would be. */
export interface ReleaseTransition extends ReleaseName {
  readonly cluster: FleetMember;
  readonly wanted?: DesiredRelease;
  /** The version of Kubernetes that `wanted` is rendered for, if that differs from the cluster's. */
  readonly kubeVersion?: string;
  /** The release as Sluice last delivered it. */
  readonly applied?: DesiredRelease;
  /** The deployed version. It is not read offline, where `applied` stands in for it. */
  readonly live?: ReleaseRecord;
  /** The other namespace in which Flux has stored `live`. */
  readonly fluxHistory?: string;
  /** What becomes of a release that is no longer wanted. */
  readonly withdrawal?: 'Uninstall' | 'Leave';
  /**
   * Why the release would change. On a cluster that has the revision, a secret or a label has changed since, or someone
   * else has changed the release.
   */
  readonly cause: 'Revision' | 'Inputs' | 'Drift';
}

/** Returns every release of a comparison, whether or not it differs from what is wanted. */
export async function transitionsOf(
  comparison: ReleaseComparison,
  services: ComparisonServices,
): Promise<ReleaseTransition[]> {
  const { wanted, applied, finished } = comparison;
  const releases = [...wanted, ...(finished ? [] : applied)];
  const transitions: ReleaseTransition[] = [];
  for (const release of new Map(releases.map((each) => [releaseKey(each), each])).values())
    transitions.push(await transitionOf(comparison, release, services));
  return transitions;
}

async function transitionOf(
  comparison: ReleaseComparison,
  { name, namespace }: ReleaseName,
  services: ComparisonServices,
): Promise<ReleaseTransition> {
  const { cluster, checkpoint, finished } = comparison;
  const { offline, connections } = services.context;
  const { secrets = services.context.secrets } = comparison;
  const key = releaseKey({ name, namespace });
  const desiredIn = (releases: readonly ResolvedRelease[]) => {
    const release = releases.find((each) => releaseKey(each) === key);
    return release && desiredReleaseFor(release, cluster, secrets);
  };
  const [wanted, applied] = [await desiredIn(comparison.wanted), await desiredIn(comparison.applied)];
  const memory = checkpoint?.releases[key];
  const causeIfFinished = memory?.writes.at(-1)?.digest === wanted?.digest ? 'Drift' : 'Inputs';
  const session = offline ? undefined : { kube: await connections.of(cluster), signal: services.signal };
  const { live, fluxHistory } = session ? await findDeployed({ name, namespace }, { isNew: !memory }, session) : {};
  // Two past revisions are compared without a checkpoint, as if Sluice had installed the earlier one.
  const managed = offline && !checkpoint ? { writes: [] } : memory;
  const withdrawal = wanted ? undefined : withdrawalOfRelease(comparison, { name, namespace }, managed);
  return {
    name,
    namespace,
    cluster,
    kubeVersion: comparison.kubeVersion ?? (wanted && (await versionAwaitedBy(wanted, cluster, services))),
    wanted,
    applied,
    live,
    fluxHistory,
    withdrawal,
    cause: finished ? causeIfFinished : 'Revision',
  };
}

async function findDeployed(
  release: ReleaseName,
  { isNew }: { isNew: boolean },
  session: KubeSession,
): Promise<Pick<ReleaseTransition, 'live' | 'fluxHistory'>> {
  const readFrom = (namespace: string) => readDeployed(session.kube.client, { ...release, namespace }, session.signal);
  const live = await readFrom(release.namespace);
  const fluxHistory = !live && isNew ? await findFluxHistory(release, session) : undefined;
  return fluxHistory ? { live: await readFrom(fluxHistory), fluxHistory } : { live };
}

/** A chart that needs a later Kubernetes is compared at that version, even if no upgrade is on its way. */
async function versionAwaitedBy(wanted: DesiredRelease, cluster: FleetMember, { cache, signal }: ComparisonServices) {
  const catalog = await cache.catalogOf(cluster, signal);
  return catalog && awaitedVersion(await cache.filesOf(wanted), catalog.version);
}

export async function changesNothing(transition: ReleaseTransition, services: ComparisonServices): Promise<boolean> {
  const { wanted, applied, live, cause, cluster, fluxHistory } = transition;
  const { context, cache } = services;
  if (context.offline) return cause !== 'Inputs' && wanted?.digest === applied?.digest;
  if (!wanted || !live) return !wanted && !live;
  const hasSameFiles =
    applied === undefined ||
    (applied.chart.content === wanted.chart.content && sameJson(applied.options, wanted.options));
  if (!hasSameFiles || !sameJson(live.config ?? {}, wanted.values) || !isMadeFrom(live, await cache.filesOf(wanted)))
    return false;
  if (applied || !wanted.patches) return sameJson(applied?.patches, wanted.patches);
  const release = { ...transition, record: live, isStoredElsewhere: fluxHistory !== undefined };
  const onCluster = { ...services, kube: await context.connections.of(cluster) };
  // If the chart does not render, the comparison that follows says why.
  return hasDesiredPatches(release, wanted, onCluster).catch(onHelmError(async () => false));
}

/** Drops the chart's files and the manifests from the record. They take megabytes, and only one cluster of a group needs them. */
export function withoutContents(transition: ReleaseTransition): ReleaseTransition {
  const { live } = transition;
  const contents = { manifest: undefined, hooks: undefined };
  return { ...transition, live: live && { ...live, ...contents, chart: { metadata: live.chart.metadata } } };
}
