// Reads what a release record says about its hooks and their last runs.
import type { HelmHook, ReleaseRecord } from './records.ts';

export const isTestHook = ({ events }: HelmHook): boolean => events?.includes('test') ?? false;

/** Helm 3 writes an empty text for a hook that has not run, and Helm 4 leaves the time out. */
const startOf = ({ last_run }: HelmHook): number => Date.parse(last_run?.started_at ?? '') || 0;

/** Returns whether the chart has tests that this version has yet to pass. */
export function hasTestsToPass({ hooks, info }: ReleaseRecord): boolean {
  // A rollback copies the results of the version that it returns to.
  const since = info.description?.startsWith('Rollback to') ? Date.parse(info.last_deployed ?? '') || 0 : 0;
  const hasPassed = (hook: HelmHook) => hook.last_run?.phase === 'Succeeded' && startOf(hook) >= since;
  return !(hooks ?? []).filter(isTestHook).every(hasPassed);
}

/**
 * Returns the hook at which a run of helm that began at `since` stopped. An uninstall leaves that hook recorded as
 * Running.
 */
export const failedHookOf = ({ hooks }: ReleaseRecord, since: number): HelmHook | undefined =>
  hooks?.find((hook) => startOf(hook) >= since && hook.last_run?.phase !== 'Succeeded');

export const hasRun = (hook: HelmHook): boolean => Boolean(hook.last_run?.phase);

/**
 * Returns whether the hook is meant to be created anew for each run, although helm does not delete the object of its
 * last run first. With `hook-succeeded` alone, for example, a Job that failed stays and makes every later run fail.
 */
export function blocksNextRun({ kind, delete_policies }: HelmHook): boolean {
  if (!delete_policies?.length || delete_policies.includes('before-hook-creation')) return false;
  return kind === 'Job' || kind === 'Pod' || delete_policies.includes('hook-succeeded');
}
