import { readCatalog } from '../../../kube/discovery/catalog.ts';
import { serverVersion } from '../../../kube/discovery/server-version.ts';
import { hasPlaceholders, substitute } from '../../../model/expressions/substitution.ts';
import { messageOf, Refused, Withheld } from '../../../model/reporting/errors.ts';
import type { Finding } from '../../../model/reporting/reason.ts';
import { listNames } from '../../../model/reporting/wording.ts';
import type { FleetMember } from '../../../model/resources/cluster.ts';
import { redactSecretTexts } from '../../../model/secrets/redact.ts';
import { HelmError } from '../../program/binary.ts';
import { capabilityFlags } from '../../program/client.ts';
import { isSameRelease } from '../../spec/release-name.ts';
import type { ReleaseServices } from '../services.ts';
import type { ResolvedRelease } from '../spec/resolved.ts';
import { desiredReleaseFor, overridesFor, patchesFor, plainValues, renderInputOf, sourcesFor } from './desired.ts';
import { awaitedVersion } from './kube-version.ts';
import { hasEditedOwnFile, unusedFilesOf } from './own-files.ts';

export interface PreflightScope {
  readonly clusters: readonly FleetMember[];
  /** The path of the list of charts in the change. */
  readonly field: string;
  /** For a new revision: every cluster that it selects, and the releases of the revision before. */
  readonly asNew?: { readonly selected: readonly FleetMember[]; readonly before?: readonly ResolvedRelease[] };
}

/** Of the clusters whose own values files were edited, this many are rendered. */
const mostEditedClusters = 20;

export async function preflightReleases(
  releases: readonly ResolvedRelease[],
  scope: PreflightScope,
  services: ReleaseServices,
): Promise<Finding[]> {
  const findings: Finding[] = [];
  for (const [index, release] of releases.entries()) {
    const object = `${scope.field}[${index}]`;
    const failure = await firstFailureOf(release, scope, services);
    if (failure) findings.push({ severity: 'Blocker', code: 'RenderFailed', object, ...failure });
    const unused = failure || !scope.asNew ? [] : unusedFilesOf(release, scope.asNew.selected);
    const message = `No cluster that gets this chart reads ${listNames(unused, unused.length)}. Check the name, unless the cluster is yet to be added.`;
    if (unused.length > 0) findings.push({ severity: 'Warning', code: 'ValuesFileUnused', object, message });
  }
  return findings;
}

/**
 * Fills in the values for every cluster. Renders the chart once for each set of overrides that occurs, and for the
 * clusters whose own values files are new or edited.
 */
async function firstFailureOf(
  release: ResolvedRelease,
  { clusters, asNew }: PreflightScope,
  services: ReleaseServices,
): Promise<{ cluster: string; message: string } | undefined> {
  const earlier = asNew?.before?.find((each) => isSameRelease(each, release));
  const rendered = new Set<string>();
  let edited = 0;
  const check = async (cluster: FleetMember): Promise<void> => {
    const variant = overridesFor(release, cluster)
      .map((override) => release.overrides.indexOf(override))
      .join();
    const isEdited = earlier && hasEditedOwnFile(release, earlier, cluster) && edited++ < mostEditedClusters;
    await (rendered.has(variant) && !isEdited ? fillIn : render)(cluster, release, services);
    rendered.add(variant);
  };
  for (const cluster of clusters) {
    const message = await problemOf(check(cluster), services);
    if (message) return { cluster: cluster.name, message };
  }
  return undefined;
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
      // A chart for a later Kubernetes is given to the cluster only after its upgrade, so it is rendered for that version.
      const version = awaitedVersion(rendering.chart, await serverVersion(client, signal));
      if (version)
        await helm.template(rendering, signal, capabilityFlags({ ...(await readCatalog(client, signal)), version }));
      else await helm.dryRun(rendering, client, signal);
    } catch (online) {
      if (online instanceof Withheld) throw online;
      const { message } = online instanceof HelmError ? online : offline;
      throw new Error(
        `${chart.name}-${chart.version} does not render for cluster ${cluster.name}: ${redactSecretTexts(message, secrets)}`,
      );
    }
  }
}
