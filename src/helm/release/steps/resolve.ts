// Resolves, once for a revision, the steps that its clusters can take under `maxVersionStep`.

import pLimit from 'p-limit';
import prerelease from 'semver/functions/prerelease.js';
import { InvalidInput, messageOf, Refused } from '../../../model/reporting/errors.ts';
import type { FleetMember } from '../../../model/resources/cluster.ts';
import { isSameRelease } from '../../spec/release-name.ts';
import {
  type ChartVersion,
  directionOf,
  lastMinorsOf,
  missingStepReason,
  pathBetween,
  type StepRules,
  seriesBetween,
  seriesNameOf,
  stepIn,
} from '../decide/version-path.ts';
import { chartFor } from '../render/desired.ts';
import { preflightReleases } from '../render/preflight.ts';
import type { ReleaseServices } from '../services.ts';
import type { HelmChartSpec } from '../spec/chart.ts';
import type {
  EarlierReleases,
  PastReleases,
  ResolvedChart,
  ResolvedRelease,
  VersionStep,
  VersionSteps,
} from '../spec/resolved.ts';
import { type MaxVersionStep, mostVersionSteps } from '../spec/version-steps.ts';
import { sourceDigestOf } from '../versions/choose.ts';
import { minAgeOf } from '../versions/follow.ts';
import { chartsOf, isNewer } from '../versions/ranges.ts';
import type { ChartRepositories } from '../versions/repositories.ts';
import { canBeFilled, withoutCharts } from './available.ts';
import {
  firstOfEachSeries,
  type PastRelease,
  pastOf,
  stepsOfStopped,
  stoppedVersions,
  storedCandidates,
} from './candidates.ts';
import { InstalledCharts } from './installed.ts';

export interface VersionStepRequest {
  readonly charts: readonly HelmChartSpec[];
  /** The path of the list of charts in the change. */
  readonly field: string;
  /** The clusters that the revision selects. */
  readonly clusters: readonly FleetMember[];
  readonly earlier?: EarlierReleases;
  /** The revisions that are still stored, newest first. */
  readonly past: readonly PastReleases[];
  /** The change acknowledges VersionStepMissing. */
  readonly skipsMissing: boolean;
}

export interface StepServices extends ReleaseServices {
  readonly repositories: ChartRepositories;
  /** Fetches, verifies and stores one version of a chart. */
  fetch(spec: HelmChartSpec): Promise<ResolvedChart>;
}

/** A way that a release may have to go. `cluster` is set if that cluster's Helm record has been read. */
interface Move {
  readonly from: ChartVersion;
  readonly to: ChartVersion;
  readonly cluster?: FleetMember;
}

/** Adds `steps` to each release that has `maxVersionStep`. `releases` are in the order of `charts`. Throws InvalidInput. */
export async function resolveVersionSteps(
  releases: readonly ResolvedRelease[],
  request: VersionStepRequest,
  services: StepServices,
): Promise<ResolvedRelease[]> {
  const resolved: ResolvedRelease[] = [];
  for (const [index, release] of releases.entries()) {
    const spec = request.charts[index];
    try {
      const steps =
        spec?.maxVersionStep && (await stepsOf(release, { ...spec, limit: spec.maxVersionStep }, request, services));
      resolved.push(steps ? { ...release, steps } : release);
    } catch (error) {
      if (error instanceof Refused || services.signal.aborted) throw error;
      throw new InvalidInput([{ field: `${request.field}[${index}].maxVersionStep`, message: messageOf(error) }]);
    }
  }
  return resolved;
}

async function stepsOf(
  release: ResolvedRelease,
  { limit, ...spec }: HelmChartSpec & { limit: MaxVersionStep },
  request: VersionStepRequest,
  services: StepServices,
): Promise<VersionSteps> {
  const past = pastOf(release, request.past);
  const isUsable = ({ chart }: VersionStep): boolean => chart.name === release.chart.name && isTrusted(chart, spec);
  const listed = spec.repositoryURL && !services.context.offline ? await services.repositories.versionsOf(spec) : [];
  const published = listed.filter((version) => !prerelease(version));
  const rules = { limit, lastMinors: knownMinors(release, past, published) };
  const followed = followedMoves(release, request.earlier);
  const moves = [...(await movesOfClusters(release, past, request.clusters, services)), ...followed];

  const stored = storedCandidates(release, past).filter(isUsable);
  const excluded = stoppedVersions(past);
  const fetched: VersionStep[] = [];
  for (const series of spec.repositoryURL ? missingSeries(moves, { ...rules, steps: stored }, excluded) : []) {
    if (services.context.offline)
      throw new Error(`${spec.chartName} ${series} is not fetched offline, so there is no diff`);
    const versions = published.filter((each) => seriesNameOf(each, limit) === series && !excluded.has(each));
    const chartVersion = await newestOldEnough(versions, spec, services);
    if (chartVersion) fetched.push({ chart: await services.fetch({ ...spec, chartVersion }) });
  }

  const chosen = firstOfEachSeries([...stored, ...fetched, ...stepsOfStopped(past)].filter(isUsable), limit)
    // Without a pin, no cluster passes the series in which it is to end.
    .filter(({ chart }) =>
      chartsOf(release).some((to) => seriesNameOf(to.version, limit) !== seriesNameOf(chart.version, limit)),
    )
    .sort((a, b) => (isNewer(a.chart.version, b.chart.version) ? -1 : 1))
    .slice(0, mostVersionSteps);
  const available = { ...rules, steps: chosen };
  for (const move of request.skipsMissing ? [] : followed) {
    const path = pathBetween(move.from, move.to, available);
    if (path.missing.length > 0) throw new Error(missingStepReason(release, move, path).message);
  }
  const paths = moves.map(({ from, to, cluster }) => ({ cluster, steps: pathBetween(from, to, available).steps }));
  const list: VersionStep[] = [];
  for (const step of chosen) {
    const clusters = paths.flatMap(({ cluster, steps }) => (cluster && steps.includes(step) ? cluster : []));
    list.push(await withValuesThatRender(step, release, clusters, services));
  }
  return { ...rules, list };
}

