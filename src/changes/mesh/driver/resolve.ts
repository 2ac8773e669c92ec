import { chartMetadata } from '../../../helm/chart.ts';
import { chartLabelOf } from '../../../helm/release/spec/resolved.ts';
import type { Finding } from '../../../model/reporting/reason.ts';
import type { FleetMember } from '../../../model/resources/cluster.ts';
import { decodeFileSet } from '../../../system/files/file-set.ts';
import type { EarlierRevisions, Resolved } from '../../driver.ts';
import { earlierReleasesOf } from '../../earlier-releases.ts';
import { isIstiod, istiodChartFindings } from '../decide/check/charts.ts';
import type { MeshMigrationSpec } from '../spec/schema.ts';
import type { MeshContent, MeshServices } from '../spec/types.ts';

export const chartsField = 'spec.to.helmCharts';

export async function resolveMigration(
  { from, to }: MeshMigrationSpec,
  { context, reconciler, signal }: MeshServices,
  earlier?: EarlierRevisions<MeshContent>,
): Promise<Resolved<MeshContent>> {
  const releases = await reconciler.resolve(
    to.helmCharts ?? [],
    chartsField,
    signal,
    earlier && earlierReleasesOf(earlier),
  );
  const istiod = releases.find(isIstiod)?.chart;
  const version = istiod && chartMetadata(decodeFileSet(await context.content.get(istiod.content))).appVersion;
  return {
    content: { releases, from: from.revision, to: to.revision, oldRelease: from.release, version },
    summary: [`${from.revision} to ${to.revision}`, ...releases.map(({ chart }) => chartLabelOf(chart))].join(', '),
  };
}

/** Checks only the charts. An incompatible cluster stops only its own fleet, so `compare` and the precheck report that. */
export async function preflightMigration(
  content: MeshContent,
  clusters: readonly FleetMember[],
  { reconciler, signal }: MeshServices,
): Promise<Finding[]> {
  const findings = await reconciler.preflight(content.releases, { clusters, field: chartsField }, signal);
  return [...istiodChartFindings(content), ...findings];
}
