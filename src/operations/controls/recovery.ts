import type { DeliveryContext } from '../../engine/delivery/context.ts';
import { keepsFinishedWork, rollsBackWholeScope } from '../../engine/kind/policies.ts';
import { type DeliveryFacts, hasReached, isAvailable } from '../../engine/state/delivery-facts.ts';
import { stateOf } from '../../engine/state/rollout-history.ts';
import { InvalidInput, Refused } from '../../model/reporting/errors.ts';
import { listNames } from '../../model/reporting/wording.ts';
import {
  type Control,
  type ControlInput,
  type Effect,
  nameOf,
  rolloutTitleOf,
  selectedClusters,
  stateForReaders,
} from './control.ts';

const isStuck = ({ failure, progress }: DeliveryFacts): boolean =>
  failure !== undefined || progress === 'Failed' || progress === 'Stalled';

export const retry: Control = (input) => {
  const { request, rollout } = input;
  const { spec, status } = rollout;
  // A cluster that was finished and has drifted or fallen ill since is touched only when it is named.
  const hasGoneWrong = ({ facts: { progress, health, drifted } }: DeliveryContext): boolean =>
    request.cluster !== undefined &&
    !input.scopeState.edit &&
    progress === 'Finished' &&
    (health === 'Unhealthy' || drifted === true);
  const stuck = selectedClusters(input).filter(
    (each) => isStuck(each.facts) || each.facts.leftOut || hasGoneWrong(each),
  );
  const canRestore = stuck.some(
    ({ facts: { wanted, health, progress } }) =>
      wanted?.intent === 'Restore' &&
      health !== 'Healthy' &&
      !(rollsBackWholeScope(input.scopeState.scope) && progress === 'Finished'),
  );
  if (input.scopeState.history.restartsAfterRollback(rollout) && !canRestore) return startAnew(input);
  if (spec.rollback && !canRestore) return deliverAgain(input);
  // Lifting the halt would start the whole scope again, which is not what a stuck rollback needs.
  if (canRestore && rollsBackWholeScope(input.scopeState.scope)) return retrying(stuck, hasGoneWrong);
  const isForWhole = request.cluster === undefined && request.stage === undefined;
  if (isForWhole && (status?.halt || spec.cancelled)) {
    return {
      rollout: { retries: (spec.retries ?? 0) + 1, cancelled: undefined },
      preview: describeContinuing(input, stuck),
      message: 'The rollout continues, and any failed clusters are retried.',
    };
  }
  if (status?.halt?.rollBackAll) requireWhole(input);
  if (stuck.length === 0) throw nothingToRetry(input);
  return retrying(stuck, hasGoneWrong);
};

function describeContinuing({ rollout: { spec, status } }: ControlInput, stuck: readonly DeliveryContext[]): string {
  const failed = stuck.filter(({ facts }) => isStuck(facts)).map(nameOf);
  const again =
    failed.length > 0
      ? ` Revision ${spec.revision} is tried again, unchanged, on ${listNames(failed, failed.length)}.`
      : '';
  return `The rollout ${status?.halt?.rollBackAll ? 'starts again from the first stage' : 'continues'}.${again}`;
}

function nothingToRetry(input: ControlInput): Refused {
  const { request, scopeState } = input;
  const drifted = scopeState.edit ? undefined : selectedClusters(input).find(({ facts }) => facts.drifted);
  const hint =
    drifted &&
    `. To undo the drift on ${nameOf(drifted)}: ${scopeState.command('retry', `--cluster ${nameOf(drifted)}`)}`;
  return new Refused(`nothing to retry: ${request.cluster ?? rolloutTitleOf(input)} has not failed`, { hint });
}

