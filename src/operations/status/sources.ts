// What `status` says when the fleet is not what Git says it should be.
import type { Cache } from '../../engine/cache/cache.ts';
import type { ChangeView } from '../../engine/cache/change-view.ts';
import { stateOf } from '../../engine/state/rollout-history.ts';
import type { ScopeState } from '../../engine/state/scope-state.ts';
import type { Finding } from '../../model/reporting/reason.ts';
import { inScope, notEditedSince, type Rollout } from '../../model/resources/rollout.ts';
import type { Source } from '../../model/resources/source.ts';
import { shortId } from '../../model/values/commit.ts';

/** Returns the first line of a Source's message, which has one line for each problem of a refused commit. */
export function briefMessageOf(source: string, message = ''): string {
  const [first = '', ...others] = message.split('\n');
  return others.length > 0 ? `${first} (there are more problems: sluice source sync ${source})` : first;
}

export function findingsOfSource({ metadata, spec, status = {} }: Source): Finding[] {
  const object = `source/${metadata.name}`;
  const findings: Finding[] = [];
  const warn = (code: Finding['code'], message: string) =>
    findings.push({ severity: 'Warning', code, object, message });
  if (status.state === 'Failing') warn('SourceFailing', briefMessageOf(metadata.name, status.message));
  const unsent = spec.commitStatus && status.commitStatuses?.error;
  if (unsent) warn('CommitStatusFailing', `Commit statuses are not being sent: ${unsent}`);
  return findings;
}

export function sourceFindings(cache: Cache): Finding[] {
  const partial = cache.partialCommit();
  const held: Finding[] = partial ? [{ severity: 'Warning', code: partial.reason, message: partial.message }] : [];
  return [...held, ...cache.sources().flatMap(findingsOfSource)];
}

const isTakenBack = (rollout: Rollout): boolean =>
  rollout.spec.rollback !== undefined || ['RollingBack', 'RolledBack'].includes(stateOf(rollout));

/**
 * Returns the rolled-back rollouts that the files still ask for: the newest revision, and each later edit of inputs that
 * have not been edited again.
 */
function takenBackIn({ history: { newest }, edits }: ScopeState): Rollout[] {
  if (!newest) return [];
  const later = edits.flatMap(({ edit }) => (edit && edit.spec.revision > newest.spec.revision ? edit : []));
  return [newest, ...notEditedSince(later)].filter(isTakenBack);
}

export function rollbackFindings(view: ChangeView): Finding[] {
  if (view.needsRevision()) return [];
  // A deferred scope is rolled back because its files say so.
  const scopeStates = view.scopeStates().filter(({ scope }) => !scope.withheld);
  return scopeStates.flatMap(takenBackIn).map((rollout) => {
    const { revision, scope, summary, commit } = rollout.spec;
    const verb = stateOf(rollout) === 'RolledBack' ? 'was' : 'is being';
    const files = commit ? `commit ${shortId(commit)} still asks` : 'the files that were applied still ask';
    const message = `The fleet differs from ${commit ? 'Git' : 'its files'}: revision ${revision}${inScope(scope)} ${verb} rolled back, and ${files} for it (${summary}). Applying the same files again does not undo the rollback. Revert that edit, or ${commit ? 'commit' : 'apply'} a fix.`;
    return { severity: 'Warning', code: 'DiffersFromGit', object: view.id, message };
  });
}
