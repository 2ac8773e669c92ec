import { digestOfJson } from '../../../model/values/digest.ts';
import { chartPayloadOf, type HelmChartSpec } from '../spec/chart.ts';
import type { EarlierReleases, RequestedChart, ResolvedChart } from '../spec/resolved.ts';
import { isRange, resolvedChartOf } from './ranges.ts';

export interface VersionChoice {
  /** The version to fetch, or a range that helm is to resolve. */
  readonly version: string;
  readonly requested: RequestedChart;
  /** An earlier revision has stored this very chart, so nothing needs to be fetched. */
  readonly stored?: ResolvedChart;
}

/** Returns which version a chart from a repository is to have. */
export async function chooseVersion(spec: HelmChartSpec, earlier: EarlierReleases | undefined): Promise<VersionChoice> {
  const { chartName = '', chartVersion = '' } = spec;
  const requested = { chartName, chartVersion, source: sourceDigestOf(spec) };
  const kept = earlier && isRange(chartVersion) ? resolvedChartOf(spec, earlier.kept) : undefined;
  if (!kept) return { version: chartVersion, requested };
  return { version: kept.version, requested, stored: kept.requested?.source === requested.source ? kept : undefined };
}

/** Leaves out the fields that only say how the chart is installed. */
const sourceDigestOf = ({ values, valuesFrom, overrides, options, ...source }: HelmChartSpec): string =>
  digestOfJson(chartPayloadOf(source));
