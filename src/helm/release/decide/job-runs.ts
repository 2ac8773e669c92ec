// A Job with a TTL disappears after its run, so the checkpoint records how that run ended.

import type { Outcome } from '../../../engine/kind/decision.ts';
import type { JobRun, ObjectHealth } from '../../../model/kubernetes/health.ts';
import { objectTitleOf } from '../../objects/spec/names.ts';
import type { ObservedObject } from '../../objects/spec/observed.ts';
import type { StepAction } from '../spec/actions.ts';
import type { RecordedJobRun, ReleaseCheckpoint } from '../spec/checkpoint.ts';
import type { ReleaseRequest } from '../spec/request.ts';
import { isRetry } from './drift.ts';
import type { ReleaseGoal } from './state.ts';

/** Marks the Jobs that their TTL has removed and that are to run again: after a failure, or on a retry. */
export function markReruns<Observed extends ObservedObject>(
  request: ReleaseRequest,
  { key }: ReleaseGoal,
  objects: readonly Observed[],
): readonly Observed[] {
  const runs = request.checkpoint?.runs;
  if (!runs || request.finished) return objects;
  const isDue = (run: RecordedJobRun | undefined): boolean =>
    run !== undefined && run.key !== key && (run.end === 'Failed' || (run.end === 'Unknown' && isRetry(request)));
  return objects.map((each) =>
    !each.found && isDue(runs[objectTitleOf(each.object)]) ? { ...each, runsAgain: true } : each,
  );
}

/** Returns the titles of the objects that an action may create anew. */
function writtenBy(action: StepAction): string[] {
  if (!['upgrade', 'rollback', 'repair', 'apply'].includes(action.verb)) return [];
  const written: readonly ObservedObject[] =
    'objects' in action ? action.objects : (action.release?.latest?.objects ?? []);
  return written.map(({ object }) => objectTitleOf(object));
}

/** Returns the runs of the Jobs that have a TTL, as they must be stored before the outcome's action is taken. */
export function jobRunsAfter(
  { checkpoint }: ReleaseRequest,
  key: string,
  objects: readonly ObjectHealth[],
  outcome: Outcome<StepAction>,
): ReleaseCheckpoint['runs'] {
  const known = checkpoint?.runs ?? {};
  const recorded = (title: string, run: JobRun): RecordedJobRun => ({
    ...run,
    key: known[title] && known[title].uid === run.uid ? known[title].key : key,
  });
  const seen = objects.flatMap(({ title, run }) => (run ? [[title, recorded(title, run)] as const] : []));
  // While helm's record is pending or failed, the release's objects are not judged, and their runs must not be lost.
  const runs = new Map([...(outcome.outcome === 'done' && !outcome.unhealthy ? [] : Object.entries(known)), ...seen]);
  for (const title of outcome.outcome === 'act' ? writtenBy(outcome.action) : []) {
    const run = runs.get(title);
    if (run) runs.set(title, { uid: run.uid, isSuperseded: true, key });
  }
  return runs.size > 0 ? Object.fromEntries(runs) : undefined;
}
