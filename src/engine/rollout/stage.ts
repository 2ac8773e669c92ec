// Decides when a stage passes: its clusters are done, healthy and through their gates, and its soak has elapsed.
import { because, type Reason, reasonOf } from '../../model/reporting/reason.ts';
import { counted } from '../../model/reporting/wording.ts';
import { toTimestamp } from '../../model/resources/resource.ts';
import { isWithdrawal, type Rollout, type StageRecord, type StageState } from '../../model/resources/rollout.ts';
import { parseDuration } from '../../model/values/duration.ts';
import type { RolloutStep } from '../kind/scope.ts';
import { businessLength } from '../ordering/windows.ts';
import type { ClusterSet } from '../state/cohorts.ts';
import { type DeliveryFacts, isInFlight, returnsByItself } from '../state/delivery-facts.ts';
import { completionOf, lacksApproval } from '../state/rollout-history.ts';
import type { ScopeState } from '../state/scope-state.ts';
import type { Tally } from '../state/tally.ts';
import { awaitingRestart } from './holds.ts';
import { continueSoak, pauseSoak } from './soak.ts';
import { unchangedSince } from './unchanged.ts';

/** A step that has opened, and whose failures are within `maxFailures`. */
export interface OpenStep {
  readonly scopeState: ScopeState;
  readonly rollout: Rollout;
  readonly step: RolloutStep;
  readonly tally: Tally;
  readonly record: StageRecord;
  readonly now: number;
}

export interface StageUpdate {
  record: StageRecord;
  wakeAt?: number;
}

/** Returns the record of a stage that is not soaking at the moment. The stage keeps the time that it has soaked. */
export const withoutRunningSoak = (record: StageRecord, state: StageState, why: Reason | undefined): StageRecord => ({
  ...record,
  state,
  soak: pauseSoak(record.soak),
  ...reasonOf(why),
});

const passStage = ({ record, now }: OpenStep, remark?: Reason): StageUpdate => ({
  record: { ...withoutRunningSoak(record, 'Done', remark), end: toTimestamp(now) },
});

/** Decides whether an open stage has passed and, if not, what it waits for. */
export function judgeStage(open: OpenStep): StageUpdate {
  const { rollout, step, tally, record } = open;
  if (completionOf(rollout, step)?.force)
    return passStage(open, because('Forced', `Stage ${step.stage.name} was passed with sluice complete --force.`));
  if (isSkippedByExpedite(open))
    return passStage(
      open,
      because('Expedited', `Stage ${step.stage.name} was not waited for: the rollout was expedited to a later stage.`),
    );
  if (tally.all.size === tally.of('skipped').size) return judgeWithoutClusters(open);
  const pending = tally.of('pending');
  if (pending.size > 0) return { record: withoutRunningSoak(record, 'Progressing', progressOf(tally)) };
  if (tally.of('unavailable').size > 0 && !record.soak) {
    return { record: withoutRunningSoak(record, ...stateWhileUnavailable(open)) };
  }
  return judgeHealth(open);
}

const isSkippedByExpedite = ({ scopeState, rollout, step }: OpenStep): boolean =>
  scopeState.stagesAfter(step.stage).some(({ name }) => name === rollout.spec.expedite?.from);

function progressOf(tally: Tally): Reason {
  const done = tally
    .of('healthy', 'unhealthy', 'drifted', 'gated', 'unobserved')
    .where((each) => !isInFlight(each)).size;
  return because('ClustersPending', `${done} of ${counted(tally.all.size, 'cluster')} done.`);
}

function listUnavailable(away: ClusterSet): string {
  const isUnreachable = ({ reachability }: DeliveryFacts): boolean => reachability === 'Unreachable';
  const groups = { Unreachable: away.where(isUnreachable), Paused: away.where((facts) => !isUnreachable(facts)) };
  return Object.entries(groups)
    .flatMap(([state, group]) => (group.size > 0 ? `${state}: ${group.names()}.` : []))
    .join(' ');
}

/** Returns the state and reason of a stage that waits for unavailable clusters. A planned outage does not block it. */
function stateWhileUnavailable({ scopeState, tally }: OpenStep): [StageState, Reason] {
  const away = tally.of('unavailable').where((facts) => !returnsByItself(facts));
  if (away.size === 0) return ['Progressing', awaitingRestart(tally.of('unavailable').names())];
  const skip = scopeState.command('skip', `--cluster ${away.oneName()}`);
  return [
    'Blocked',
    because('ClustersUnavailable', `${listUnavailable(away)} To continue without ${away.oneName()}: ${skip}`),
  ];
}

