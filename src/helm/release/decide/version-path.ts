// Works out which versions lie between the chart that a release has and the one that it is to get.

import coerce from 'semver/functions/coerce.js';
import { because, type Reason } from '../../../model/reporting/reason.ts';
import { type ReleaseName, releaseKey } from '../../spec/release-name.ts';
import type { ResolvedChart, VersionSteps } from '../spec/resolved.ts';
import { type MaxVersionStep, mostVersionSteps } from '../spec/version-steps.ts';

export type ChartVersion = Pick<ResolvedChart, 'name' | 'version'>;

/** All versions with one major and minor number. Under `Major` the minor is always 0, and stands for any. */
interface Series {
  readonly major: number;
  readonly minor: number;
}

/** A leading "v", a prerelease and build metadata make no difference. */
function seriesOf(version: string, limit: MaxVersionStep): Series {
  const { major = 0, minor = 0 } = coerce(version, { loose: true }) ?? {};
  return { major, minor: limit === 'Minor' ? minor : 0 };
}

const compare = (a: Series, b: Series): number => Math.sign(a.major - b.major || a.minor - b.minor);

const nameOf = ({ major, minor }: Series, limit: MaxVersionStep): string =>
  limit === 'Minor' ? `${major}.${minor}.x` : `${major}.x`;

/** Returns the name of a version's series, such as 1.16.x. */
export const seriesNameOf = (version: string, limit: MaxVersionStep): string => nameOf(seriesOf(version, limit), limit);

/** Returns 1 if `to` is in a later series than `from`, -1 if it is in an earlier one, and otherwise 0. */
export const directionOf = (from: string, to: string, limit: MaxVersionStep): number =>
  compare(seriesOf(to, limit), seriesOf(from, limit));

/** Returns `known` with the highest minor that each major has among `versions`. */
export function lastMinorsOf(
  versions: readonly string[],
  ...known: readonly VersionSteps['lastMinors'][]
): VersionSteps['lastMinors'] {
  const last: Record<string, number> = {};
  const listed = known.flatMap((each) => Object.entries(each).map(([major, minor]) => ({ major, minor })));
  for (const { major, minor } of [...listed, ...versions.map((each) => seriesOf(each, 'Minor'))])
    last[major] = Math.max(last[major] ?? 0, minor);
  return last;
}

export type StepRules = Pick<VersionSteps, 'limit' | 'lastMinors'>;

/**
 * Names the series that lie between two charts, in the order in which a release passes them. No number may be left out,
 * whether or not it is known to exist: a repository that lacks one may be a mirror of only some versions. The list ends
 * once it is longer than any path that a revision could store.
 */
export function seriesBetween(from: ChartVersion, to: ChartVersion, { limit, lastMinors }: StepRules): string[] {
  if (from.name !== to.name) return [];
  const [start, end] = [seriesOf(from.version, limit), seriesOf(to.version, limit)];
  const [low, high] = compare(start, end) < 0 ? [start, end] : [end, start];
  const after = ({ major, minor }: Series): Series =>
    limit === 'Minor' && (major === high.major || minor < (lastMinors[major] ?? 0))
      ? { major, minor: minor + 1 }
      : { major: major + 1, minor: 0 };
  const names: string[] = [];
  for (let each = after(low); compare(each, high) < 0 && names.length <= mostVersionSteps; each = after(each))
    names.push(nameOf(each, limit));
  return low === start ? names : names.reverse();
}

/** The steps that can be taken, of which the first in each series is used. */
export interface AvailableSteps<Step> extends StepRules {
  readonly steps: readonly Step[];
}

export interface VersionPath<Step> {
  /** The steps between the two charts, in order. */
  readonly steps: readonly Step[];
  /** The series between the two charts that have no step. */
  readonly missing: readonly string[];
}

export const stepIn = <Step extends { chart: ChartVersion }>(
  series: string,
  chartName: string,
  { steps, limit }: Omit<AvailableSteps<Step>, 'lastMinors'>,
): Step | undefined =>
  steps.find(({ chart }) => chart.name === chartName && seriesNameOf(chart.version, limit) === series);

export function pathBetween<Step extends { chart: ChartVersion }>(
  from: ChartVersion,
  to: ChartVersion,
  available: AvailableSteps<Step>,
): VersionPath<Step> {
  const series = seriesBetween(from, to, available);
  return {
    steps: series.flatMap((each) => stepIn(each, to.name, available) ?? []),
    missing: series.filter((each) => !stepIn(each, to.name, available)),
  };
}

/** Formats versions as `a, b and c`, in their order. */
export const listVersions = (versions: readonly string[]): string =>
  [versions.slice(0, -1).join(', '), versions.at(-1)].filter(Boolean).join(' and ');

export function missingStepReason(
  release: ReleaseName,
  { from, to }: { from: ChartVersion; to: ChartVersion },
  { steps, missing }: VersionPath<unknown>,
): Reason {
  const start = `Release ${releaseKey(release)} cannot go from ${from.version} to ${to.version} under maxVersionStep`;
  const cause =
    steps.length + missing.length > mostVersionSteps
      ? `that takes more than ${mostVersionSteps} steps. Pin the cluster to a nearer version with an override first.`
      : `the revision has no step at ${listVersions(missing)}. Deliver each such version first, or pin the cluster to it with an override. If the chart's repository has one that has not halted or been rolled back, any edit of helmCharts fetches it.`;
  return because(
    'VersionStepMissing',
    `${start}, because ${cause} To skip what is missing, add VersionStepMissing to acknowledge.`,
  );
}
