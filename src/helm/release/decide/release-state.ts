import { acknowledges, because, type Reason } from '../../../model/reporting/reason.ts';
import type { Drift } from '../../../model/resources/delivery.ts';
import { baselineRevision } from '../../../model/resources/delivery.ts';
import { digestOfJson, sameJson } from '../../../model/values/digest.ts';
import { describeDrift, driftsOf } from '../../objects/decide/drift.ts';
import { holdsData } from '../../objects/spec/data.ts';
import { listObjects } from '../../objects/spec/names.ts';
import type { ReleaseName } from '../../spec/release-name.ts';
import { isSameRelease, releaseKey } from '../../spec/release-name.ts';
import { releaseNameOf } from '../spec/chart.ts';
import { type ManagedRelease, type WrittenVersion, wasAdopted } from '../spec/checkpoint.ts';
import type { LatestVersion, ObservedRelease } from '../spec/observation.ts';
import { isRollback, type ReleaseOwner, type ReleaseRequest } from '../spec/request.ts';
import { chartLabelOf, type DesiredRelease } from '../spec/resolved.ts';
import { correctsDrift, objectsToRepair, stateWithoutRepair } from './drift.ts';
import { isReleaseWantedByOthers, ownershipOfRelease, refusalToTakeOver } from './ownership.ts';
import type { ObservedState, ReleaseGoal } from './state.ts';
import { unfinishedTakeoverOf } from './takeover.ts';
import {
  baselineDigest,
  isReleaseInstalled,
  isUninstalled,
  nextVersion,
  ownWrite,
  restorableWrite,
  rollbackMark,
  withWrite,
} from './versions.ts';

/** The state of one release, with what the checkpoint is to record about it from now on. */
export type ReleaseState = ObservedState & { managed: ManagedRelease | undefined };

interface StateContext extends ReleaseGoal {
  readonly request: ReleaseRequest;
  readonly now: number;
}

export function releaseStateOf(
  release: ObservedRelease,
  known: ManagedRelease | undefined,
  context: StateContext,
): ReleaseState {
  const ownership = release.desired && ownershipOfRelease(context.request, release);
  if (ownership?.is === 'Ceded') return { state: 'Ignored', managed: known };
  const action = ownership?.is === 'Own' && unfinishedTakeoverOf(release);
  if (action) return { state: 'OutOfSync', action, description: 'Finishing its takeover', managed: known };
  const why = ownership?.is === 'Denied' ? ownership.why : !known && refusalToAdoptRelease(context.request, release);
  return why ? { state: 'Unmanaged', why, managed: known } : stateOfOwned(release, known, context);
}

function refusalToAdoptRelease(request: ReleaseRequest, release: ObservedRelease): Reason | undefined {
  const misplaced =
    !acknowledges(request.settings, 'RecordElsewhere') && misplacedRecordsReason(release, release.latest?.installedIn);
  return misplaced || refusalToTakeOver(request, release.latest?.objects ?? []);
}

/** Returns a reason if `releaseNamespace` is only where the release keeps its records, and not where it runs. */
export function misplacedRecordsReason(release: ReleaseName, installedIn: string | undefined): Reason | undefined {
  if (!installedIn || installedIn === release.namespace) return undefined;
  const message = `Release ${release.name} runs in the namespace ${installedIn}, and only keeps its Helm history in ${release.namespace}. Set releaseNamespace: ${installedIn}. sluice plan then prints the command that moves the history.`;
  return because('RecordElsewhere', message);
}

function stateOfOwned(
  release: ObservedRelease,
  known: ManagedRelease | undefined,
  context: StateContext,
): ReleaseState {
  const { latest, history } = release;
  // An uninstall writes no version of its own, so the version's writer does not tell who is uninstalling.
  if (latest?.status === 'uninstalling' && !known?.uninstalling)
    return { state: 'Locked', release, latest, managed: known };
  if (latest?.status.startsWith('pending-')) {
    if (!known || !ownWrite(known, latest)) return { state: 'Locked', release, latest, managed: known };
    // The helm that wrote it has lost its relay: it reached the cluster only through the process that started it, and
    // only one process drives.
    const description = `Marking Helm revision ${latest.version} as failed, because an interrupted helm left it ${latest.status}`;
    const action = { verb: 'unlock', release, pending: latest, status: 'failed' } as const;
    return { state: 'OutOfSync', action, description, managed: known };
  }
  const managed = known ?? { baseline: history.findLast(({ status }) => status === 'deployed')?.version, writes: [] };
  return stateOfUnlocked(release, managed, context);
}

function stateOfUnlocked(release: ObservedRelease, managed: ManagedRelease, context: StateContext): ReleaseState {
  const { request } = context;
  const { latest, desired } = release;
  const returnsToBaseline =
    request.target.intent === 'Restore' && managed.baseline !== undefined && !isReleaseWantedByOthers(request, release);
  if (latest?.status === 'uninstalling') {
    const isToStay = desired
      ? !isDismantled(latest)
      : returnsToBaseline || withdrawalOfRelease(request, release, managed) === 'Leave';
    return isToStay ? reinstate(release, latest, managed) : uninstall(request, release, managed);
  }
  if (desired) return stateOfDesired({ ...release, desired }, managed, context);
  return returnsToBaseline
    ? stateOfBaseline(request, release, managed, managed.baseline)
    : stateOfUnwanted(request, release, managed);
}

