import type { RevisionParts } from '../../../model/reporting/field-changes.ts';
import { unlessEmpty } from '../../../model/values/maps.ts';
import { releaseKey } from '../../spec/release-name.ts';
import { chartLabelOf, type ResolvedChart, type ResolvedRelease } from './resolved.ts';

/** A chart that no repository has served can be edited without getting a new version, so its digest is added. */
const describeChart = (chart: ResolvedChart): string =>
  chart.archive ? chartLabelOf(chart) : `${chartLabelOf(chart)} (${chart.content.replace('sha256:', '').slice(0, 7)})`;

/** Returns the releases as people compare them between revisions. */
export const partsOfReleases = (releases: readonly ResolvedRelease[]): RevisionParts =>
  Object.fromEntries(
    releases.map((release) => [
      `Release ${releaseKey(release)}`,
      {
        chart: describeChart(release.chart),
        values: unlessEmpty(release.values),
        valuesFiles: release.valuesFiles,
        valuesFrom: unlessEmpty(release.valuesFrom),
        overrides: unlessEmpty(
          release.overrides.map((each) => ({ ...each, chart: each.chart && describeChart(each.chart) })),
        ),
        patches: release.patches,
        options: unlessEmpty(release.options),
        kubeVersion: release.kubeVersion,
        maxVersionStep: release.steps?.limit,
      },
    ]),
  );
