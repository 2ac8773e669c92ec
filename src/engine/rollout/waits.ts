import { because, type Reason } from '../../model/reporting/reason.ts';
import type { Rollout, StageRecord } from '../../model/resources/rollout.ts';
import type { Step } from '../kind/scope.ts';
import { holdOnStart, isExempt } from '../ordering/windows.ts';
import { type Naming, nameless } from '../state/cohorts.ts';
import { hasReached, type Standing } from '../state/delivery-facts.ts';
import { hasBegun, isOpen } from '../state/rollout-history.ts';
import type { Place, Track } from '../state/scope-state.ts';
import { holdsBefore, rolloutCancelled, suspension } from './holds.ts';

/** What has stopped the whole rollout. Unlike its own reason, this names no cluster, so it changes seldom. */
export function stoppage(track: Track, rollout: Rollout): Reason | undefined {
  const { spec, status } = rollout;
  const { change, ledger, scope } = track;
  if (ledger.revocationOf(spec.revision)) {
    const remedy = scope.entry
      ? `To start anew: sluice retry ${change} --scope ${scope.name}`
      : `${track.edit ? 'Another edit of its Secrets or labels' : 'An edit of the change'} starts anew.`;
    const deferral = scope.entry?.deferred ? scope.entry.withheld : undefined;
    return deferral ?? because('RolloutRolledBack', `Revision ${spec.revision} was rolled back. ${remedy}`);
  }
  if (spec.cancelled) return rolloutCancelled(track);
  if (status?.halt) {
    const message = `Revision ${spec.revision} halted in stage ${status.halt.stage}. Apply a fix, or: ${track.command('retry')}`;
    return because('RolloutHalted', message);
  }
  return suspension(track, rollout);
}

export function earlierStep({ scope }: Track, { stage, pass }: Step, record: StageRecord | undefined): Reason {
  const name = scope.passes.length > 1 ? `${stage.name} (${pass.name})` : stage.name;
  return record?.state === 'Soaking' && record.until
    ? because('EarlierStage', `Waits for stage ${name}, which is soaking.`, Date.parse(record.until))
    : because('EarlierStage', `Waits for stage ${name} to pass.`);
}

/**
 * The last to end of all that a cluster waits for. Which window it will get is not known while something without
 * an end stands before it.
 */
export function lastWait(place: Place, standing: Standing, rollout: Rollout, now: number): Reason | undefined {
  const { entry } = place.track.scope;
  if (entry?.withheld && !hasBegun(rollout)) return entry.withheld;
  const waits = waitsOfStage(place, standing, rollout, { now });
  const earliest = Math.max(now, ...waits.map(({ until }) => (until ? Date.parse(until) : Infinity)));
  const errand = {
    track: place.track,
    standing,
    target: { revision: rollout.spec.revision, intent: 'Deliver' },
  } as const;
  return (earliest === Infinity || isExempt(errand) ? undefined : holdOnStart(errand, earliest)) ?? waits.at(-1);
}

/** What must happen before the cluster's stage is open to its next pass of the rollout, in that order. */
export function waitsOfStage(
  { track, stage }: Place,
  standing: Standing,
  rollout: Rollout,
  { now, describe = earlierStep, naming = nameless }: { now: number; describe?: typeof earlierStep; naming?: Naming },
): Reason[] {
  const { ledger } = track;
  const waits: Reason[] = [];
  let previousEnd: number | undefined;
  for (const step of track.steps) {
    const record = ledger.record(rollout, step.stage, step.passIndex);
    const isOwn = step.stage === stage && !hasReached(standing, rollout.spec.revision, step.passIndex);
    if (!ledger.hasPassed(rollout, step.stage, step.passIndex)) {
      if (!isOpen(record)) waits.push(...holdsBefore(track, rollout, step, { now, previousEnd, naming }));
      if (!isOwn && !track.isUnused(step.stage.name)) waits.push(describe(track, step, record));
    }
    if (isOwn) break;
    previousEnd = record?.end ? Date.parse(record.end) : undefined;
  }
  return waits;
}
