import { hasStatus } from '../../../kube/client/client.ts';
import type { KubeSession } from '../../../kube/connections.ts';
import type { FleetMember } from '../../../model/resources/cluster.ts';
import { releaseKey } from '../../spec/release-name.ts';
import { pathBetween } from '../decide/version-path.ts';
import { chartFor } from '../render/desired.ts';
import type { ReleaseCheckpoint } from '../spec/checkpoint.ts';
import type { ResolvedRelease } from '../spec/resolved.ts';
import { releaseAtStep } from './available.ts';
import { InstalledCharts } from './installed.ts';

/** Returns a release at each step that the cluster has ahead of it, or has taken and may take again in a rollback. */
export async function releasesAtSteps(
  release: ResolvedRelease,
  { cluster, checkpoint }: { cluster: FleetMember; checkpoint?: ReleaseCheckpoint },
  session: KubeSession,
): Promise<ResolvedRelease[]> {
  if (!release.steps) return [];
  const { list, ...rules } = release.steps;
  // If the credential may not read records, the rule for records already reports that.
  const installed = await new InstalledCharts(release).installed(session).catch((error) => {
    if (!hasStatus(error, 403)) throw error;
  });
  const ahead =
    installed && pathBetween(installed.deployed, chartFor(release, cluster), { ...rules, steps: list }).steps;
  const written = checkpoint?.releases[releaseKey(release)]?.writes.map(({ chart }) => chart) ?? [];
  return list
    .filter((step) => ahead?.includes(step) || written.includes(step.chart.content))
    .map((step) => releaseAtStep(release, step, cluster));
}
