import { z } from 'zod';
import type { AddonSpec } from '../../changes/addon/spec/schema.ts';
import type { ChangeView } from '../../engine/cache/change-view.ts';
import { withDisplayedState } from '../../engine/status/delivery-state.ts';
import type { ResolvedRelease } from '../../helm/release/spec/resolved.ts';
import { isNewer } from '../../helm/release/versions/ranges.ts';
import { releaseKey } from '../../helm/spec/release-name.ts';
import { selects } from '../../model/expressions/selector.ts';
import type { Change } from '../../model/resources/change.ts';

export const clustersBehind = z.object({
  addon: z.string(),
  release: z.string().describe('Its namespace and name.'),
  running: z.string().describe('The version of the chart, as it was last observed on these clusters.'),
  current: z.string().describe('The version that the addon has, apart from its overrides.'),
  reason: z
    .string()
    .describe('VersionPinned if an override holds the clusters there, and otherwise their reason or state.'),
  clusters: z.array(z.string()),
});
export type ClustersBehind = z.infer<typeof clustersBehind>;

/** Groups the clusters that run an older version of a chart than `releases` have, by that version and by why they do. */
export function clustersBehindIn(
  view: ChangeView,
  { change, releases, now }: { change: Change<AddonSpec>; releases: readonly ResolvedRelease[]; now: number },
): ClustersBehind[] {
  const groups = new Map<string, ClustersBehind>();
  const contexts = view.deliveryContexts([...view.deliveries.keys()].sort(), now);
  for (const context of contexts.filter(({ cluster }) => selects(change.spec.clusterSelector, cluster.member))) {
    const { member } = context.cluster;
    const { units = [], reason, state } = withDisplayedState(context);
    for (const release of releases) {
      const { name, version: current } = release.chart;
      const label = units.find((unit) => unit.name === releaseKey(release))?.version;
      const running = label?.startsWith(`${name}-`) && label.slice(name.length + 1);
      if (!running || !isNewer(current, running)) continue;
      const pinned = release.overrides.findLast(({ chart, selector }) => chart && selects(selector, member))?.chart;
      const why = pinned?.version === running ? 'VersionPinned' : (reason ?? state);
      const alike = { addon: change.metadata.name, release: releaseKey(release), running, current, reason: why };
      const group = groups.get(JSON.stringify(alike)) ?? { ...alike, clusters: [] };
      group.clusters.push(member.name);
      groups.set(JSON.stringify(alike), group);
    }
  }
  return [...groups.values()];
}
