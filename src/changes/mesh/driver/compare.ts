import pLimit from 'p-limit';
import { releaseKey } from '../../../helm/spec/release-name.ts';
import { type KubeClient, unlessForbidden } from '../../../kube/client/client.ts';
import { messageOf } from '../../../model/reporting/errors.ts';
import type { Finding } from '../../../model/reporting/reason.ts';
import { changeId } from '../../../model/resources/change.ts';
import { fleetLabel } from '../../../model/resources/fleet.ts';
import { isA, type Stored } from '../../../model/resources/resource.ts';
import { splitBusinessDuration } from '../../../model/values/duration.ts';
import { groupBy } from '../../../model/values/maps.ts';
import type { Comparison } from '../../driver.ts';
import { judgeTogether } from '../../other-changes.ts';
import { checkFleetLimits, checkMesh, kindsToRead, type Scale, scaleOf } from '../decide/check/check.ts';
import { withComingObjects } from '../decide/check/coming-objects.ts';
import { checkOptionsOf } from '../decide/check/options.ts';
import { releaseReferences } from '../decide/istio/releases.ts';
import { noMeshReason, wrongReleaseReason } from '../decide/preconditions.ts';
import { previewMigration } from '../decide/preview.ts';
import { meshReleaseComparisonOf } from '../decide/release-request.ts';
import { orders, writtenOrder } from '../spec/order.ts';
import { type MeshMigrationSpec, meshDefaults, meshMigrationType } from '../spec/schema.ts';
import type { MeshComparisonRequest, MeshContent, MeshServices } from '../spec/types.ts';
import { readMesh } from './listing.ts';
import { readInstalledReleases } from './releases.ts';

interface ClusterPreview {
  readonly request: MeshComparisonRequest;
  readonly summary?: string;
  readonly diff?: string;
  readonly findings: readonly Finding[];
  readonly scale?: Scale;
}

/** Each comparison holds a whole cluster in memory. */
const maxClustersAtOnce = 4;

export async function compareMigration(
  cases: readonly MeshComparisonRequest[],
  services: MeshServices,
): Promise<Comparison> {
  const { sealed } = services.context;
  const open = cases
    .filter(({ finished, wanted, checkpoint }) => !finished && (wanted || checkpoint?.route))
    .map((each) => (sealed ? withStoredRules(each, sealed.stored) : each));
  const previews = await pLimit(maxClustersAtOnce).map(open, (each) => previewCluster(each, services));
  const proceeding = previews.filter(({ request, summary }) => summary && !request.withheld);
  const charts = await services.reconciler.compare(
    proceeding.map(({ request }) => meshReleaseComparisonOf(request)),
    services.signal,
  );
  const moves = [...groupBy(proceeding, ({ summary }) => summary ?? '')].flatMap(([summary, alike]) =>
    summary
      ? {
          summary,
          diff: alike[0].diff,
          irreversible: alike[0].request.wanted ? ['finalizing the migration'] : undefined,
          clusters: alike.map(({ request }) => request.cluster.name),
          creates: false,
        }
      : [],
  );
  const fleets = [...groupBy(previews, ({ request }) => request.cluster.labels[fleetLabel] ?? '')];
  return {
    differences: [...charts.differences, ...moves],
    findings: [
      ...(proceeding[0]?.request.wanted ? shortSoakFindings(proceeding[0].request.spec) : []),
      ...charts.findings,
      ...fleets.flatMap(([fleet, members]) => findingsOfFleet(fleet, members)),
    ],
  };
}

/** A rule can show any field of any object, so a viewer's plan uses the stored migration's rules and not its own. */
function withStoredRules(request: MeshComparisonRequest, stored: readonly Stored[]): MeshComparisonRequest {
  const own = stored.flatMap((each) =>
    isA(meshMigrationType, each) && changeId('mesh', each) === request.change ? each : [],
  );
  return { ...request, spec: { ...request.spec, rules: own[0]?.spec.rules } };
}

