// Which version each range of a revision has. A later revision keeps that version for as long as it has the same range.
import coerce from 'semver/functions/coerce.js';
import parse from 'semver/functions/parse.js';
import satisfies from 'semver/functions/satisfies.js';
import { isSameRelease, releaseKey } from '../../spec/release-name.ts';
import { type HelmChartSpec, releaseNameOf } from '../spec/chart.ts';
import type { EarlierReleases, ResolvedChart, ResolvedRelease } from '../spec/resolved.ts';

/** helm also accepts versions that are not quite SemVer, such as 1.2. */
const semVerOf = (version: string) => parse(version, { loose: true }) ?? coerce(version);

export const isNewer = (version: string, than: string): boolean =>
  semVerOf(version)?.compare(semVerOf(than) ?? '0.0.0') === 1;

/** Returns a chart from a repository once for each `chartVersion` that it or its overrides name. */
export function requestsOf(spec: HelmChartSpec): HelmChartSpec[] {
  const written = [spec, ...(spec.overrides ?? [])].flatMap(({ chartVersion }) => chartVersion ?? []);
  return [...new Set(written)].map((chartVersion) => ({ ...spec, chartVersion }));
}

/** Identifies a range among those of one change. */
export const rangeKeyOf = (spec: HelmChartSpec): string => `${releaseKey(releaseNameOf(spec))} ${spec.chartVersion}`;

/** Returns the release's own chart, and those of its overrides. */
export const chartsOf = ({ chart, overrides }: ResolvedRelease): ResolvedChart[] => [
  chart,
  ...overrides.flatMap((override) => override.chart ?? []),
];

const chartsOfRelease = (spec: HelmChartSpec, releases: readonly ResolvedRelease[]): ResolvedChart[] =>
  releases.filter((each) => isSameRelease(each, releaseNameOf(spec))).flatMap(chartsOf);

const hasNameOf = ({ chartName = '' }: HelmChartSpec, { name }: ResolvedChart): boolean =>
  name === chartName.split('/').at(-1);

/** Returns the versions of the spec's chart that its release has in `releases`, under any range. */
export const versionsOfRelease = (spec: HelmChartSpec, releases: readonly ResolvedRelease[]): string[] =>
  chartsOfRelease(spec, releases).flatMap((chart) => (hasNameOf(spec, chart) ? chart.version : []));

/** Returns the chart that `releases` have for the spec's `chartName` and `chartVersion`, if those were the same. */
export function resolvedChartOf(spec: HelmChartSpec, releases: readonly ResolvedRelease[]): ResolvedChart | undefined {
  const { chartName, chartVersion = '' } = spec;
  return chartsOfRelease(spec, releases).find((chart) => {
    const { requested, archive, version } = chart;
    if (requested) return requested.chartName === chartName && requested.chartVersion === chartVersion;
    // A revision that does not say what was requested keeps any version that the range allows.
    return archive && hasNameOf(spec, chart) && satisfies(version, chartVersion.replaceAll(',', ' '));
  });
}

/** Returns the highest version that any revision has had for this range, whatever became of that revision. */
export function highestTriedOf(spec: HelmChartSpec, { newest }: EarlierReleases): string | undefined {
  const chart = resolvedChartOf(spec, newest);
  return chart?.requested?.highestTried ?? chart?.version;
}
