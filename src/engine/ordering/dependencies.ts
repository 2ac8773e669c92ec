import { because, type Reason } from '../../model/reporting/reason.ts';
import type { ChangeId } from '../../model/resources/change.ts';
import type { DeliveryTarget } from '../../model/resources/delivery.ts';
import { type DeliveryFacts, isInFlight, isInstalled } from '../state/delivery-facts.ts';
import { mayReach } from '../state/rollout-history.ts';
import type { Placement, ScopeState } from '../state/scope-state.ts';

/** What the rules of one change know of another on the same cluster. */
export interface Neighbour {
  readonly change: ChangeId;
  readonly state: 'Missing' | 'Unselected' | 'Disabled' | 'Leaving' | 'Absent' | 'Working' | 'Ailing' | 'Ready';
  /** Set while its newest revision is meant for the cluster, and has not reached it. */
  readonly lacks?: { readonly revision: number; readonly scope: string; readonly stage: string };
}

function stateOf(facts: DeliveryFacts, newest: number): Neighbour['state'] {
  if (facts.disabled) return 'Disabled';
  if (!facts.selectedBy.includes(newest)) return isInstalled(facts) ? 'Leaving' : 'Unselected';
  if (!facts.wanted || facts.wanted.intent === 'Withdraw') return 'Absent';
  if (isInFlight(facts) || facts.health === 'Unknown') return 'Working';
  return facts.progress === 'Finished' && facts.health === 'Healthy' ? 'Ready' : 'Ailing';
}

/** A change as those that depend on it see it. */
export function asDependency({ scopeState, stage }: Placement, facts: DeliveryFacts): Neighbour {
  const revision = scopeState.history.newest?.spec.revision;
  if (revision === undefined) return { change: scopeState.change, state: 'Absent' };
  const state = stateOf(facts, revision);
  const isBehind = state === 'Ready' && (facts.wanted?.revision ?? 0) < revision && facts.skipped !== revision;
  const lacks = isBehind ? { revision, scope: scopeState.scope.name, stage: stage.name } : undefined;
  return { change: scopeState.change, state, lacks };
}

/** A change as those that it depends on see it: undefined unless it is on the cluster. */
export function asDependent({ scopeState }: Placement, facts: DeliveryFacts): Neighbour | undefined {
  if (!isInstalled(facts)) return undefined;
  const isGoing = facts.disabled && facts.progress !== 'Failed';
  return { change: scopeState.change, state: isGoing ? 'Disabled' : 'Ready' };
}

const explanations: Record<Exclude<Neighbour['state'], 'Ready'>, (change: ChangeId) => Reason> = {
  Missing: (change) => because('DependencyMissing', `It depends on ${change}, which does not exist. Apply that.`),
  Unselected: (change) =>
    because('DependencyMissing', `It depends on ${change}, which does not select this cluster. Widen that selector.`),
  Leaving: (change) =>
    because('DependencyMissing', `It depends on ${change}, which is to be withdrawn from this cluster.`),
  Disabled: (change) =>
    because('DependencyDisabled', `It is held as it is while ${change}, on which it depends, is switched off here.`),
  Absent: (change) => because('AwaitingDependency', `It starts once ${change} is on this cluster, and healthy.`),
  Working: (change) => because('AwaitingDependency', `It starts once ${change} is done on this cluster, and healthy.`),
  Ailing: (change) => because('DependencyUnhealthy', `It starts once ${change} is healthy again on this cluster.`),
};

/** Why a change that is on the cluster would not be updated there, if a kill switch is the cause. */
export function heldBySwitch({ dependencies = [] }: DeliveryFacts): Reason | undefined {
  const disabled = dependencies.find(({ state }) => state === 'Disabled');
  return disabled && explanations.Disabled(disabled.change);
}

/** Whether the dependency's newer revision can still be expected here, be it after a fix or an approval. */
function isOnItsWay({ environment }: ScopeState, { change, lacks }: Neighbour): boolean {
  const other = environment.neighbour(change);
  if (other.isEdited) return true;
  const scopeState = other.scopeStates.find(({ scope }) => scope.name === lacks?.scope);
  const stage = scopeState?.scope.stages.find(({ name }) => name === lacks?.stage);
  const rollout = lacks && scopeState?.history.rollout(lacks.revision);
  if (!scopeState || !stage || !rollout) return false;
  return !rollout.spec.cancelled && !rollout.spec.rollback && mayReach(rollout, stage) && !scopeState.scope.observeOnly;
}

function holdOnDelivery(
  { scopeState, stage }: Placement,
  facts: DeliveryFacts,
  target: DeliveryTarget,
): Reason | undefined {
  const { dependencies = [] } = facts;
  const unready = dependencies.flatMap(({ change, state }) => (state === 'Ready' ? [] : explanations[state](change)));
  if (unready.length > 0) return heldBySwitch(facts) ?? unready[0];
  // What a stage has passed was proven with the dependency as it then was. Only a revision on trial may need a newer.
  const rollout = scopeState.history.rollout(target.revision);
  if (!rollout || rollout.spec.expedite || scopeState.history.hasPassed(rollout, stage, target.pass)) return undefined;
  const behind = dependencies.find((each) => isOnItsWay(scopeState, each));
  return (
    behind &&
    because(
      'AwaitingDependency',
      `It starts once the newest revision of ${behind.change} has reached this cluster, or is cancelled or rolled back.`,
    )
  );
}

/** A kill switch leaves dependents in place, and waits only for those that are being switched off with it. */
function holdOnWithdrawal({ dependents = [], disabled }: DeliveryFacts): Reason | undefined {
  const dependent = dependents.find(({ state }) => !disabled || state === 'Disabled');
  return (
    dependent &&
    because('StillNeeded', `It is withdrawn once ${dependent.change}, which depends on it, has left this cluster.`)
  );
}

/** `dependsOn`: what must happen on the cluster before it turns to `target`. Nothing ever holds a rollback. */
export function holdOnOrder(placement: Placement, facts: DeliveryFacts, target: DeliveryTarget): Reason | undefined {
  if (target.intent === 'Restore') return undefined;
  return target.intent === 'Withdraw' ? holdOnWithdrawal(facts) : holdOnDelivery(placement, facts, target);
}