/** In a fleet that is not to start, a Blocker blocks nothing yet, and is shown as a Warning. */
function findingsOfFleet(fleet: string, members: readonly ClusterPreview[]): Finding[] {
  const { spec, wanted, withheld } = members[0]?.request ?? {};
  const scales = members.flatMap(({ scale }) => scale ?? []);
  const together = spec && wanted ? checkFleetLimits(scales, checkOptionsOf(spec, wanted)) : [];
  const all: Finding[] = [
    ...members.flatMap(({ request, findings }) => findings.map((each) => ({ ...each, cluster: request.cluster.name }))),
    ...together.map((each) => ({ ...each, object: `fleet ${fleet}` })),
  ];
  return all.map((each) => (withheld && each.severity === 'Blocker' ? { ...each, severity: 'Warning' } : each));
}

function shortSoakFindings({ finalizeAfter = meshDefaults.finalizeAfter }: MeshMigrationSpec): Finding[] {
  const { businessDays, ms } = splitBusinessDuration(finalizeAfter);
  // Of any seven days, five are business days.
  if (businessDays + Math.floor(((ms / 86_400_000) * 5) / 7) >= 6) return [];
  const message = `finalizeAfter is ${finalizeAfter}. With less than 6 business days, rollback stops being possible before the new control plane has seen a whole week's traffic.`;
  return [{ severity: 'Warning', code: 'ShortSoak', message }];
}

function unknownOrderFindings({ cluster }: MeshComparisonRequest): Finding[] {
  const written = writtenOrder(cluster.labels);
  if (written === undefined || orders.some((order) => order === written)) return [];
  const message = `The migration order of this cluster or its fleet is "${written}", which is unknown and counts as default. Use one of: ${orders.join(', ')}.`;
  return [{ severity: 'Warning', code: 'UnknownOrder', message }];
}

/** A credential that may not read the releases yet still gets the rest of its plan, which asks for that permission. */
async function releaseFindings(client: KubeClient, content: MeshContent, signal: AbortSignal): Promise<Finding[]> {
  const installed = (await unlessForbidden(readInstalledReleases(client, signal))) ?? [];
  const own = [...content.releases, ...(content.oldRelease ? [content.oldRelease] : [])].map(releaseKey);
  return releaseReferences(installed, content, own).map(({ object, remedy }) => ({
    severity: 'Warning',
    code: 'ReleaseNamesRevision',
    object,
    message: `Finalizing will wait while this release names Istio revision ${content.from}. Once the workloads have moved: ${remedy}.`,
  }));
}

async function previewCluster(
  request: MeshComparisonRequest,
  { context: { connections, offline }, signal }: MeshServices,
): Promise<ClusterPreview> {
  const { spec, wanted, cluster, checkpoint } = request;
  if (!wanted)
    return { request, findings: [], summary: `Move the proxies back to Istio revision ${checkpoint?.route?.from}` };
  const offlinePreview = {
    request,
    findings: unknownOrderFindings(request),
    summary: `Move the proxies from Istio revision ${wanted.from} to ${wanted.to}`,
  };
  if (offline) return offlinePreview;
  try {
    const checkOptions = checkOptionsOf(spec, wanted);
    const { client } = await connections.of(cluster);
    const mesh = await readMesh(client, kindsToRead(checkOptions), signal);
    const none = noMeshReason(mesh, checkpoint);
    if (none) return { request, findings: [{ severity: 'Info', code: none.reason, message: none.message }] };
    const wrongRelease = wrongReleaseReason(mesh, wanted);
    const checked = await judgeTogether(request.plan, (others) =>
      checkMesh(
        withComingObjects(
          mesh,
          others.flatMap(({ objects }) => objects),
        ),
        checkOptions,
      ),
    );
    const findings: Finding[] = [...offlinePreview.findings, ...checked];
    if (wrongRelease) findings.push({ severity: 'Blocker', code: wrongRelease.reason, message: wrongRelease.message });
    findings.push(...(await releaseFindings(client, wanted, signal)));
    const { soaksMs, ...preview } = previewMigration(mesh, spec, wanted);
    request.plan?.soakFor(soaksMs);
    return { request, findings, ...preview, scale: scaleOf(mesh) };
  } catch (error) {
    signal.throwIfAborted();
    return {
      ...offlinePreview,
      findings: [...offlinePreview.findings, { severity: 'Warning', code: 'NotCompared', message: messageOf(error) }],
    };
  }
}
