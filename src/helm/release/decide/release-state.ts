import { titlesOf } from '../../../changes/addon/decide/manifests.ts';
import { holdsData } from '../../../changes/addon/decide/order.ts';
import { wasAdopted } from '../../../changes/addon/decide/withdrawal.ts';
import { isRollback } from '../../../changes/addon/plan-rollback.ts';
import { releaseKey } from '../../../changes/addon/spec/claims.ts';
import type {
  AddonRequest,
  DesiredRelease,
  LatestVersion,
  ManagedRelease,
  Need,
  ObservedRelease,
  ReleaseOwner,
  WrittenVersion,
} from '../../../changes/addon/spec/types.ts';
import { acknowledges, because, type Reason } from '../../../model/reporting/reason.ts';
import { baselineRevision } from '../../../model/resources/delivery.ts';
import { digestOfJson, sameJson } from '../../../model/values/digest.ts';
import type { ReleaseName } from '../../storage/records.ts';
import { corrects, describeDrift, needOfUnrepaired, toRepair } from './drift.ts';
import { isReleaseWantedByOthers, ownershipOfRelease, refusalToTakeOver } from './ownership.ts';

/** What one release needs next, and what is to be remembered of it from then on. */
export type ReleaseNeed = Need & { memory: ManagedRelease | undefined };

/** `isSettled` says that this target was reached with these inputs, so that whatever differs is drift. */
export interface Occasion {
  readonly request: AddonRequest;
  readonly isSettled: boolean;
  readonly now: number;
}

/** The label by which a version that Sluice wrote is known. */
export const writeLabel = 'sluice.dev/write';

export const rollbackMark = (to: number): string => `rollback-${to}`;

/** As many as helm keeps versions. */
const rememberedWrites = 10;

function remember(memory: ManagedRelease, write: WrittenVersion): ManagedRelease {
  const earlier = memory.writes.filter(({ version }) => version < write.version);
  return {
    ...memory,
    uninstalling: undefined,
    hadFailed: undefined,
    writes: [...earlier, write].slice(-rememberedWrites),
  };
}

const ownWrite = ({ writes }: ManagedRelease, latest: LatestVersion | undefined): WrittenVersion | undefined =>
  latest && writes.find(({ version, mark }) => version === latest.version && latest.marks.includes(mark));

/** The release has a record, but no install of it has gone through, so its install hooks are still to run. */
export function wasNeverDeployed({ latest, history }: ObservedRelease): boolean {
  if (latest?.status !== 'failed') return false;
  return latest.isFromInstall || (history[0]?.version === 1 && history.every(({ status }) => status === 'failed'));
}

export const isReleaseInstalled = (release: ObservedRelease): boolean =>
  release.latest !== undefined && release.latest.status !== 'uninstalled' && !wasNeverDeployed(release);

export const isUninstalled = ({ latest }: ObservedRelease): boolean => !latest || latest.status === 'uninstalled';

const baselineDigest = (version: number | undefined): string => `baseline-${version}`;

/** Whether a version of a release is the one that Sluice found, or a rollback's copy of that, and is not yet adopted. */
export function isAsFound(memory: ManagedRelease | undefined, version: number): boolean {
  const write = memory?.writes.find((each) => each.version === version);
  return write ? write.digest === baselineDigest(memory?.baseline) : !memory || memory.baseline === version;
}

const nextVersion = ({ latest }: ObservedRelease): number => (latest?.version ?? 0) + 1;

export function needOf(release: ObservedRelease, known: ManagedRelease | undefined, occasion: Occasion): ReleaseNeed {
  const right = release.desired && ownershipOfRelease(occasion.request, release);
  if (right?.is === 'Ceded') return { need: 'nothing', memory: known };
  const why = right?.is === 'Denied' ? right.why : !known && refusalToAdoptRelease(occasion.request, release);
  return why ? { need: 'consent', why, memory: known } : needOfOwn(release, known, occasion);
}

function refusalToAdoptRelease(request: AddonRequest, release: ObservedRelease): Reason | undefined {
  const misplaced =
    !acknowledges(request.spec, 'RecordElsewhere') && onlyRecordsHere(release, release.latest?.installedIn);
  return misplaced || refusalToTakeOver(request, release.latest?.objects ?? []);
}

/** For an addon whose releaseNamespace is where a release keeps its records, and not where it runs. */
export function onlyRecordsHere(release: ReleaseName, installedIn: string | undefined): Reason | undefined {
  if (!installedIn || installedIn === release.namespace) return undefined;
  const message = `Release ${release.name} runs in the namespace ${installedIn}, and only keeps its records in ${release.namespace}. Set releaseNamespace: ${installedIn}, and plan then says how to move them.`;
  return because('RecordElsewhere', message);
}