/** Under `verify`, a stored chart counts only if it was fetched with that same `verify`. */
const isTrusted = ({ requested }: ResolvedChart, spec: HelmChartSpec): boolean =>
  !spec.verify || requested?.source === sourceDigestOf({ ...spec, chartVersion: requested?.chartVersion });

function knownMinors(
  release: ResolvedRelease,
  past: readonly PastRelease[],
  published: readonly string[],
): VersionSteps['lastMinors'] {
  const all = [release, ...past.map((each) => each.release)].filter(({ chart }) => chart.name === release.chart.name);
  const versions = all.flatMap(chartsOf).map(({ version }) => version);
  return lastMinorsOf([...versions, ...published], ...all.flatMap(({ steps }) => (steps ? [steps.lastMinors] : [])));
}

/** A cluster that cannot be read, or must not be, may have the chart of any revision that is still stored. */
async function movesOfClusters(
  release: ResolvedRelease,
  past: readonly PastRelease[],
  clusters: readonly FleetMember[],
  { context, signal }: StepServices,
): Promise<Move[]> {
  const read = async (cluster: FleetMember): Promise<Move[]> => {
    await context.connections.probe(cluster, signal);
    const session = { kube: await context.connections.of(cluster), signal };
    const installed = await new InstalledCharts(release).installed(session);
    return installed ? [{ from: installed.deployed, to: chartFor(release, cluster), cluster }] : [];
  };
  const mayRead = !context.offline && !context.sealed;
  const moves = await pLimit(32).map(clusters, (cluster) =>
    mayRead ? read(cluster).catch(() => undefined) : undefined,
  );
  signal.throwIfAborted();
  const possible = moves.includes(undefined) ? past.flatMap((each) => chartsOf(each.release)) : [];
  return [
    ...moves.flatMap((each) => each ?? []),
    ...possible.flatMap((from) => chartsOf(release).map((to) => ({ from, to }))),
  ];
}

/** Returns the upgrades that `follow` is about to make, from the last revision that went through. */
function followedMoves(release: ResolvedRelease, earlier: EarlierReleases | undefined): Move[] {
  const before =
    earlier?.updates && (earlier.stopped?.lastDone ?? earlier.kept).find((each) => isSameRelease(each, release));
  const froms = before ? chartsOf(before) : [];
  return chartsOf(release).flatMap((to, index) =>
    froms[index] && to.requested?.highestTried ? { from: froms[index], to } : [],
  );
}

/**
 * Returns the series that the moves need and that have no step. A cluster that was left at a version in `stopped` may
 * never have been healthy there, and then needs another version of that series.
 */
function missingSeries(
  moves: readonly Move[],
  available: StepRules & { steps: readonly VersionStep[] },
  stopped: ReadonlySet<string>,
): Set<string> {
  const missingFor = ({ from, to, cluster }: Move): readonly string[] => {
    if (seriesBetween(from, to, available).length > mostVersionSteps) return [];
    const own = seriesNameOf(from.version, available.limit);
    const leavesStopped =
      cluster && stopped.has(from.version) && directionOf(from.version, to.version, available.limit) > 0;
    const { missing } = pathBetween(from, to, available);
    return leavesStopped && !stepIn(own, to.name, available) ? [own, ...missing] : missing;
  };
  return new Set(moves.flatMap(missingFor));
}

/** Takes `versions` newest first. If `minAge` finds them all too young, the lowest is used, since one is needed. */
async function newestOldEnough(
  versions: readonly string[],
  spec: HelmChartSpec,
  { repositories, context }: StepServices,
): Promise<string | undefined> {
  const minAge = minAgeOf(spec);
  for (const version of versions) {
    const since = minAge > 0 ? await repositories.publishedAt(spec, version) : undefined;
    if (since === undefined || since + minAge <= context.clock.now()) return version;
  }
  return versions.at(-1);
}

/**
 * Renders a step for the clusters that are to take it. An earlier revision's values may no longer render, as when their
 * Secret has been deleted. The step then gets the new revision's values. Throws if those do not render either.
 */
async function withValuesThatRender(
  step: VersionStep,
  release: ResolvedRelease,
  clusters: readonly FleetMember[],
  services: StepServices,
): Promise<VersionStep> {
  const { chart, delivered } = step;
  const failureOf = async (rendered: ResolvedRelease, on: readonly FleetMember[]) =>
    (await preflightReleases([rendered], { clusters: on, field: '' }, services))[0]?.message;
  const asDelivered = delivered && { ...delivered.release, chart };
  const fitting = new Set(asDelivered ? clusters.filter((cluster) => canBeFilled(asDelivered, cluster)) : []);
  const keepsValues = asDelivered && !(await failureOf(asDelivered, [...fitting]));
  const others = clusters.filter((cluster) => !(keepsValues && fitting.has(cluster)));
  const failure = await failureOf({ ...withoutCharts(release), chart }, others);
  if (failure) {
    throw new Error(
      `the step ${chart.version} cannot be taken with this revision's values; deliver that version first, with values that suit it: ${failure}`,
    );
  }
  return keepsValues ? step : { chart };
}
