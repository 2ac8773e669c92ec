import prerelease from 'semver/functions/prerelease.js';
import { z } from 'zod';
import type { AddonSpec } from '../../changes/addon/spec/schema.ts';
import { followHoldOf } from '../../controller/revisions/follow.ts';
import type { ChangeView } from '../../engine/cache/change-view.ts';
import { type HelmChartSpec, releaseNameOf } from '../../helm/release/spec/chart.ts';
import { isRange } from '../../helm/release/spec/follow.ts';
import {
  type FollowContext,
  findDueVersions,
  stoppedChartsIn,
  untriedVersionsOf,
} from '../../helm/release/versions/follow.ts';
import { isNewer, resolvedChartOf } from '../../helm/release/versions/ranges.ts';
import { releaseKey } from '../../helm/spec/release-name.ts';
import { shortTime } from '../../model/reporting/wording.ts';
import type { Change } from '../../model/resources/change.ts';
import { toTimestamp } from '../../model/resources/resource.ts';

export const outdatedChart = z.object({
  addon: z.string(),
  release: z.string().describe('Its namespace and name.'),
  repositoryURL: z.string(),
  chartName: z.string(),
  chartVersion: z.string().describe('The version or range, as the chart or one of its overrides has it.'),
  current: z.string().describe('The version that the addon has for that.'),
  wanted: z.string().describe('The newest version that chartVersion allows.'),
  latest: z.string().describe('The newest version that is no prerelease, or `wanted` if that is newer.'),
  follow: z.string().optional().describe('What follow does next, if the chart has follow and `wanted` is newer.'),
});
export type OutdatedChart = z.infer<typeof outdatedChart>;

interface OutdatedContext extends FollowContext {
  readonly view: ChangeView;
  readonly change: Change<AddonSpec>;
}

/** Returns undefined if the repository has nothing newer, or if the spec has no revision yet. */
export async function outdatedChartOf(
  spec: HelmChartSpec,
  context: OutdatedContext,
): Promise<OutdatedChart | undefined> {
  const { change, earlier, repositories } = context;
  const { repositoryURL = '', chartName = '', chartVersion = '' } = spec;
  const current = resolvedChartOf(spec, earlier.kept)?.version;
  if (!current) return undefined;
  const newerOf = (one: string, other: string | undefined) => (other && isNewer(other, one) ? other : one);
  const wanted = newerOf(current, isRange(chartVersion) ? (await repositories.allowedBy(spec))[0] : undefined);
  const latest = newerOf(
    wanted,
    (await repositories.versionsOf(spec)).find((version) => !prerelease(version)),
  );
  if (latest === current) return undefined;
  const follow = spec.follow && wanted !== current ? await nextStepOfFollow(spec, wanted, context) : undefined;
  const release = releaseKey(releaseNameOf(spec));
  return {
    addon: change.metadata.name,
    release,
    repositoryURL,
    chartName,
    chartVersion,
    current,
    wanted,
    latest,
    follow,
  };
}

async function nextStepOfFollow(spec: HelmChartSpec, wanted: string, context: OutdatedContext): Promise<string> {
  const { due, waiting } = await untriedVersionsOf(spec, context);
  if (!due) {
    const [next] = waiting.toSorted((a, b) => a.until - b.until);
    return next
      ? `${next.version} reaches minAge at ${shortTime(toTimestamp(next.until))}`
      : `${wanted} is not tried again, since a revision with it or a newer one has stopped`;
  }
  const hold = followHoldOf(context.view);
  if (hold) return `${due} waits: ${hold}`;
  const charts = context.change.spec.helmCharts ?? [];
  const { updates } = await findDueVersions(charts, 'spec.helmCharts', context);
  const stopped = stoppedChartsIn(charts, updates, context.earlier);
  return stopped.length > 0
    ? `${due} waits: a new revision would try ${stopped.join(', ')} again, which has stopped`
    : `${due} is due at the controller's next poll`;
}
