import type { Member } from '../../../model/resources/cluster.ts';
import { sameJson } from '../../../model/values/digest.ts';
import { decodeBundle } from '../../../system/bundle.ts';
import { isMadeFrom } from '../../chart.ts';
import type { ReleaseName } from '../../spec/release-name.ts';
import { releaseKey } from '../../spec/release-name.ts';
import { type ReleaseRecord, readDeployed } from '../../storage/records.ts';
import { withdrawalOfRelease } from '../decide/release-state.ts';
import { desiredReleaseFor } from '../render/desired.ts';
import type { ReleaseServices } from '../services.ts';
import type { DesiredRelease, ResolvedRelease } from '../spec/resolved.ts';
import type { ReleaseComparison } from './request.ts';

/** One release on one cluster, as it is and as it would be. */
export interface ReleaseTransition extends ReleaseName {
  readonly cluster: Member;
  readonly wanted?: DesiredRelease;
  /** What Sluice last gave it. */
  readonly applied?: DesiredRelease;
  /** What it has. Not read offline, where `applied` stands in. */
  readonly live?: ReleaseRecord;
  /** For a release that is no longer wanted. */
  readonly fate?: 'Uninstall' | 'Leave';
  /** A cluster that has the revision differs if a secret or a label has changed since, or someone else changed it. */
  readonly cause: 'Revision' | 'Inputs' | 'Drift';
}

/** Every release of a case, whether it differs from what is wanted or not. */
export async function transitionsOf(
  comparison: ReleaseComparison,
  services: ReleaseServices,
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
  services: ReleaseServices,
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
  const live = offline
    ? undefined
    : await readDeployed((await connections.of(cluster)).client, { name, namespace }, services.signal);
  const fate = wanted ? undefined : withdrawalOfRelease(comparison, { name, namespace }, memory);
  return { name, namespace, cluster, wanted, applied, live, fate, cause: finished ? causeIfFinished : 'Revision' };
}

export async function changesNothing(
  { wanted, applied, live, cause }: ReleaseTransition,
  { context }: ReleaseServices,
): Promise<boolean> {
  if (context.offline) return cause !== 'Inputs' && wanted?.digest === applied?.digest;
  if (!wanted || !live) return !wanted && !live;
  const hasSameFiles =
    applied === undefined ||
    (applied.chart.content === wanted.chart.content && sameJson(applied.options, wanted.options));
  return (
    hasSameFiles &&
    sameJson(live.config ?? {}, wanted.values) &&
    isMadeFrom(live, decodeBundle(await context.content.get(wanted.chart.content)))
  );
}