/**
 * Returns whether an uninstall has deleted all that it would. That uninstall is then finished, and the release
 * installed anew with its hooks.
 */
const isDismantled = ({ objects }: LatestVersion): boolean =>
  objects.some(({ found, mayBeAbsent }) => !found && !mayBeAbsent) &&
  objects.every(({ object, found }) => !found || found.isTerminating || holdsData(object));

/** Takes back an uninstall that failed or was interrupted, by giving the record the status that it had before. */
const reinstate = (release: ObservedRelease, latest: LatestVersion, managed: ManagedRelease): ReleaseState => ({
  state: 'OutOfSync',
  action: { verb: 'unlock', release, pending: latest, status: managed.hadFailed ? 'failed' : 'deployed' },
  description: 'Reverting an unfinished uninstall',
  managed: { ...managed, reinstated: latest.uid },
});

/**
 * Returns whether the version's uninstall was taken back. A pre-delete hook may have changed the objects, and helm may
 * have deleted some, so the record proves nothing.
 */
const isReinstated = ({ latest }: ObservedRelease, { reinstated }: ManagedRelease): boolean =>
  reinstated !== undefined && reinstated === latest?.uid;

/** Describes a release whose latest Helm revision is not the one that was delivered. */
function releaseDrift(release: ObservedRelease, known: ManagedRelease): { drift: string; drifts: Drift[] } {
  const { latest } = release;
  const object = `Release ${releaseKey(release)}`;
  const how = latest
    ? `changed outside Sluice, to Helm revision ${latest.version} (${latest.status})`
    : 'uninstalled outside Sluice';
  // A repair that has failed leaves a Helm revision too, which is no new drift.
  return { drift: `${object} was ${how}`, drifts: latest && ownWrite(known, latest) ? [] : [{ object, how }] };
}

function stateOfDesired(
  release: ObservedRelease & { desired: DesiredRelease },
  known: ManagedRelease,
  context: StateContext,
): ReleaseState {
  const { request, isSettled, now } = context;
  const { latest, desired } = release;
  const { digest, chart, options } = desired;
  const wasUninstalling = isReinstated(release, known);
  const inPlace = latest?.status === 'deployed' && !wasUninstalling && managedIfInPlace(latest, desired, known);
  if (inPlace) {
    const ofObjects = stateOfObjects(request, release, latest);
    return { ...(dueTests(request, release, ofObjects) ?? ofObjects), managed: { ...inPlace, options } };
  }
  const found = releaseDrift(release, known);
  const isReported = request.finished && known.writes.at(-1)?.digest === digest && !correctsDrift(request);
  if (isReported) return { state: 'Drifted', ...found, managed: known };
  const managed = { ...known, options };
  // helm's own rollback also takes out what a failed version added, which an upgrade would not know of.
  const earlier =
    ((request.edit ?? request.target).intent === 'Restore' || wasUninstalling) &&
    restorableWrite(release, managed, digest);
  const drift = isSettled && !wasUninstalling ? `Release ${releaseKey(release)} was changed outside Sluice` : undefined;
  const ofDrift = drift ? { ...found, drift } : {};
  if (earlier) return { ...rollback(release, managed, earlier), ...ofDrift };
  const version = nextVersion(release);
  const mark = digestOfJson([request.id, version, now]).slice(-16);
  return {
    state: 'OutOfSync',
    action: { verb: 'upgrade', release, desired, mark },
    description: drift
      ? `Undoing a change made outside Sluice`
      : describeUpgrade(request, isReleaseInstalled(release) ? latest?.chart : undefined, chartLabelOf(chart)),
    ...ofDrift,
    managed: withWrite(managed, { version, mark, ...writeOf(desired) }),
  };
}

/**
 * Returns what to record if the version already is what is wanted. Such a version is taken as it is, whoever wrote it.
 */
function managedIfInPlace(
  latest: LatestVersion,
  desired: DesiredRelease,
  managed: ManagedRelease,
): ManagedRelease | undefined {
  const { digest, chart, options } = desired;
  const own = ownWrite(managed, latest);
  if (own?.digest === digest) return managed;
  if (own?.patches !== writeOf(desired).patches) return undefined;
  const hasChart = own?.chart ? own.chart === chart.content : latest.hasDesiredChart;
  if (!hasChart || !latest.hasDesiredValues || (own && !sameJson(managed.options ?? {}, options ?? {})))
    return undefined;
  return withWrite(managed, { version: latest.version, mark: own?.mark ?? latest.uid, ...writeOf(desired) });
}

export const writeOf = ({ digest, chart, patches }: DesiredRelease): Omit<WrittenVersion, 'version' | 'mark'> => ({
  digest,
  chart: chart.content,
  ...(patches && { patches: digestOfJson(patches) }),
});

