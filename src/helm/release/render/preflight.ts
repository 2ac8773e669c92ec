import { hasPlaceholders, substitute } from '../../../model/expressions/substitution.ts';
import { messageOf, Refused, Withheld } from '../../../model/reporting/errors.ts';
import type { Finding } from '../../../model/reporting/reason.ts';
import type { FleetMember } from '../../../model/resources/cluster.ts';
import { redactSecretTexts } from '../../../model/secrets/redact.ts';
import { HelmError } from '../../program/binary.ts';
import type { ReleaseServices } from '../services.ts';
import type { ResolvedRelease } from '../spec/resolved.ts';
import { desiredReleaseFor, overridesFor, patchesFor, plainValues, renderInputOf, sourcesFor } from './desired.ts';

/** Fills in the values for every cluster, and renders each chart once for each set of overrides that occurs. */
export async function preflightReleases(
  releases: readonly ResolvedRelease[],
  { clusters, field }: { clusters: readonly FleetMember[]; field: string },
  services: ReleaseServices,
): Promise<Finding[]> {
  const findings: Finding[] = [];
  for (const [index, release] of releases.entries()) {
    const rendered = new Set<string>();
    for (const cluster of clusters) {
      const variant = overridesFor(release, cluster)
        .map((override) => release.overrides.indexOf(override))
        .join();
      const message = await problemOf(
        rendered.has(variant) ? fillIn(cluster, release, services) : render(cluster, release, services),
        services,
      );
      rendered.add(variant);
      if (!message) continue;
      findings.push({
        severity: 'Blocker',
        code: 'RenderFailed',
        cluster: cluster.name,
        object: `${field}[${index}]`,
        message,
      });
      break;
    }
  }
  return findings;
}

/** Secrets are read only if they differ by cluster. Those that clusters share are read when the chart is rendered. */
async function fillIn(cluster: FleetMember, release: ResolvedRelease, { context }: ReleaseServices): Promise<void> {
  const sources = [release, ...release.overrides].flatMap(({ valuesFrom = [] }) => valuesFrom);
  if (hasPlaceholders(sources.map(({ secretRef }) => secretRef)))
    await desiredReleaseFor(release, cluster, context.secrets);
  plainValues(release, cluster);
  patchesFor(release, cluster);
  substitute(sourcesFor(release, cluster), cluster);
}

const problemOf = (check: Promise<void>, { signal }: ReleaseServices): Promise<string | undefined> =>
  check.then(
    () => undefined,
    (error) => {
      if (error instanceof Refused || signal.aborted) throw error;
      return messageOf(error);
    },
  );

async function render(
  cluster: FleetMember,
  release: ResolvedRelease,
  { context, helm, signal }: ReleaseServices,
): Promise<void> {
  const desired = await desiredReleaseFor(release, cluster, context.secrets);
  const { chart, secrets } = desired;
  const rendering = await renderInputOf(release, desired, context.content);
  try {
    await helm.template(rendering, signal);
  } catch (offline) {
    if (!(offline instanceof HelmError)) throw offline;
    // A sound chart can fail without a cluster, if it asks for a version, an API or an object. The cluster decides.
    try {
      await context.connections.probe(cluster, signal);
      const { client } = await context.connections.of(cluster);
      await helm.dryRun(rendering, client, signal);
    } catch (online) {
      if (online instanceof Withheld) throw online;
      const { message } = online instanceof HelmError ? online : offline;
      throw new Error(
        `${chart.name}-${chart.version} does not render for cluster ${cluster.name}: ${redactSecretTexts(message, secrets)}`,
      );
    }
  }
}