function retrying(stuck: readonly DeliveryContext[], hasGoneWrong: (each: DeliveryContext) => boolean): Effect {
  const [first] = stuck;
  const kept = stuck.length === 1 && first && hasGoneWrong(first) ? first.facts.wanted?.revision : undefined;
  const repair = kept ? ` It applies revision ${kept} again, which the cluster already has.` : '';
  return {
    deliveries: new Map(
      stuck.map((each) => [
        nameOf(each),
        { retries: each.facts.retries + 1, redeliver: hasGoneWrong(each) || undefined, skip: undefined },
      ]),
    ),
    preview: `Sluice tries again on ${listNames(stuck.map(nameOf), stuck.length)}.${repair}`,
    message: `Retrying on ${listNames(stuck.map(nameOf), stuck.length)}.`,
  };
}

function requireWhole(input: ControlInput): void {
  if (input.request.cluster !== undefined || input.request.stage !== undefined)
    throw new Refused(
      `${rolloutTitleOf(input)} was rolled back on every cluster, so it can only be retried as a whole`,
      { hint: '; leave out --cluster and --stage' },
    );
}

function startAnew(input: ControlInput): Effect {
  const { rollout, scopeState } = input;
  const { withheld } = scopeState.scope;
  if (withheld?.deferred) throw new Refused(withheld.why.message);
  if (stateOf(rollout) !== 'RolledBack')
    throw new Refused(`${rolloutTitleOf(input)} is still rolling back; retry once the rollback has finished`);
  requireWhole(input);
  const message = 'The rollout starts again from the first stage.';
  return { rollout: { rollback: undefined, retries: (rollout.spec.retries ?? 0) + 1 }, preview: message, message };
}

/**
 * Delivers a rolled-back revision again, under the rollback policy `UnfinishedWork`. Such a change names a goal, which
 * is still right once the cause of its rollback has been mended.
 */
function deliverAgain(input: ControlInput): Effect {
  const { scopeState } = input;
  const subject = scopeState.edit ? 'its Secrets or labels are edited again' : 'what the change delivers is edited';
  if (!keepsFinishedWork(scopeState.scope))
    throw new Refused(`${rolloutTitleOf(input)} stays rolled back until ${subject}`);
  if (stateForReaders(input) === 'RollingBack')
    throw new Refused(`${rolloutTitleOf(input)} is still rolling back; retry once the rollback has finished`);
  requireWhole(input);
  const message = 'The rollout starts again from the first stage, as a new revision.';
  return { rollout: { again: true }, preview: message, message };
}

export const skip: Control = (input) => {
  const { request, rollout, scopeState } = input;
  const { revision } = rollout.spec;
  if (request.cluster === undefined && request.stage === undefined) {
    throw new InvalidInput(
      'say what to skip: one cluster with --cluster, or all unfinished clusters of a stage with --stage',
    );
  }
  const isFine = (facts: DeliveryFacts): boolean =>
    hasReached(facts, revision, scopeState.scope.phases.length - 1) &&
    facts.health === 'Healthy' &&
    !facts.drifted &&
    facts.gating !== 'Holding' &&
    facts.reachability !== 'Unreachable';
  const skipped = selectedClusters(input).filter(
    ({ facts }) => !isFine(facts) || stateForReaders(input) === 'RollingBack',
  );
  if (skipped.length === 0)
    throw new Refused(
      `nothing to skip: ${request.cluster ?? `every cluster of stage ${request.stage}`} is done and healthy`,
    );
  const names = listNames(skipped.map(nameOf), skipped.length);
  const failed = skipped.find(({ facts }) => facts.failure?.revision === revision);
  const hint =
    failed &&
    `To try ${nameOf(failed)} again once it is mended: ${scopeState.command('retry', `--cluster ${nameOf(failed)}`)}`;
  const later = rollout.spec.rollback ? 'is still rolled back later' : 'still gets the revision later';
  const afterwards = failed ? '' : ` A skipped cluster ${later}; to prevent that, pause the cluster.`;
  return {
    stage: request.stage,
    deliveries: new Map(
      skipped.map((each) => [nameOf(each), { skip: { revision, leaveOut: isAvailable(each.facts) } }]),
    ),
    preview: `The rollout stops waiting for ${names}, and a failure there does not halt it.${afterwards}`,
    message: `The rollout no longer waits for ${names}.${afterwards}`,
    hint,
  };
};
