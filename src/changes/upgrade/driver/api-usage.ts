import pLimit from 'p-limit';
import { parseManifest, type RenderedObject } from '../../../helm/manifest.ts';
import type { RenderedRelease } from '../../../helm/release/render/coming.ts';
import { chartLabelOf } from '../../../helm/release/spec/resolved.ts';
import { type ReleaseRecord, readRecord, recordSource } from '../../../helm/storage/records.ts';
import { ApiError, type KubeClient } from '../../../kube/client/client.ts';
import { type KubeObject, objectKey } from '../../../model/kubernetes/objects.ts';
import { messageOf } from '../../../model/reporting/errors.ts';
import type { Finding } from '../../../model/reporting/reason.ts';
import { listNames } from '../../../model/reporting/wording.ts';
import { excludesVersion } from '../../../model/values/kube-version-range.ts';
import { minorOf } from '../../../model/values/version.ts';
import { removedIn, requestedApisIn } from '../decide/preflight/removed-apis.ts';
import type { UpgradeComparisonRequest } from '../decide/types.ts';

export type OtherChanges = Pick<UpgradeComparisonRequest, 'orderedLimits'>;

interface VersionRange extends OtherChanges {
  readonly from: string;
  readonly to: string;
}

const isCrossed = (minor: number | undefined, { from, to }: VersionRange): boolean =>
  minor !== undefined && minor > minorOf(from) && minor <= minorOf(to);

async function requestFindings(client: KubeClient, range: VersionRange, signal: AbortSignal): Promise<Finding[]> {
  const metrics = await client.text('/metrics', { signal }).catch((error) => {
    if (error instanceof ApiError) return error;
    throw error;
  });
  if (metrics instanceof ApiError) {
    const message = `Sluice cannot tell whether removed APIs are in use, because the API server's /metrics cannot be read: ${metrics.message}`;
    return [{ severity: 'Warning', code: 'ApiUsageUnknown', message }];
  }
  return requestedApisIn(metrics)
    .filter((each) => isCrossed(each.removedIn, range))
    .map(({ resource, removedIn: minor }) => ({
      severity: 'Blocker',
      code: 'RemovedApiInUse',
      object: resource,
      message: `A client has used ${resource} since the API server started, and Kubernetes 1.${minor} removes that API. Find the client in the API server's audit log.`,
    }));
}

function objectsOf(release: string, manifest: string): RenderedObject[] {
  try {
    return parseManifest(manifest);
  } catch (error) {
    throw new Error(`release ${release}: ${messageOf(error)}`, { cause: error });
  }
}

export const releaseUpgradeFindings = (
  release: string,
  { chart, manifest = '' }: ReleaseRecord,
  range: VersionRange,
): Finding[] => findingsOfRelease({ release, chart: chart.metadata, objects: objectsOf(release, manifest) }, range);

function findingsOfRelease(
  { release, chart: metadata, objects }: RenderedRelease & { chart: { kubeVersion?: string } },
  range: VersionRange,
): Finding[] {
  const object = `release ${release}`;
  const removedObjects = objects.filter(({ apiVersion, kind }) => isCrossed(removedIn(apiVersion, kind), range));
  const kinds = [...new Set(removedObjects.map(({ apiVersion, kind }) => `${apiVersion} ${kind}`))];
  const { kubeVersion, name, version } = metadata;
  const isOrdered = range.orderedLimits?.some(
    (each) => each.release === release && each.chart === chartLabelOf(metadata) && each.range === kubeVersion,
  );
  const verdict = kubeVersion && !isOrdered ? excludesVersion(kubeVersion, range.to) : false;
  const removed = `Release ${release} has ${listNames(kinds, kinds.length)}, which Kubernetes ${range.to} does not serve, so helm could no longer upgrade the release. Upgrade its chart first.`;
  const unfit = `Release ${release} uses the chart ${name}-${version}, whose kubeVersion "${kubeVersion}" ${verdict ? 'excludes' : 'may exclude'} ${range.to}. Upgrade the chart first.`;
  return [
    ...(kinds.length > 0
      ? [{ severity: 'Blocker', code: 'RemovedApiInRelease', object, message: removed } as const]
      : []),
    ...(verdict === false
      ? []
      : [{ severity: verdict ? 'Blocker' : 'Warning', code: 'ChartIncompatible', object, message: unfit } as const]),
  ];
}

/**
 * Returns `findings` as they will be once other changes have upgraded these releases. The engine keeps to the
 * `kubeVersion` of their charts.
 */
export function withComingReleases(
  findings: readonly Finding[],
  coming: readonly RenderedRelease[],
  range: VersionRange,
): Finding[] {
  return [
    ...findings.filter(({ object }) => !coming.some(({ release }) => object === `release ${release}`)),
    ...coming.flatMap((each) => findingsOfRelease(each, range)),
  ];
}

/**
 * Returns what the cluster uses that its next version would not allow. Every Helm release counts, whoever installed it.
 */
export async function usageFindings(client: KubeClient, range: VersionRange, signal: AbortSignal): Promise<Finding[]> {
  const query = { labelSelector: 'owner=helm,status=deployed' };
  const { items } = await client.list<KubeObject>(recordSource.path, { query, metadataOnly: true, signal });
  const releases = await pLimit(8).map(items, async ({ metadata: { namespace = '', labels = {} } }) => {
    const release = { namespace, name: labels.name ?? '' };
    const record = await readRecord(client, release, { version: Number(labels.version) }, signal);
    return record ? releaseUpgradeFindings(objectKey(release), record, range) : [];
  });
  const crossesMinor = minorOf(range.to) > minorOf(range.from);
  return [...(crossesMinor ? await requestFindings(client, range, signal) : []), ...releases.flat()];
}