function needOfOwn(release: ObservedRelease, known: ManagedRelease | undefined, occasion: Occasion): ReleaseNeed {
  const { latest, history } = release;
  // An uninstall writes no version of its own, so whose version it is says nothing of who is at work.
  if (latest?.status === 'uninstalling' && !known?.uninstalling) return { need: 'turn', latest, memory: known };
  if (latest?.status.startsWith('pending-')) {
    if (!known || !ownWrite(known, latest)) return { need: 'turn', latest, memory: known };
    // Its helm reached the cluster only through the process that started it, and only one process drives.
    const description = `Freeing it from version ${latest.version}, which an interrupted helm left ${latest.status}`;
    const action = { verb: 'unlock', release, pending: latest, status: 'failed' } as const;
    return { need: 'action', action, description, memory: known };
  }
  const memory = known ?? { baseline: history.findLast(({ status }) => status === 'deployed')?.version, writes: [] };
  return needOfUnlocked(release, memory, occasion);
}

function needOfUnlocked(release: ObservedRelease, memory: ManagedRelease, occasion: Occasion): ReleaseNeed {
  const { request } = occasion;
  const { latest, desired } = release;
  const returnsToBaseline =
    request.target.intent === 'Restore' && memory.baseline !== undefined && !isReleaseWantedByOthers(request, release);
  if (latest?.status === 'uninstalling') {
    const isToStay = desired
      ? !isDismantled(latest)
      : returnsToBaseline || withdrawalOfRelease(request, release, memory) === 'Leave';
    return isToStay ? reinstate(release, latest, memory) : uninstall(request, release, memory);
  }
  if (desired) return needOfDesired({ ...release, desired }, memory, occasion);
  return returnsToBaseline
    ? needOfBaseline(request, release, memory, memory.baseline)
    : needOfUnwanted(request, release, memory);
}

/** An uninstall has deleted all that it would. It is then finished, and the release installed anew with its hooks. */
const isDismantled = ({ objects }: LatestVersion): boolean =>
  objects.some(({ found, mayBeAbsent }) => !found && !mayBeAbsent) &&
  objects.every(({ object, found }) => !found || found.isTerminating || holdsData(object));

/** Takes back an uninstall that failed or was interrupted, by giving the record the status that it had before. */
const reinstate = (release: ObservedRelease, latest: LatestVersion, memory: ManagedRelease): ReleaseNeed => ({
  need: 'action',
  action: { verb: 'unlock', release, pending: latest, status: memory.hadFailed ? 'failed' : 'deployed' },
  description: 'Taking back its unfinished uninstall',
  memory: { ...memory, reinstated: latest.uid },
});

/** A pre-delete hook may have changed the objects, and helm may have deleted some, so the record proves nothing. */
const isReinstated = ({ latest }: ObservedRelease, { reinstated }: ManagedRelease): boolean =>
  reinstated !== undefined && reinstated === latest?.uid;

function needOfDesired(
  release: ObservedRelease & { desired: DesiredRelease },
  known: ManagedRelease,
  occasion: Occasion,
): ReleaseNeed {
  const { request, isSettled, now } = occasion;
  const { latest, desired } = release;
  const { digest, chart, options } = desired;
  const wasUninstalling = isReinstated(release, known);
  const inPlace = latest?.status === 'deployed' && !wasUninstalling && memoryIfInPlace(latest, desired, known);
  if (inPlace) {
    const need = needOfObjects(request, release, latest);
    return { ...(testsDue(request, release, need) ?? need), memory: { ...inPlace, options } };
  }
  const change = latest
    ? `changed outside Sluice, to version ${latest.version} (${latest.status})`
    : 'uninstalled outside Sluice';
  const isReported = request.finished && known.writes.at(-1)?.digest === digest && !corrects(request);
  if (isReported) return { need: 'attention', drift: `Release ${releaseKey(release)} was ${change}`, memory: known };
  const memory = { ...known, options };
  // helm's own rollback also takes out what a failed version added, which an upgrade would not know of.
  const earlier =
    ((request.edit ?? request.target).intent === 'Restore' || wasUninstalling) && restorable(release, memory, digest);
  const drift = isSettled && !wasUninstalling ? `Release ${releaseKey(release)} was changed outside Sluice` : undefined;
  if (earlier) return { ...rollback(release, memory, earlier), drift };
  const version = nextVersion(release);
  const mark = digestOfJson([request.id, version, now]).slice(-16);
  return {
    need: 'action',
    action: { verb: 'upgrade', release, desired, mark },
    description: drift
      ? `Undoing a change made outside Sluice`
      : describeUpgrade(isReleaseInstalled(release) ? latest?.chart : undefined, `${chart.name}-${chart.version}`),
    drift,
    memory: remember(memory, { version, mark, digest, chart: chart.content }),
  };
}

/** A version that already is what is wanted is taken as it is, whoever wrote it. */
function memoryIfInPlace(
  latest: LatestVersion,
  { digest, chart, options }: DesiredRelease,
  memory: ManagedRelease,
): ManagedRelease | undefined {
  const own = ownWrite(memory, latest);
  if (own?.digest === digest) return memory;
  const hasChart = own?.chart ? own.chart === chart.content : latest.hasDesiredChart;
  if (!hasChart || !latest.hasDesiredValues || (own && !sameJson(memory.options ?? {}, options ?? {})))
    return undefined;
  return remember(memory, { version: latest.version, mark: own?.mark ?? latest.uid, digest, chart: chart.content });
}

