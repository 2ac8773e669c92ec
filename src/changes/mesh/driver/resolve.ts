import { chartMetadata } from '../../../helm/chart.ts';
import { InvalidInput } from '../../../model/reporting/errors.ts';
import type { Finding } from '../../../model/reporting/reason.ts';
import type { Member } from '../../../model/resources/cluster.ts';
import { decodeBundle } from '../../../system/bundle.ts';
import type { Resolved } from '../../driver.ts';
import { isIstiod, istiodChartFindings } from '../decide/check/charts.ts';
import { asAddon } from '../decide/release-request.ts';
import type { MeshMigrationSpec } from '../spec/schema.ts';
import type { MeshContent, MeshServices } from '../spec/types.ts';

const underTo = (field: string | undefined) => field?.replace(/^spec\.helmCharts/, 'spec.to.helmCharts');

export async function resolveMigration(
  spec: MeshMigrationSpec,
  { context, addon, signal }: MeshServices,
): Promise<Resolved<MeshContent>> {
  const { from, to } = spec;
  const { content, summary } = await addon.resolve(asAddon(spec), signal).catch((error) => {
    if (!(error instanceof InvalidInput)) throw error;
    throw new InvalidInput(error.problems.map((each) => ({ ...each, field: underTo(each.field) })));
  });
  const chart = content.releases.find(isIstiod)?.chart;
  const version = chart && chartMetadata(decodeBundle(await context.content.get(chart.content))).appVersion;
  return {
    content: { ...content, from: from.revision, to: to.revision, oldRelease: from.release, version },
    summary: [`${from.revision} to ${to.revision}`, summary].filter(Boolean).join(', '),
  };
}

/** An incompatible cluster stops only its own fleet, so `compare` reports it and vetting holds the fleet. */
export async function preflightMigration(
  content: MeshContent,
  clusters: readonly Member[],
  { addon, signal }: MeshServices,
): Promise<Finding[]> {
  const findings = await addon.preflight({ releases: content.releases }, clusters, signal);
  return [...istiodChartFindings(content), ...findings.map((each) => ({ ...each, object: underTo(each.object) }))];
}
