// What the history of a release shows, and which of its versions Sluice wrote.
import type { ManagedRelease, WrittenVersion } from '../spec/checkpoint.ts';
import type { LatestVersion, ObservedRelease } from '../spec/observation.ts';

/** The label on a release record that identifies a write of Sluice's. */
export const writeLabel = 'sluice.dev/write';

export const rollbackMark = (to: number): string => `rollback-${to}`;

/** Sluice records as many writes as helm keeps versions by default. */
const maxRecordedWrites = 10;

export function withWrite(managed: ManagedRelease, write: WrittenVersion): ManagedRelease {
  const earlier = managed.writes.filter(({ version }) => version < write.version);
  return {
    ...managed,
    uninstalling: undefined,
    hadFailed: undefined,
    writes: [...earlier, write].slice(-maxRecordedWrites),
  };
}

export const ownWrite = ({ writes }: ManagedRelease, latest: LatestVersion | undefined): WrittenVersion | undefined =>
  latest && writes.find(({ version, mark }) => version === latest.version && latest.marks.includes(mark));

/**
 * Returns whether the release has a record, but no install of it has gone through, so its install hooks are still to
 * run.
 */
export function wasNeverDeployed({ latest, history }: ObservedRelease): boolean {
  if (latest?.status !== 'failed') return false;
  return latest.isFromInstall || (history[0]?.version === 1 && history.every(({ status }) => status === 'failed'));
}

export const isReleaseInstalled = (release: ObservedRelease): boolean =>
  release.latest !== undefined && release.latest.status !== 'uninstalled' && !wasNeverDeployed(release);

export const isUninstalled = ({ latest }: ObservedRelease): boolean => !latest || latest.status === 'uninstalled';

export const baselineDigest = (version: number | undefined): string => `baseline-${version}`;

/**
 * Returns whether a version of a release is the one that Sluice found, or a rollback's copy of that, and is not yet
 * adopted.
 */
export function isUnadoptedVersion(managed: ManagedRelease | undefined, version: number): boolean {
  const write = managed?.writes.find((each) => each.version === version);
  return write ? write.digest === baselineDigest(managed?.baseline) : !managed || managed.baseline === version;
}

export const nextVersion = ({ latest }: ObservedRelease): number => (latest?.version ?? 0) + 1;

/** Returns the newest write of `digest` that succeeded, and that helm still has. */
export function restorableWrite(
  { history }: ObservedRelease,
  { writes }: ManagedRelease,
  digest: string,
): WrittenVersion | undefined {
  const succeeded = history.filter(({ status }) => status === 'deployed' || status === 'superseded');
  return writes.findLast(
    (write) => write.digest === digest && succeeded.some(({ version }) => version === write.version),
  );
}
