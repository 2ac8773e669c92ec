import type { Outcome } from '../../../engine/kind/decision.ts';
import { because, type Reason } from '../../../model/reporting/reason.ts';
import { compareVersions, isOlder, minorOf, withoutV } from '../../../model/values/version.ts';
import type { RequestedVersion, UpgradeCheckpoint, UpgradeContent, UpgradeRequest } from './types.ts';

/**
 * Returns whether this change would make such an upgrade. A patch is another ClusterUpgrade's job if this one asks for
 * a minor.
 */
function isCoveredByRequest({ wish }: UpgradeContent, from: string, to: string): boolean {
  if (wish.channel === 'NodeImage') return false;
  return (minorOf(from) === minorOf(to)) === (wish.channel === 'Patch') || (wish.version?.split('.').length ?? 0) > 2;
}

/** Returns a reason if something other than this change has upgraded the control plane since it had version `from`. */
export function outOfOrder(
  content: UpgradeContent,
  from: string | undefined,
  now: string | undefined,
): Reason | undefined {
  if (!from || !now || !isOlder(from, now) || !isCoveredByRequest(content, from, now)) return undefined;
  return because(
    'UpgradedOutOfOrder',
    `Something else upgraded it from ${withoutV(from)} to ${withoutV(now)}, outside the sequence.`,
  );
}

/**
 * Returns a note on what the state Done or RolledBack would hide: a partial rollback, or an upgrade by something else.
 */
export function completionNote(
  { content, cluster, target }: UpgradeRequest,
  { reached, wroteFor }: Pick<UpgradeCheckpoint, 'reached' | 'wroteFor'>,
  version: string | undefined,
): Reason | undefined {
  if (target.intent === 'Restore' && reached)
    return because(
      'PartlyRolledBack',
      `Its blue-green pools under way are as they were. The control plane stays at ${reached}, and finished pools as they are.`,
    );
  if (target.intent !== 'Deliver' || !content) return undefined;
  return outOfOrder(
    content,
    wroteFor === target.revision ? reached : (content.before[cluster.name] ?? reached),
    version,
  );
}

export const notUpgradable = (version: string | undefined): Reason =>
  because(
    'NotUpgradable',
    `It has ${withoutV(version ?? 'an unknown version')} and no spec.provider. Give it one, upgrade it by other means, or skip it.`,
  );

export const hasRequestedVersion = (wish: RequestedVersion, version: string): boolean =>
  wish.version !== undefined && compareVersions(version, wish.version) >= 0;

/** Decides for a cluster that has no provider. Sluice can only wait until something else has upgraded it. */
export function withoutProvider({ content, target }: UpgradeRequest, version: string | undefined): Outcome<never> {
  const hasIt = content && version && hasRequestedVersion(content.wish, version);
  return target.intent !== 'Deliver' || hasIt
    ? { outcome: 'done' }
    : { outcome: 'stalled', why: notUpgradable(version) };
}