/** The record is as it should be. The objects may not be, and helm would not notice. */
function needOfObjects(request: AddonRequest, release: ObservedRelease, latest: LatestVersion): Need {
  const stillOwn = latest.objects.filter(
    ({ found }) => !found?.marks.addon && releaseKey(found?.marks.release ?? release) === releaseKey(release),
  );
  const objects = toRepair(request, stillOwn);
  if (objects.length === 0) return needOfUnrepaired(request, latest.objects, latest.health);
  return {
    need: 'action',
    action: { verb: 'repair', release, objects },
    description: `Repairing ${titlesOf(objects)}`,
    drift: describeDrift(objects),
  };
}

/** Tests run once the objects are healthy. Their results are in the record, so a restart neither skips nor repeats them. */
function testsDue(request: AddonRequest, release: ObservedRelease, ofObjects: Need): Need | undefined {
  const isHealthy = ofObjects.need === 'health' && ofObjects.health.state === 'Healthy';
  const areWanted = release.desired?.runsTests && !request.finished && !isRollback(request);
  if (!isHealthy || !areWanted || !release.latest?.hasTestsToPass) return undefined;
  return { need: 'action', action: { verb: 'test', release }, description: 'Running its tests' };
}

/** The newest write of `digest` that went through, and that helm still has. */
function restorable(
  { history }: ObservedRelease,
  { writes }: ManagedRelease,
  digest: string,
): WrittenVersion | undefined {
  const sound = history.filter(({ status }) => status === 'deployed' || status === 'superseded');
  return writes.findLast((write) => write.digest === digest && sound.some(({ version }) => version === write.version));
}

function rollback(
  release: ObservedRelease,
  memory: ManagedRelease,
  { version: to, digest, chart }: Omit<WrittenVersion, 'mark'>,
): ReleaseNeed & { need: 'action' } {
  return {
    need: 'action',
    action: { verb: 'rollback', release, to, options: memory.options },
    description: `Rolling it back to its version ${to}`,
    memory: remember(memory, { version: nextVersion(release), mark: rollbackMark(to), digest, chart }),
  };
}

function needOfBaseline(
  request: AddonRequest,
  release: ObservedRelease,
  memory: ManagedRelease,
  version: number,
): ReleaseNeed {
  const { latest } = release;
  const digest = baselineDigest(version);
  // Once it is back, the release is its owner's again, to change as they like.
  if (!latest || request.finished) return { need: 'nothing', memory };
  const isBack =
    latest.status === 'deployed' &&
    !isReinstated(release, memory) &&
    (latest.version === version || ownWrite(memory, latest)?.digest === digest);
  // helm keeps ten versions, so after many failures only an earlier rollback's copy of the baseline is left.
  if (!isBack) return rollback(release, memory, restorable(release, memory, digest) ?? { version, digest });
  return request.target.revision === baselineRevision
    ? { need: 'health', health: latest.health, memory }
    : { need: 'nothing', memory };
}

/** What becomes of a release that the addon no longer has. One that another addon has is handed over as it is. */
export function withdrawalOfRelease(
  stake: ReleaseOwner,
  release: ReleaseName,
  memory: ManagedRelease | undefined,
): 'Uninstall' | 'Leave' {
  if (!memory || isReleaseWantedByOthers(stake, release)) return 'Leave';
  return stake.spec.onWithdraw ?? (wasAdopted(memory) ? 'Leave' : 'Uninstall');
}

function needOfUnwanted(request: AddonRequest, release: ObservedRelease, memory: ManagedRelease): ReleaseNeed {
  const { step, error } = request.checkpoint?.effort ?? {};
  // helm removes the release even if a post-delete hook fails, so only its error tells that the uninstall failed.
  const hasFailed = error !== undefined && step === `uninstall ${releaseKey(release)}`;
  if (hasFailed && isUninstalled(release)) return uninstall(request, release, memory);
  return isUninstalled(release) || withdrawalOfRelease(request, release, memory) === 'Leave'
    ? { need: 'nothing', memory: undefined }
    : uninstall(request, release, memory);
}

function uninstall({ spec }: AddonRequest, release: ObservedRelease, memory: ManagedRelease): ReleaseNeed {
  // A cluster that is being withdrawn gets no new revision, so disableHooks has to reach it from the addon as it is now.
  const chart = spec.helmCharts?.find(
    ({ releaseName, releaseNamespace }) => releaseName === release.name && releaseNamespace === release.namespace,
  );
  const options = chart?.options?.disableHooks ? { ...memory.options, disableHooks: true } : memory.options;
  const status = release.latest?.status;
  const hadFailed = status === 'uninstalling' ? memory.hadFailed : status !== 'deployed' || undefined;
  return {
    need: 'action',
    action: { verb: 'uninstall', release, options },
    description: 'Uninstalling it',
    memory: { ...memory, uninstalling: true, hadFailed },
  };
}

function describeUpgrade(from: string | undefined, to: string): string {
  if (from === undefined) return `Installing ${to}`;
  return from === to ? `Upgrading ${to} with changed values, secrets or files` : `Upgrading it from ${from} to ${to}`;
}
