import pLimit from 'p-limit';
import type { DriverContext } from '../../changes/driver.ts';
import { parseManifest } from '../../helm/manifest.ts';
import { secretTextsIn } from '../../helm/objects/spec/declared.ts';
import { HelmBinary } from '../../helm/program/binary.ts';
import { type ReleaseName, releaseKey } from '../../helm/spec/release-name.ts';
import { listReleases, type ReleaseRecord, readRecord } from '../../helm/storage/records.ts';
import { messageOf, Refused } from '../../model/reporting/errors.ts';
import type { Finding } from '../../model/reporting/reason.ts';
import type { FleetMember } from '../../model/resources/cluster.ts';
import type { Mapping } from '../../model/values/merge.ts';
import { detectSecrets } from '../output/detect-secrets.ts';
import { splitSecretValues } from '../output/values.ts';
import type { ChartOrigin, InstalledRelease } from './addons.ts';
import { ChartOrigins } from './origins.ts';

export interface ReleaseQuery {
  readonly clusters: readonly FleetMember[];
  readonly repositories: readonly string[];
  isWanted(release: { name: string; namespace: string }, cluster: FleetMember): boolean;
}

interface FoundRelease extends Omit<InstalledRelease, 'origin' | 'plain' | 'secret'> {
  readonly served?: ChartOrigin;
  readonly stored: ChartOrigin;
  readonly values: Mapping;
  /** The data of the Secrets that the release and its hooks have rendered. */
  readonly inSecrets: readonly string[];
}

/**
 * Reads the releases of the clusters. Throws Refused if a cluster cannot be read, since selectors would then be
 * guesses.
 */
export async function findReleases(
  { clusters, repositories, isWanted }: ReleaseQuery,
  { connections, scratch, env }: Pick<DriverContext, 'connections' | 'scratch' | 'env'>,
  signal: AbortSignal,
): Promise<{ installed: InstalledRelease[]; content: ReadonlyMap<string, Buffer>; findings: Finding[] }> {
  const origins = new ChartOrigins(new HelmBinary(scratch, env), repositories, signal);
  const read = async (cluster: FleetMember): Promise<(FoundRelease | Finding)[]> => {
    const { client } = await connections.of(cluster);
    const releases = (await listReleases(client, signal)).filter((each) => isWanted(each, cluster));
    return pLimit(4).map(releases, async (release) => {
      const record = release.status === 'deployed' ? await readRecord(client, release, release, signal) : undefined;
      return record
        ? inspectRelease(cluster, release, record, origins)
        : leftOut(cluster, release, `the Helm release is ${release.status}. Roll it back or upgrade it first.`);
    });
  };
  const results = await pLimit(16).map(clusters, (cluster) =>
    read(cluster).catch((error) => {
      signal.throwIfAborted();
      throw new Refused(
        `cannot read the Helm releases of ${cluster.name}: ${messageOf(error)}; to leave that cluster out, use --selector`,
      );
    }),
  );
  const found = results.flat().filter((each) => 'stored' in each);
  const findings = results.flat().filter((each) => 'severity' in each);
  const detected = await detectSecrets(found.map(({ values }) => values));
  const installed = withOrigins(found).map(({ values, inSecrets, ...release }) => ({
    ...release,
    ...splitSecretValues(values, { inSecrets, detected }),
  }));
  return { installed, content: origins.content, findings };
}

const leftOut = ({ name }: FleetMember, release: ReleaseName, cause: string): Finding => ({
  severity: 'Blocker',
  code: 'NotImported',
  cluster: name,
  object: `Release ${releaseKey(release)}`,
  message: `Not imported, because ${cause}`.trim(),
});

async function inspectRelease(
  cluster: FleetMember,
  { name, namespace }: ReleaseName,
  record: ReleaseRecord,
  origins: ChartOrigins,
): Promise<FoundRelease | Finding> {
  const chartName = record.chart.metadata.name;
  const { served, stored, misses } = await origins.of(record);
  if (!stored) {
    const cause = `Helm's release Secret does not include the dependencies of ${chartName}. Name the chart's repository with --repository. ${misses.join('; ')}`;
    return leftOut(cluster, { name, namespace }, cause);
  }
  const manifests = [record, ...(record.hooks ?? [])].map(({ manifest }) => manifest ?? '');
  const inSecrets = manifests.flatMap((text) => parseManifest(text)).flatMap((each) => secretTextsIn({ ...each }));
  return { cluster, name, namespace, chartName, served, stored, values: record.config ?? {}, inSecrets };
}

/**
 * An addon has one repository. If no single repository serves all versions of a chart, they all become stored content.
 */
function withOrigins(found: readonly FoundRelease[]): (FoundRelease & { origin: ChartOrigin })[] {
  const repositories = new Map<string, string | undefined>();
  const keyOf = (each: FoundRelease): string => `${releaseKey(each)} ${each.chartName}`;
  for (const each of found) {
    const url = each.served?.repositoryURL;
    repositories.set(
      keyOf(each),
      !repositories.has(keyOf(each)) || repositories.get(keyOf(each)) === url ? url : undefined,
    );
  }
  return found.map((each) => ({ ...each, origin: (repositories.get(keyOf(each)) && each.served) || each.stored }));
}
