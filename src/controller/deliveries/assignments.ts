// Turns what the engine knows of a cluster into the plain values that its driver and its gates are given.

import type { ChangeKind } from '../../changes/kind.ts';
import type { Cache } from '../../engine/cache/cache.ts';
import type { ChangeView } from '../../engine/cache/change-view.ts';
import { clusterOrderOf } from '../../engine/cache/facts.ts';
import type { LockRequest } from '../../engine/clusters/locks.ts';
import type { DeliveryContext } from '../../engine/delivery/context.ts';
import type { Drive, Precheck, Preview } from '../../engine/delivery/directive.ts';
import { editsOn } from '../../engine/edits/inputs.ts';
import { announcementOf } from '../../engine/policies/schedule.ts';
import { type WorkRules, workRulesOf } from '../../engine/records/work-rules.ts';
import { hasEnded } from '../../engine/state/rollout-history.ts';
import type { FleetMember } from '../../model/resources/cluster.ts';
import type { Announcement, DeliveryStatus, DeliveryTarget } from '../../model/resources/delivery.ts';
import type { Gate } from '../../model/resources/gate.ts';
import { isA } from '../../model/resources/resource.ts';
import { rolloutType } from '../../model/resources/rollout.ts';
import type { StoreEvent } from '../../store/contract.ts';
import type { RequestData } from '../../worker/contract.ts';
import { renderedFrom } from '../revisions/inputs/rendered-from.ts';
import { deliveryKey } from '../runtime/delivery-key.ts';
import { claimantsOf } from './claimants.ts';

/** What the engine asks of one change on one cluster at this moment. */
export interface Instructions {
  readonly directive: Drive | Precheck | Preview;
  /** The stored status of the Delivery. */
  readonly status: DeliveryStatus;
  readonly rules: WorkRules;
  readonly locks: LockRequest;
  /** A soak has ended, and its stage passes only once the cluster has been read without the help of watches. */
  readonly needsReread: boolean;
  /** What the cluster is told if it passes its precheck now. */
  readonly announcement?: Announcement;
}

/** Instructions, with all that is needed to call the driver and to check gates. */
export interface Assignment extends Instructions {
  readonly request: RequestData;
  /** The gates of the cluster's stage, and the cluster as it is labelled now. */
  readonly gates: { readonly all: readonly Gate[]; readonly cluster: FleetMember; readonly isAllPaused: boolean };
}

/** Returns the instructions, or undefined if the directive needs no driver. */
export function instructionsOf(view: ChangeView, context: DeliveryContext, now: number): Instructions | undefined {
  const { cluster, placement, facts, status, directive } = context;
  if (directive.do !== 'drive' && directive.do !== 'precheck' && directive.do !== 'preview') return undefined;
  const soakEnds = directive.do === 'drive' ? directive.soakEnds : undefined;
  return {
    directive,
    status,
    rules: workRulesOf(placement.scopeState.scope),
    locks: view.lockRequest(cluster.member.name, placement, facts),
    needsReread: soakEnds?.some((end) => !facts.rereadSince?.includes(end)) === true,
    announcement: directive.do === 'precheck' ? announcementOf(placement, facts, directive, now) : undefined,
  };
}

/** One Delivery at one moment, in the cache that holds it. */
export interface CachedDelivery {
  readonly cache: Cache;
  readonly kinds: readonly ChangeKind[];
  readonly view: ChangeView;
  readonly context: DeliveryContext;
  readonly now: number;
}

export function assignmentOf(delivery: CachedDelivery, instructions: Instructions): Assignment {
  const { cluster, placement } = delivery.context;
  const isAllPaused = delivery.cache.pauseAll() !== undefined;
  return {
    ...instructions,
    request: requestDataOf(delivery, instructions.directive.target),
    gates: { all: placement.stage.gates, cluster: cluster.member, isAllPaused },
  };
}

/** Describes what the driver is to be asked about `target`. Throws if the target's Rollout has been deleted. */
export function requestDataOf(
  { cache, kinds, view, context, now }: CachedDelivery,
  target: DeliveryTarget,
): RequestData {
  const { cluster, placement, facts, status, directive } = context;
  const { history, scope } = placement.scopeState;
  const digestOf = (revision: number | undefined) =>
    revision === undefined ? undefined : history.rollout(revision)?.spec.content;
  // A request without content would tell the driver to take the change off the cluster.
  if (!history.knows(target.revision)) throw new Error(`revision ${target.revision} of ${view.id} has been deleted`);
  const isWithdrawal = target.intent === 'Withdraw';
  // A kill switch or a change of labels withdraws the very revision that the cluster has.
  const withdrawn = facts.disabled || facts.removal ? target.revision : status.lastGood;
  return {
    id: deliveryKey(view.id, cluster.member.name),
    change: view.id,
    spec: view.change?.spec,
    ...renderInputsOf(view, context, target),
    target,
    edit: status.edits?.find(({ revision }) => revision === status.work?.edit)?.wanted,
    phase: scope.phases[target.pass]?.name ?? '',
    digests: {
      content: digestOf(target.revision),
      leaving: digestOf(isWithdrawal ? withdrawn : target.undoes),
      applied: digestOf(status.applied),
    },
    finished: status.work?.progress === 'Finished' && status.wanted?.revision === target.revision,
    lastGood: status.lastGood,
    ...claimantsOf(view, cluster.member, { cache, kinds }),
    ...(history.rollout(target.revision)?.spec.kubernetes?.upgrade && otherChangesOf(cache, view, context)),
    now,
    precheck: directive.do === 'precheck',
    stalls: scope.onFailure === 'Stall',
    onTrial: directive.do === 'drive' && directive.onTrial,
    held: directive.do !== 'drive' || directive.act !== 'Freely' || facts.obstacle !== undefined,
    wasAway: status.unavailableSince !== undefined || status.note?.reason === 'ConnectionLost',
    completed: view.deliveries.get(cluster.member.name)?.spec.completed,
    checkpoint: status.checkpoint,
  };
}

function otherChangesOf(
  cache: Cache,
  view: ChangeView,
  { cluster }: DeliveryContext,
): Pick<RequestData, 'orderedLimits' | 'othersApplied'> {
  const others = cache.views().filter((each) => each !== view);
  return {
    orderedLimits: clusterOrderOf(view.environment, cluster).installedLimits(),
    othersApplied: others.map(({ deliveries }) => deliveries.get(cluster.member.name)?.status?.applied).join(),
  };
}

/** An admitted cluster is rendered from pinned labels and Secrets. A preview or a precheck reads them as they are now. */
function renderInputsOf(
  view: ChangeView,
  context: DeliveryContext,
  target: DeliveryTarget,
): Pick<RequestData, 'cluster' | 'pins'> {
  const { cluster, placement, status, directive } = context;
  const revision = placement.scopeState.history.rollout(target.revision);
  if (!revision || directive.do === 'preview' || directive.do === 'precheck') return { cluster: cluster.member };
  return renderedFrom(view, cluster.member, { revision, edits: editsOn(status, placement.scopeState.editRollouts()) });
}

/** Lists the content that a worker need no longer keep once a rollout has ended or been deleted: all but the newest. */
export function outdatedContent(cache: Cache, event: StoreEvent): string[] {
  if (!('resource' in event) || !isA(rolloutType, event.resource)) return [];
  if (event.type === 'put' && !hasEnded(event.resource)) return [];
  const view = cache.view(event.resource.spec.change);
  return [event.resource, ...view.rollouts.values()].flatMap(({ spec: { content } }) =>
    content && content !== view.newest()?.spec.content ? content : [],
  );
}
