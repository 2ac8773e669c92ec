// What `status` says when the fleet is not what Git says it should be.
import type { Cache } from '../../engine/cache/cache.ts';
import type { ChangeView } from '../../engine/cache/change-view.ts';
import { stateOf } from '../../engine/state/rollout-history.ts';
import type { Finding } from '../../model/reporting/reason.ts';
import { inScope } from '../../model/resources/rollout.ts';
import type { Source } from '../../model/resources/source.ts';
import { shortId } from '../../model/values/commit.ts';

export function findingsOfSource({ metadata, spec, status = {} }: Source): Finding[] {
  const object = `source/${metadata.name}`;
  const unsent = spec.commitStatus && status.commitStatuses?.error;
  const findings: (Finding | undefined | false | '')[] = [
    status.state === 'Failing' && { severity: 'Warning', code: 'SourceFailing', object, message: status.message ?? '' },
    unsent && {
      severity: 'Warning',
      code: 'CommitStatusFailing',
      object,
      message: `Commit statuses are not being sent: ${unsent}`,
    },
  ];
  return findings.flatMap((each) => each || []);
}

export function sourceFindings(cache: Cache): Finding[] {
  const partial = cache.partialCommit();
  const held: Finding[] = partial ? [{ severity: 'Warning', code: partial.reason, message: partial.message }] : [];
  return [...held, ...cache.sources().flatMap(findingsOfSource)];
}

/** Returns a warning for each scope whose newest revision is rolled back, since the files still ask for that one. */
export function rollbackFindings(view: ChangeView): Finding[] {
  if (view.needsRevision()) return [];
  return view.scopeStates().flatMap(({ scope, history: { newest } }): Finding | [] => {
    const isTakenBack = newest && (newest.spec.rollback || ['RollingBack', 'RolledBack'].includes(stateOf(newest)));
    // A deferred scope is rolled back because its files say so.
    if (!isTakenBack || scope.withheld) return [];
    const { revision, summary, commit } = newest.spec;
    const files = commit ? `commit ${shortId(commit)} still asks` : 'the files that were applied still ask';
    const message = `The fleet differs from Git: revision ${revision}${inScope(scope.name)} was rolled back, and ${files} for it (${summary}). Applying the same files again does not undo the rollback. Revert that edit, or commit a fix.`;
    return { severity: 'Warning', code: 'DiffersFromGit', object: view.id, message };
  });
}
