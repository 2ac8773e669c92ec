// Reads what one change has to do with Kubernetes on one cluster: its limits, or the versions that it upgrades to.
import { invalidPatternOf, selects } from '../../../model/expressions/selector.ts';
import type { FleetMember } from '../../../model/resources/cluster.ts';
import type { DeliveryStatus } from '../../../model/resources/delivery.ts';
import type { KubernetesTerms } from '../../../model/resources/kubernetes-terms.ts';
import type { Rollout } from '../../../model/resources/rollout.ts';
import { isOlder, minorOf } from '../../../model/values/version.ts';
import { type DeliveryFacts, failedRevision, isInFlight, isInstalled } from '../../state/delivery-facts.ts';
import { isPermitted } from '../../state/rollout-history.ts';
import type { Placement } from '../../state/scope-state.ts';
import type { LimitedChange, VersionLimit } from './order.ts';

/** One change on one cluster. Its facts leave out the other changes. */
export interface Participant {
  readonly member: FleetMember;
  readonly placement: Placement;
  readonly facts: DeliveryFacts;
  readonly status?: DeliveryStatus;
}

export function limitsOf({ member, facts }: Participant, rollout: Rollout | undefined): VersionLimit[] {
  const { revision = 0, kubernetes } = rollout?.spec ?? {};
  if (!kubernetes?.requires || !facts.selectedBy.includes(revision)) return [];
  const selecting = kubernetes.requires.filter(
    ({ selector = {} }) => !invalidPatternOf(selector) && selects(selector, member),
  );
  return [...new Map(selecting.map((each) => [each.release, each])).values()].flatMap(({ ranges, release, chart }) =>
    ranges.map((range) => ({ range, release, chart })),
  );
}

/** Returns whether the cluster has finished its revision, and no failure would take that revision back. */
function hasSettled({ placement: { scopeState, stage }, facts, status }: Participant): boolean {
  const { wanted, progress, health } = facts;
  if (!wanted || status?.applied !== wanted.revision) return false;
  const rollout = scopeState.history.rollout(wanted.revision);
  if (wanted.intent !== 'Deliver' || !rollout) return progress === 'Finished';
  return scopeState.history.hasPassed(rollout, stage) || (progress === 'Finished' && health === 'Healthy');
}

/** Lists the revisions that the cluster has yet to finish, oldest first, whether or not they will ever reach it. */
export function lackedRollouts(participant: Participant): Rollout[] {
  const { wanted } = participant.facts;
  const has = wanted?.intent === 'Deliver' && hasSettled(participant);
  const first = (wanted?.revision ?? 0) + (has ? 1 : 0);
  return participant.placement.scopeState.history.rollouts.filter(({ spec }) => spec.revision >= first);
}

/** Lists the revisions that can be expected on the cluster, if need be after an approval or a pause, oldest first. */
export function comingRollouts(participant: Participant): Rollout[] {
  const { placement, facts } = participant;
  const { history, scope } = placement.scopeState;
  if (facts.disabled || facts.observeOnly || scope.observeOnly || scope.withheld) return [];
  const passed = history.passed(placement.stage)?.revision;
  return lackedRollouts(participant).filter((rollout) => {
    const { revision, cancelled } = rollout.spec;
    const isOwn = facts.wanted?.revision === revision;
    const isGone = isOwn && (facts.wanted?.intent === 'Restore' || !isInstalled(facts));
    if (isGone || failedRevision(facts, history) === revision || history.rollbackOf(revision)) return false;
    if (!facts.selectedBy.includes(revision) && !isInstalled(facts)) return false;
    if (revision === passed || (isOwn && facts.slot)) return true;
    const isActive = rollout === history.current || rollout === history.newest;
    return isActive && !cancelled && !rollout.status?.halt && isPermitted(rollout, placement.stage);
  });
}

export function limitedChangeOf(participant: Participant): LimitedChange {
  const { placement, facts, status } = participant;
  const { change, history, scope } = placement.scopeState;
  const { wanted, lastGood } = facts;
  const isSettled = hasSettled(participant);
  const earlier = isSettled ? [] : [status?.applied, lastGood, wanted?.undoes];
  const isOwner = isInstalled(facts) && !(isSettled && scope.handsOver);
  const revisions = new Set(isOwner ? [...earlier, wanted?.revision] : []);
  const coming = comingRollouts(participant).at(-1);
  return {
    change,
    installed: [...revisions].flatMap((revision) => limitsOf(participant, history.rollout(revision ?? 0))),
    coming: coming && limitsOf(participant, coming),
  };
}

/** Returns the versions that an upgrade is expected to go through, until its driver has seen the cluster. */
function expectedSteps({ goal, steps }: NonNullable<KubernetesTerms['upgrade']>, version: string): string[] {
  const stepOf = (minor: number) => steps.find((each) => minorOf(each) === minor);
  const last = goal ?? stepOf(minorOf(version));
  if (!last || !isOlder(version, last)) return [];
  const between = Array.from({ length: minorOf(last) - minorOf(version) - 1 }, (_, at) => minorOf(version) + 1 + at);
  return [...between.map((minor) => stepOf(minor) ?? `1.${minor}`), last];
}

/** Returns the versions that a revision has yet to take the cluster's control plane to. */
export function stepsOf({ facts, status }: Participant, { spec }: Rollout, version: string): string[] {
  const upgrade = spec.kubernetes?.upgrade;
  if (!upgrade || !facts.selectedBy.includes(spec.revision)) return [];
  if (facts.wanted?.revision !== spec.revision) return expectedSteps(upgrade, version);
  if (facts.progress === 'Finished') return [];
  return (isInFlight(facts) ? status?.work?.kubernetes?.steps : undefined) ?? expectedSteps(upgrade, version);
}
