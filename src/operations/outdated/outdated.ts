import { z } from 'zod';
import { addonKind } from '../../changes/addon/kind.ts';
import { addonType } from '../../changes/addon/spec/schema.ts';
import type { AddonContent } from '../../changes/addon/spec/types.ts';
import type { EarlierRevisions } from '../../changes/driver.ts';
import { earlierReleasesOf } from '../../changes/earlier-releases.ts';
import { earlierRevisionsOf } from '../../controller/revisions/earlier.ts';
import type { ChangeView } from '../../engine/cache/change-view.ts';
import { ReleaseReconciler } from '../../helm/release/reconciler.ts';
import { requestsOf } from '../../helm/release/versions/ranges.ts';
import type { ChartRepositories } from '../../helm/release/versions/repositories.ts';
import { messageOf } from '../../model/reporting/errors.ts';
import { finding } from '../../model/reporting/reason.ts';
import { isA } from '../../model/resources/resource.ts';
import { openDriverContext } from '../runtime/drivers.ts';
import { type Runtime, readCache, viewOf } from '../runtime/runtime.ts';
import { clustersBehind, clustersBehindIn } from './clusters-behind.ts';
import { outdatedChart, outdatedChartOf } from './outdated-charts.ts';

export const outdatedRequest = z.strictObject({
  addon: z.string().optional().describe('Only this addon, such as policy or addon/policy.'),
});

export const outdatedReport = z.object({
  charts: z.array(outdatedChart).describe('The charts whose repositories have a newer version.'),
  behind: z.array(clustersBehind).describe('The clusters that run an older chart than their addon has.'),
  findings: z.array(finding).describe('One for each chart whose versions could not be read.'),
});
export type OutdatedReport = z.infer<typeof outdatedReport>;

/** Compares the addons with their repositories, and the clusters with their addons. It contacts no cluster. */
export async function outdated(runtime: Runtime, { addon }: z.infer<typeof outdatedRequest>): Promise<OutdatedReport> {
  const cache = await readCache(runtime);
  const views =
    addon === undefined
      ? cache.views().toSorted((a, b) => a.id.localeCompare(b.id))
      : [viewOf(runtime, cache, `${addonKind.prefix}/${addon.replace(`${addonKind.prefix}/`, '')}`)];
  const context = openDriverContext(runtime);
  try {
    const repositories = new ReleaseReconciler(context).repositories(runtime.signal);
    const reports = await Promise.all(views.map((view) => reportOn(view, repositories, runtime)));
    return {
      charts: reports.flatMap(({ charts }) => charts),
      behind: reports.flatMap(({ behind }) => behind),
      findings: reports.flatMap(({ findings }) => findings),
    };
  } finally {
    await context.connections.close();
  }
}

async function reportOn(view: ChangeView, repositories: ChartRepositories, runtime: Runtime): Promise<OutdatedReport> {
  const report: OutdatedReport = { charts: [], behind: [], findings: [] };
  const { change } = view;
  if (!change || !isA(addonType, change) || change.metadata.deletionTimestamp) return report;
  const revisions = await earlierRevisionsOf(view.rollouts.values(), runtime.store.content);
  if (!revisions) return report;
  const earlier = earlierReleasesOf(revisions as EarlierRevisions<AddonContent>);
  const now = runtime.clock.now();
  const context = { view, change, earlier, repositories, now, firstSeen: change.status?.firstSeen ?? {} };
  for (const spec of (change.spec.helmCharts ?? []).flatMap(requestsOf)) {
    try {
      const chart = await outdatedChartOf(spec, context);
      if (chart) report.charts.push(chart);
    } catch (error) {
      runtime.signal.throwIfAborted();
      report.findings.push({
        severity: 'Warning',
        code: 'VersionsNotRead',
        object: view.id,
        message: messageOf(error),
      });
    }
  }
  return { ...report, behind: clustersBehindIn(view, { change, releases: earlier.kept, now }) };
}