const isLastWithClusters = ({ scopeState, rollout, step }: OpenStep): boolean =>
  scopeState
    .stagesAfter(step.stage)
    .every((later) => scopeState.tally(rollout, { ...step, stage: later }).all.size === 0);

function judgeWithoutClusters(open: OpenStep): StageUpdate {
  const { scopeState, rollout, step, tally, record } = open;
  const { stage } = step;
  if (scopeState.edit && tally.all.size === 0)
    return passStage(open, because('NotAffected', `The edit affects no cluster of stage ${stage.name}.`));
  const disabled = scopeState
    .clustersIn(stage)
    .where((facts) => facts.disabled && facts.selectedBy.includes(rollout.spec.revision));
  if (tally.all.size === 0 && disabled.size > 0) return judgeWhileDisabled(open, disabled);
  if (stage.allowEmpty) return passStage(open);
  const isEmptiedBySelector = tally.all.size === 0 && scopeState.cohorts(stage).size > 0;
  if (isLastWithClusters(open) || isEmptiedBySelector) {
    const approvalNote = lacksApproval(rollout, stage) ? ' A cluster that joins it later waits for approval.' : '';
    const warning = because(
      'NothingToJudge',
      `Stage ${stage.name} passed without testing the revision, because it has no cluster to update.${approvalNote}`,
    );
    return passStage(open, isWithdrawal(rollout) ? undefined : warning);
  }
  const remedy = `set allowEmpty on the stage, or pass it this once: ${scopeState.command('complete', '--force')}`;
  const why =
    tally.all.size === 0
      ? because('EmptyStage', `Stage ${stage.name} matches no registered cluster. Correct its selector, ${remedy}`)
      : because(
          'AllSkipped',
          `Every cluster of stage ${stage.name} was skipped or is only observed. Make a cluster available, ${remedy}`,
        );
  return { record: withoutRunningSoak(record, 'Blocked', why) };
}

/** A kill switch may well be someone's answer to this very revision, so it must not open the way to later stages. */
function judgeWhileDisabled(open: OpenStep, disabled: ClusterSet): StageUpdate {
  const { scopeState, step, record } = open;
  const { name } = step.stage;
  if (step.stage.allowEmpty || isLastWithClusters(open)) {
    const message = `Stage ${name} passed without testing the revision, while a kill switch had disabled the addon on ${disabled.names()}.`;
    return passStage(open, because('NothingToJudge', message));
  }
  const message = `Stage ${name} cannot test the revision, because a kill switch has disabled the addon on ${disabled.names()}. Enable it again, set allowEmpty on the stage, or pass it this once: ${scopeState.command('complete', '--force')}`;
  return { record: withoutRunningSoak(record, 'Blocked', because('ClustersDisabled', message)) };
}

const driftReason = ({ scopeState }: OpenStep, drifted: ClusterSet): Reason =>
  because(
    'ClustersDrifted',
    `The soak is stopped by drift on ${drifted.names()}: later stages would not get what was edited by hand. ` +
      `Put the edit in ${scopeState.change}, or undo it: sluice retry ${scopeState.change} --cluster ${drifted.oneName()}`,
  );

/**
 * Holds a stage in which no cluster has really run the revision. The last stage is not held, since it has no later
 * stage to protect.
 */
function holdIfUnproven(open: OpenStep): StageUpdate | undefined {
  const { scopeState, rollout, step, tally, record } = open;
  const healthy = tally.of('healthy', 'soakingUnfinished');
  if (healthy.cohorts.some(({ facts }) => !facts.unproven)) return undefined;
  if (completionOf(rollout, step) || isLastWithClusters(open)) return undefined;
  const why = because(
    'ClustersNotProven',
    `The soak cannot start: no pod has run revision ${rollout.spec.revision} on ${healthy.names()} yet. ` +
      `To see why: sluice why ${healthy.oneName()}. To continue anyway: ${scopeState.command('complete')}`,
  );
  const endsByItself = healthy.cohorts.some(({ facts }) => facts.unproven === 'Scheduled');
  return { record: withoutRunningSoak(record, endsByItself ? 'Soaking' : 'Blocked', why) };
}

/** Passes a healthy stage without its soak if the revision has changed none of its clusters. */
function passIfUnchanged(open: OpenStep): StageUpdate | undefined {
  const { scopeState, rollout, step, tally } = open;
  const passed = unchangedSince(scopeState, step.stage, tally);
  if (passed === undefined || tally.of('unavailable', 'failed').size > 0) return undefined;
  const message = `Stage ${step.stage.name} needed no soak: revision ${rollout.spec.revision} gives its clusters the same as revision ${passed}, which it has passed.`;
  return passStage(open, because('NotAffected', message));
}

