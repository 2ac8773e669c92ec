import type { ReleaseName } from '../../../helm/records.ts';
import { baselineRevision } from '../../../model/delivery.ts';
import { digestOfJson } from '../../../model/digest.ts';
import { releaseClaim } from '../claims.ts';
import type { AddonAction, AddonJob, Desired, Latest, ObservedRelease, ReleaseMemory, Write } from '../types.ts';

/** What one release needs next, and what is to be remembered of it from then on. */
export type Need = { memory: ReleaseMemory | undefined } & (
  | { need: 'action'; action: AddonAction; description: string }
  /** It is as it should be, and only its health is left to judge. */
  | { need: 'health'; latest: Latest }
  /** Someone else is writing to it. */
  | { need: 'turn'; latest: Latest }
  /** It was as it should be, and someone has changed it. */
  | { need: 'attention'; message: string }
  | { need: 'nothing' }
);

/** The label by which a version that Sluice wrote is known. */
export const writeLabel = 'sluice.dev/write';

export const rollbackMark = (to: number): string => `rollback-${to}`;

/** As many as helm keeps versions. */
const rememberedWrites = 10;

function remember(memory: ReleaseMemory, write: Write): ReleaseMemory {
  const earlier = memory.writes.filter(({ version }) => version < write.version);
  return { baseline: memory.baseline, writes: [...earlier, write].slice(-rememberedWrites) };
}

const ownWrite = ({ writes }: ReleaseMemory, latest: Latest | undefined): Write | undefined =>
  latest && writes.find(({ version, mark }) => version === latest.version && latest.marks.includes(mark));

const nextVersion = ({ latest }: ObservedRelease): number => (latest?.version ?? 0) + 1;

export function needOf(job: AddonJob, release: ObservedRelease, known: ReleaseMemory | undefined, now: number): Need {
  const { latest, desired, history } = release;
  // An uninstall writes no version of its own, so whose version it is says nothing of who is at work.
  if (latest?.status === 'uninstalling' && !known?.uninstalling) return { need: 'turn', latest, memory: known };
  if (latest?.status.startsWith('pending-')) {
    if (!known || !ownWrite(known, latest)) return { need: 'turn', latest, memory: known };
    // Its helm reached the cluster only through the process that started it, and only one process drives.
    const description = `Freeing it from version ${latest.version}, which an interrupted helm left ${latest.status}`;
    return { need: 'action', action: { verb: 'unlock', release, pending: latest }, description, memory: known };
  }
  const memory = known ?? { baseline: history.findLast(({ status }) => status === 'deployed')?.version, writes: [] };
  if (latest?.status === 'uninstalling') return uninstall(release, memory);
  if (desired) return needOfDesired(job, { ...release, desired }, memory, now);
  const returnsToBaseline = job.target.intent === 'Restore' && memory.baseline !== undefined;
  return returnsToBaseline
    ? needOfBaseline(job, release, memory, memory.baseline)
    : needOfUnwanted(job, release, memory);
}

function needOfDesired(
  job: AddonJob,
  release: ObservedRelease & { desired: Desired },
  memory: ReleaseMemory,
  now: number,
): Need {
  const { latest, desired } = release;
  const { digest, chart } = desired;
  const inPlace = latest?.status === 'deployed' && needIfInPlace(latest, desired, memory);
  if (inPlace) return inPlace;
  if (job.finished && memory.writes.at(-1)?.digest === digest) {
    const message = latest
      ? `was changed outside Sluice, to version ${latest.version} (${latest.status})`
      : 'was uninstalled outside Sluice';
    return { need: 'attention', message, memory };
  }
  // helm's own rollback also takes out what a failed version added, which an upgrade would not know of.
  const earlier = job.target.intent === 'Restore' && restorable(release, memory, digest);
  if (earlier) return rollback(release, memory, earlier);
  const version = nextVersion(release);
  const mark = digestOfJson([job.id, version, now]).slice(-16);
  return {
    need: 'action',
    action: { verb: 'upgrade', release, desired, mark },
    description: describeUpgrade(latest?.chart, `${chart.name}-${chart.version}`),
    memory: remember(memory, { version, mark, digest, chart: chart.content }),
  };
}

/** A version that already is what is wanted is taken as it is, whoever wrote it. */
function needIfInPlace(latest: Latest, { digest, chart }: Desired, memory: ReleaseMemory): Need | undefined {
  const own = ownWrite(memory, latest);
  if (own?.digest === digest) return { need: 'health', latest, memory };
  const hasChart = own?.chart ? own.chart === chart.content : latest.hasDesiredChart;
  if (!hasChart || !latest.hasDesiredValues) return undefined;
  const adoption = { version: latest.version, mark: latest.uid, digest, chart: chart.content };
  return { need: 'health', latest, memory: remember(memory, adoption) };
}

/** The newest write of `digest` that went through, and that helm still has. */
function restorable({ history }: ObservedRelease, { writes }: ReleaseMemory, digest: string): Write | undefined {
  const sound = history.filter(({ status }) => status === 'deployed' || status === 'superseded');
  return writes.findLast((write) => write.digest === digest && sound.some(({ version }) => version === write.version));
}

function rollback(
  release: ObservedRelease,
  memory: ReleaseMemory,
  { version: to, digest, chart }: Omit<Write, 'mark'>,
): Need {
  return {
    need: 'action',
    action: { verb: 'rollback', release, to },
    description: `Rolling it back to its version ${to}`,
    memory: remember(memory, { version: nextVersion(release), mark: rollbackMark(to), digest, chart }),
  };
}

function needOfBaseline(job: AddonJob, release: ObservedRelease, memory: ReleaseMemory, version: number): Need {
  const { latest } = release;
  const digest = `baseline-${version}`;
  // Once it is back, the release is its owner's again, to change as they like.
  if (!latest || job.finished) return { need: 'nothing', memory };
  const isBack =
    latest.status === 'deployed' && (latest.version === version || ownWrite(memory, latest)?.digest === digest);
  // helm keeps ten versions, so after many failures only an earlier rollback's copy of the baseline is left.
  if (!isBack) return rollback(release, memory, restorable(release, memory, digest) ?? { version, digest });
  return job.target.revision === baselineRevision ? { need: 'health', latest, memory } : { need: 'nothing', memory };
}

/** What becomes of a release that the addon no longer has. One that another addon has is handed over as it is. */
export function fateOf(
  { spec, claimedByOthers }: Pick<AddonJob, 'spec' | 'claimedByOthers'>,
  release: ReleaseName,
  memory: ReleaseMemory | undefined,
): 'Uninstall' | 'Leave' {
  if (!memory || claimedByOthers.includes(releaseClaim(release))) return 'Leave';
  return spec.onWithdraw ?? (memory.baseline === undefined ? 'Uninstall' : 'Leave');
}

function needOfUnwanted(job: AddonJob, release: ObservedRelease, memory: ReleaseMemory): Need {
  const isGone = !release.latest || release.latest.status === 'uninstalled';
  return isGone || fateOf(job, release, memory) === 'Leave'
    ? { need: 'nothing', memory: undefined }
    : uninstall(release, memory);
}

const uninstall = (release: ObservedRelease, memory: ReleaseMemory): Need => ({
  need: 'action',
  action: { verb: 'uninstall', release },
  description: 'Uninstalling it',
  memory: { ...memory, uninstalling: true },
});

function describeUpgrade(from: string | undefined, to: string): string {
  if (from === undefined) return `Installing ${to}`;
  return from === to ? `Upgrading ${to} with changed values, secrets or files` : `Upgrading it from ${from} to ${to}`;
}
