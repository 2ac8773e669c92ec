// Finds the versions that `follow` takes.
import { InvalidInput, messageOf, type Problem } from '../../../model/reporting/errors.ts';
import { toTimestamp } from '../../../model/resources/resource.ts';
import { parseDuration } from '../../../model/values/duration.ts';
import type { HelmChartSpec } from '../spec/chart.ts';
import { isRange } from '../spec/follow.ts';
import { chartLabelOf, type EarlierReleases, type ReleaseUpdates } from '../spec/resolved.ts';
import { chartsOf, highestTriedOf, isNewer, rangeKeyOf, requestsOf, resolvedChartOf } from './ranges.ts';
import type { ChartRepositories } from './repositories.ts';

export interface FollowContext {
  readonly earlier: EarlierReleases;
  readonly repositories: ChartRepositories;
  /** When each version that has no publication time was first seen. */
  readonly firstSeen: Readonly<Record<string, string>>;
  readonly now: number;
}

/** The versions in a followed range that no revision has had. */
export interface UntriedVersions {
  /** The newest of those that have been out for `minAge`. */
  readonly due?: string;
  /** The versions above that one, newest first, each with the time at which it will be old enough. */
  readonly waiting: readonly { version: string; until: number }[];
  readonly firstSeen: Record<string, string>;
}

export const minAgeOf = ({ follow }: HelmChartSpec): number => parseDuration(follow?.minAge ?? '0s');

export const isFollowed = ({ follow, chartVersion = '' }: HelmChartSpec): boolean =>
  follow !== undefined && isRange(chartVersion);

/** Each version ages by itself, so a chart that is released more often than `minAge` is still followed. */
export async function untriedVersionsOf(spec: HelmChartSpec, context: FollowContext): Promise<UntriedVersions> {
  const { earlier, repositories, now } = context;
  const tried = highestTriedOf(spec, earlier);
  const untried = (await repositories.allowedBy(spec)).filter((version) => tried && isNewer(version, tried));
  const minAge = minAgeOf(spec);
  const waiting: { version: string; until: number }[] = [];
  const firstSeen: Record<string, string> = {};
  for (const version of untried) {
    if (minAge === 0) return { due: version, waiting, firstSeen };
    let since = await repositories.publishedAt(spec, version);
    if (since === undefined) {
      const key = `${spec.repositoryURL} ${spec.chartName} ${version}`;
      firstSeen[key] = context.firstSeen[key] ?? toTimestamp(now);
      since = Date.parse(firstSeen[key]);
    }
    if (since + minAge <= now) return { due: version, waiting, firstSeen };
    waiting.push({ version, until: since + minAge });
  }
  return { waiting, firstSeen };
}

/** Returns the versions that the next revision is to have. */
export async function findReleaseUpdates(
  charts: readonly HelmChartSpec[],
  field: string,
  context: FollowContext,
): Promise<ReleaseUpdates> {
  const due = await findDueVersions(charts, field, context);
  return stoppedChartsIn(charts, due.updates, context.earlier).length > 0 ? { ...due, updates: {} } : due;
}

/** A repository that cannot be read holds back no other. */
export async function findDueVersions(
  charts: readonly HelmChartSpec[],
  field: string,
  context: FollowContext,
): Promise<ReleaseUpdates> {
  const updates: Record<string, string> = {};
  const firstSeen: Record<string, string> = {};
  const problems: Problem[] = [];
  const followed = charts.flatMap((chart, index) =>
    requestsOf(chart)
      .filter(isFollowed)
      .map((spec) => ({ spec, index })),
  );
  for (const { spec, index } of followed) {
    try {
      const untried = await untriedVersionsOf(spec, context);
      if (untried.due) updates[rangeKeyOf(spec)] = untried.due;
      Object.assign(firstSeen, untried.firstSeen);
    } catch (error) {
      problems.push({ field: `${field}[${index}]`, message: messageOf(error) });
    }
  }
  return {
    updates,
    // An outage must not make the versions that are waiting start to age again.
    firstSeen: problems.length > 0 ? { ...context.firstSeen, ...firstSeen } : firstSeen,
    error: problems.length > 0 ? new InvalidInput(problems) : undefined,
  };
}

/** Returns the charts that a halted or cancelled revision brought, and that a revision with `updates` would try again. */
export function stoppedChartsIn(
  charts: readonly HelmChartSpec[],
  updates: Readonly<Record<string, string>>,
  { kept, stopped }: EarlierReleases,
): string[] {
  if (!stopped) return [];
  const replaced = charts
    .flatMap(requestsOf)
    .flatMap((spec) => (rangeKeyOf(spec) in updates ? (resolvedChartOf(spec, kept) ?? []) : []));
  const harmless = new Set([...stopped.lastDone.flatMap(chartsOf), ...replaced].map(({ content }) => content));
  return [
    ...new Set(kept.flatMap(chartsOf).flatMap((chart) => (harmless.has(chart.content) ? [] : chartLabelOf(chart)))),
  ];
}