function judgeHealth(open: OpenStep): StageUpdate {
  const { scopeState, tally, record } = open;
  const unhealthy = tally.of('unhealthy');
  if (unhealthy.size > 0) {
    const why = because('ClustersUnhealthy', `The soak is waiting for ${unhealthy.names()} to be healthy again.`);
    return { record: withoutRunningSoak(record, 'Soaking', why) };
  }
  const drifted = tally.of('drifted');
  if (drifted.size > 0) return { record: withoutRunningSoak(record, 'Blocked', driftReason(open, drifted)) };
  const gated = tally.of('gated');
  if (gated.size > 0) {
    const why = because('GatesHolding', `The soak is waiting for the gates to pass on ${gated.names()}.`);
    return { record: withoutRunningSoak(record, 'Soaking', why) };
  }
  // A lack of observation leaves the soak's record alone, so that a short gap still counts when it has closed.
  const unobserved = tally.of('unobserved');
  if (unobserved.size > 0) {
    const why = because(
      'NotObserved',
      `The soak is waiting for the controller to check the health of ${unobserved.names()}.`,
    );
    return { record: { ...record, state: 'Soaking', ...reasonOf(why) } };
  }
  if (tally.of('healthy', 'soakingUnfinished').size > 0)
    return passIfUnchanged(open) ?? holdIfUnproven(open) ?? judgeSoak(open);
  if (tally.of('unavailable').size > 0) {
    const [state, why] = stateWhileUnavailable(open);
    return { record: { ...record, state, ...reasonOf(why) } };
  }
  const why = because(
    'NoHealthyCluster',
    `No cluster of stage ${record.name} is healthy at this revision. Apply a fix, or try again: ${scopeState.command('retry')}`,
  );
  return { record: withoutRunningSoak(record, 'Blocked', why) };
}

function lengthOfSoak({ scopeState, rollout, step, tally, record, now }: OpenStep): number {
  const gatesEndSoak = tally.of('healthy', 'soakingUnfinished').cohorts.every(({ facts }) => facts.gating === 'Proven');
  if (step.phase.withoutSoak || completionOf(rollout, step) || gatesEndSoak) return 0;
  const cap = rollout.spec.expedite?.soak;
  const start = record.soak ? Date.parse(record.soak.start) : now;
  const length = businessLength(scopeState, scopeState.clustersIn(step.stage), step.stage.soak, start);
  return cap === undefined ? length : Math.min(length, parseDuration(cap));
}

function judgeSoak(open: OpenStep): StageUpdate {
  const { scopeState, step, tally, record, now } = open;
  const lengthMs = lengthOfSoak(open);
  const { soak, endsAt, nextAt } = continueSoak(record.soak, now, lengthMs, scopeState.scope.maxObservationGapMs);
  if (endsAt > now) {
    const why = because(
      'Soaking',
      `Stage ${step.stage.name} is soaking${isWithdrawal(open.rollout) ? '' : ': its clusters must stay healthy'}. To end the soak early: ${scopeState.command('complete')}`,
      endsAt,
    );
    return { record: { ...record, state: 'Soaking', soak, ...reasonOf(why) }, wakeAt: nextAt };
  }
  const soaked = { ...record, soak };
  if (tally.of('unavailable').size > 0) return { record: withoutRunningSoak(soaked, ...stateWhileUnavailable(open)) };
  if (tally.of('soakingUnfinished').size > 0)
    return { record: withoutRunningSoak(soaked, 'Progressing', progressOf(tally)) };
  const ended = { ...soak, end: soak.end ?? toTimestamp(now) };
  const silent = lengthMs > 0 ? notRereadSince(ended.end, open) : undefined;
  if (!silent?.size) return passStage({ ...open, record: soaked });
  const why = because(
    'NotObserved',
    `The soak has ended. The stage passes after a last health check of ${silent.names()}.`,
  );
  return { record: { ...record, state: 'Soaking', soak: ended, ...reasonOf(why) } };
}

/**
 * Returns the clusters that have not been read since the soak ended. A watch that has gone silent reports no trouble,
 * so each cluster is read once more before the stage passes.
 */
function notRereadSince(end: string, { scopeState, rollout, step, tally }: OpenStep): ClusterSet | undefined {
  if (scopeState.environment.trustStored) return undefined;
  return tally
    .of('healthy')
    .where(
      ({ wanted, rereadSince }) =>
        wanted?.revision === rollout.spec.revision && wanted.pass === step.phaseIndex && !rereadSince?.includes(end),
    );
}
