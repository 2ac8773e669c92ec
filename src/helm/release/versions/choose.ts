import { digestOfJson } from '../../../model/values/digest.ts';
import { chartPayloadOf, type HelmChartSpec } from '../spec/chart.ts';
import { isRange } from '../spec/follow.ts';
import type { EarlierReleases, VersionChoice } from '../spec/resolved.ts';
import { minAgeOf } from './follow.ts';
import { highestTriedOf, rangeKeyOf, resolvedChartOf, versionsOfRelease } from './ranges.ts';
import type { ChartRepositories } from './repositories.ts';

interface ChoiceContext {
  readonly earlier?: EarlierReleases;
  readonly repositories: ChartRepositories;
  readonly now: number;
}

/** Returns which version a chart from a repository is to have. */
export async function chooseVersion(spec: HelmChartSpec, context: ChoiceContext): Promise<VersionChoice> {
  const { chartName = '', chartVersion = '' } = spec;
  const { earlier } = context;
  const requested = { chartName, chartVersion, source: sourceDigestOf(spec) };
  if (!isRange(chartVersion)) return { version: chartVersion, requested };
  const update = earlier?.updates?.[rangeKeyOf(spec)];
  if (update) return { version: update, requested: { ...requested, highestTried: update } };
  const kept = earlier && resolvedChartOf(spec, earlier.kept);
  if (!kept) return { version: minAgeOf(spec) > 0 ? await newestOldEnough(spec, context) : chartVersion, requested };
  return {
    version: kept.version,
    requested: { ...requested, highestTried: highestTriedOf(spec, earlier) },
    stored: kept.requested?.source === requested.source ? kept : undefined,
  };
}

/**
 * Resolves a new or edited range under `minAge`. The version that the release has counts as old enough, and so does one
 * without a publication time. If the range has only young versions, it gets the lowest, since it was asked for.
 */
async function newestOldEnough(spec: HelmChartSpec, { earlier, repositories, now }: ChoiceContext): Promise<string> {
  const allowed = await repositories.allowedBy(spec);
  const present = versionsOfRelease(spec, earlier?.kept ?? []);
  for (const version of allowed) {
    if (present.includes(version)) return version;
    if (((await repositories.publishedAt(spec, version)) ?? -Infinity) + minAgeOf(spec) <= now) return version;
  }
  const lowest = allowed.at(-1);
  if (!lowest)
    throw new Error(`${spec.repositoryURL} has no version of ${spec.chartName} in the range ${spec.chartVersion}`);
  return lowest;
}

/** Leaves out the fields that only say how the chart is installed. */
export const sourceDigestOf = ({
  values,
  storedValuesFiles,
  valuesFrom,
  overrides,
  options,
  patches,
  maxVersionStep,
  ...source
}: HelmChartSpec): string => digestOfJson(chartPayloadOf(source));
