// Which version each range of a revision has. A later revision keeps that version for as long as it has the same range.
import satisfies from 'semver/functions/satisfies.js';
import valid from 'semver/functions/valid.js';
import { isSameRelease } from '../../spec/release-name.ts';
import { type HelmChartSpec, releaseNameOf } from '../spec/chart.ts';
import type { ResolvedChart, ResolvedRelease } from '../spec/resolved.ts';

export const isRange = (chartVersion: string): boolean => valid(chartVersion) === null;

/** Returns the release's own chart, and those of its overrides. */
export const chartsOf = ({ chart, overrides }: ResolvedRelease): ResolvedChart[] => [
  chart,
  ...overrides.flatMap((override) => override.chart ?? []),
];

/** Returns the chart that `releases` have for the spec's `chartName` and `chartVersion`, if those were the same. */
export function resolvedChartOf(spec: HelmChartSpec, releases: readonly ResolvedRelease[]): ResolvedChart | undefined {
  const { chartName = '', chartVersion = '' } = spec;
  const charts = releases.filter((each) => isSameRelease(each, releaseNameOf(spec))).flatMap(chartsOf);
  return charts.find(({ name, version, archive, requested }) =>
    requested
      ? requested.chartName === chartName && requested.chartVersion === chartVersion
      : // A revision that does not say what was requested keeps any version that the range allows.
        archive && name === chartName.split('/').at(-1) && satisfies(version, chartVersion.replaceAll(',', ' ')),
  );
}
