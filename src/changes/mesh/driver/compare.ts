import pLimit from 'p-limit';
import { messageOf } from '../../../model/reporting/errors.ts';
import type { Finding } from '../../../model/reporting/reason.ts';
import { changeId } from '../../../model/resources/change.ts';
import { fleetLabel } from '../../../model/resources/fleet.ts';
import { isA, type Stored } from '../../../model/resources/resource.ts';
import { splitBusinessDuration } from '../../../model/values/duration.ts';
import { groupBy } from '../../../nodes/scheduling/snapshot/collections.ts';
import type { Comparison } from '../../driver.ts';
import { checkFleet, checkMesh, kindsToRead, type Scale, scaleOf } from '../decide/check/check.ts';
import { checkOptionsOf } from '../decide/check/options.ts';
import { noMeshReason, wrongReleaseReason } from '../decide/preconditions.ts';
import { previewMigration } from '../decide/preview.ts';
import { meshReleaseComparisonOf } from '../decide/release-request.ts';
import { orders, writtenOrder } from '../spec/order.ts';
import { type MeshMigrationSpec, meshDefaults, meshMigrationType } from '../spec/schema.ts';
import type { MeshComparisonRequest, MeshServices } from '../spec/types.ts';
import { readMesh } from './listing.ts';

interface ClusterPreview {
  readonly subject: MeshComparisonRequest;
  readonly summary?: string;
  readonly diff?: string;
  readonly findings: readonly Finding[];
  readonly scale?: Scale;
}

/** Each holds a whole cluster in memory. */
const mostClustersAtOnce = 4;

export async function compareMigration(
  cases: readonly MeshComparisonRequest[],
  services: MeshServices,
): Promise<Comparison> {
  const { sealed } = services.context;
  const open = cases
    .filter(({ finished, wanted, checkpoint }) => !finished && (wanted || checkpoint?.route))
    .map((each) => (sealed ? withStoredRules(each, sealed.stored) : each));
  const previews = await pLimit(mostClustersAtOnce).map(open, (each) => previewCluster(each, services));
  const going = previews.filter(({ subject, summary }) => summary && !subject.withheld);
  const charts = await services.reconciler.compare(
    going.map(({ subject }) => meshReleaseComparisonOf(subject)),
    services.signal,
  );
  const moves = [...groupBy(going, ({ summary }) => summary ?? '')].flatMap(([summary, alike]) =>
    summary
      ? { summary, diff: alike[0]?.diff, clusters: alike.map(({ subject }) => subject.cluster.name), creates: false }
      : [],
  );
  const fleets = [...groupBy(previews, ({ subject }) => subject.cluster.labels[fleetLabel] ?? '')];
  return {
    differences: [...charts.differences, ...moves],
    findings: [
      ...(going[0]?.subject.wanted ? shortSoakFindings(going[0].subject.spec) : []),
      ...charts.findings,
      ...fleets.flatMap(([fleet, members]) => findingsOfFleet(fleet, members)),
    ],
  };
}

/** A rule can have any field of any object shown, which is not for someone who may only read to choose. */
function withStoredRules(subject: MeshComparisonRequest, stored: readonly Stored[]): MeshComparisonRequest {
  const own = stored.flatMap((each) =>
    isA(meshMigrationType, each) && changeId('mesh', each) === subject.change ? each : [],
  );
  return { ...subject, spec: { ...subject.spec, rules: own[0]?.spec.rules } };
}

/** What blocks a fleet that is not to start blocks nothing yet. */
function findingsOfFleet(fleet: string, members: readonly ClusterPreview[]): Finding[] {
  const { spec, wanted, withheld } = members[0]?.subject ?? {};
  const scales = members.flatMap(({ scale }) => scale ?? []);
  const together = spec && wanted ? checkFleet(scales, checkOptionsOf(spec, wanted)) : [];
  const all: Finding[] = [
    ...members.flatMap(({ subject, findings }) => findings.map((each) => ({ ...each, cluster: subject.cluster.name }))),
    ...together.map((each) => ({ ...each, object: `fleet ${fleet}` })),
  ];
  return all.map((each) => (withheld && each.severity === 'Blocker' ? { ...each, severity: 'Warning' } : each));
}

function shortSoakFindings({ finalizeAfter = meshDefaults.finalizeAfter }: MeshMigrationSpec): Finding[] {
  const { businessDays, ms } = splitBusinessDuration(finalizeAfter);
  // Of any seven days, five are business days.
  if (businessDays + Math.floor(((ms / 86_400_000) * 5) / 7) >= 6) return [];
  const message = `finalizeAfter is ${finalizeAfter}. With less than 6 business days, the way back closes before a whole week's traffic has been seen.`;
  return [{ severity: 'Warning', code: 'ShortSoak', message }];
}

function unknownOrderFindings({ cluster }: MeshComparisonRequest): Finding[] {
  const written = writtenOrder(cluster.labels);
  if (written === undefined || orders.some((order) => order === written)) return [];
  const message = `Its order, or its fleet's, is "${written}", which counts as default. The orders are ${orders.join(', ')}.`;
  return [{ severity: 'Warning', code: 'UnknownOrder', message }];
}

async function previewCluster(
  subject: MeshComparisonRequest,
  { context: { connections, offline }, signal }: MeshServices,
): Promise<ClusterPreview> {
  const { spec, wanted, cluster, checkpoint } = subject;
  if (!wanted)
    return { subject, findings: [], summary: `Move its proxies back to revision ${checkpoint?.route?.from}` };
  const unseen = {
    subject,
    findings: unknownOrderFindings(subject),
    summary: `Move its proxies from revision ${wanted.from} to ${wanted.to}`,
  };
  if (offline) return unseen;
  try {
    const checkOptions = checkOptionsOf(spec, wanted);
    const mesh = await readMesh((await connections.of(cluster)).client, kindsToRead(checkOptions), signal);
    const none = noMeshReason(mesh, checkpoint);
    if (none) return { subject, findings: [{ severity: 'Info', code: none.reason, message: none.message }] };
    const wrongRelease = wrongReleaseReason(mesh, wanted);
    const findings: Finding[] = [...unseen.findings, ...checkMesh(mesh, checkOptions)];
    if (wrongRelease) findings.push({ severity: 'Blocker', code: wrongRelease.reason, message: wrongRelease.message });
    return { subject, findings, ...previewMigration(mesh, spec, wanted), scale: scaleOf(mesh) };
  } catch (error) {
    signal.throwIfAborted();
    return {
      ...unseen,
      findings: [...unseen.findings, { severity: 'Warning', code: 'NotCompared', message: messageOf(error) }],
    };
  }
}