/** Call once the record is as it should be. The objects may still differ, and helm would not notice. */
function stateOfObjects(request: ReleaseRequest, release: ObservedRelease, latest: LatestVersion): ObservedState {
  const stillOwn = latest.objects.filter(
    ({ found }) => !found?.marks.appliedBy && releaseKey(found?.marks.release ?? release) === releaseKey(release),
  );
  const objects = objectsToRepair(request, stillOwn);
  if (objects.length === 0) return stateWithoutRepair(request, latest.objects, latest.health);
  return {
    state: 'OutOfSync',
    action: { verb: 'repair', release, objects },
    description: `Repairing ${listObjects(objects)}`,
    drift: describeDrift(objects),
    drifts: driftsOf(objects),
  };
}

/** Tests run once the objects are healthy. Their results are in the record, so a restart neither skips nor repeats them. */
function dueTests(
  request: ReleaseRequest,
  release: ObservedRelease,
  ofObjects: ObservedState,
): ObservedState | undefined {
  const isHealthy = ofObjects.state === 'InSync' && ofObjects.health.state === 'Healthy';
  const areWanted = release.desired?.runsTests && !request.finished && !isRollback(request);
  if (!isHealthy || !areWanted || !release.latest?.hasTestsToPass) return undefined;
  return { state: 'OutOfSync', action: { verb: 'test', release }, description: "Running the chart's Helm tests" };
}

function rollback(
  release: ObservedRelease,
  managed: ManagedRelease,
  { version: to, digest, chart, patches }: Omit<WrittenVersion, 'mark'>,
): ReleaseState & { state: 'OutOfSync' } {
  return {
    state: 'OutOfSync',
    action: { verb: 'rollback', release, to, options: managed.options },
    description: `Rolling back to Helm revision ${to}`,
    managed: withWrite(managed, { version: nextVersion(release), mark: rollbackMark(to), digest, chart, patches }),
  };
}

function stateOfBaseline(
  request: ReleaseRequest,
  release: ObservedRelease,
  managed: ManagedRelease,
  version: number,
): ReleaseState {
  const { latest } = release;
  const digest = baselineDigest(version);
  // Once the baseline is back, the release is its former owner's again, to change as they like.
  if (!latest || request.finished) return { state: 'Ignored', managed };
  const isBack =
    latest.status === 'deployed' &&
    !isReinstated(release, managed) &&
    (latest.version === version || ownWrite(managed, latest)?.digest === digest);
  // helm keeps ten versions, so after many failures only an earlier rollback's copy of the baseline is left.
  if (!isBack) return rollback(release, managed, restorableWrite(release, managed, digest) ?? { version, digest });
  return request.target.revision === baselineRevision
    ? { state: 'InSync', health: latest.health, managed }
    : { state: 'Ignored', managed };
}

/**
 * Returns what becomes of a release that the owner no longer wants. One that another change wants is handed over as it
 * is.
 */
export function withdrawalOfRelease(
  owner: ReleaseOwner,
  release: ReleaseName,
  managed: ManagedRelease | undefined,
): 'Uninstall' | 'Leave' {
  if (!managed || isReleaseWantedByOthers(owner, release)) return 'Leave';
  return owner.settings.onWithdraw ?? (wasAdopted(managed) ? 'Leave' : 'Uninstall');
}

function stateOfUnwanted(request: ReleaseRequest, release: ObservedRelease, managed: ManagedRelease): ReleaseState {
  const { step, error } = request.checkpoint?.effort ?? {};
  // helm removes the release even if a post-delete hook fails, so only its error tells that the uninstall failed.
  const hasFailed = error !== undefined && step === `uninstall ${releaseKey(release)}`;
  if (hasFailed && isUninstalled(release)) return uninstall(request, release, managed);
  return isUninstalled(release) || withdrawalOfRelease(request, release, managed) === 'Leave'
    ? { state: 'Ignored', managed: undefined }
    : uninstall(request, release, managed);
}

function uninstall({ settings }: ReleaseRequest, release: ObservedRelease, managed: ManagedRelease): ReleaseState {
  const chart = settings.helmCharts?.find((each) => isSameRelease(releaseNameOf(each), release));
  const options = chart?.options?.disableHooks ? { ...managed.options, disableHooks: true } : managed.options;
  const status = release.latest?.status;
  const hadFailed = status === 'uninstalling' ? managed.hadFailed : status !== 'deployed' || undefined;
  return {
    state: 'OutOfSync',
    action: { verb: 'uninstall', release, options },
    description: 'Uninstalling',
    managed: { ...managed, uninstalling: true, hadFailed },
  };
}

function describeUpgrade({ settings }: ReleaseOwner, from: string | undefined, to: string): string {
  if (from === undefined)
    return `Installing ${to}${settings.takeOwnership ? ', or adopting it if it runs already' : ''}`;
  return from === to ? `Upgrading ${to} with changed values, Secrets or files` : `Upgrading from ${from} to ${to}`;
}
