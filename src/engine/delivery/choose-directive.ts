import type { DeliveryTarget } from '../../model/resources/delivery.ts';
import { type DeliveryFacts, isTargetedBy } from '../state/delivery-facts.ts';
import type { Placement } from '../state/scope-state.ts';
import type { Directive, Drive } from './directive.ts';
import { isRelabelled } from './relabelling.ts';
import { rolloutDirective } from './rollout-directive.ts';

/** What the rollout of one edit asks of a cluster. */
interface EditRequest {
  readonly edit: number;
  readonly directive: Directive;
  readonly isSuperseded: boolean;
}

/** What is to be done about one cluster, given what its revisions and each of its edits ask. */
export function directiveFor(placement: Placement, facts: DeliveryFacts, now: number): Directive {
  const own = rolloutDirective(placement, facts, now);
  const { wanted, editing } = facts;
  if (!wanted || !facts.edits || own.do === 'forget' || own.do === 'preview') return own;
  if (facts.disabled || isRelabelled(placement.scopeState, facts))
    return own.do === 'drive' ? { ...own, blames: editing?.revision } : own;
  const requests = editRequests(placement, facts, now);
  const chosen = choose(own, requests, editing?.revision);
  const directive = chosen ? forEdit(chosen, wanted) : own;
  if (directive.do !== 'drive') return directive;
  return watchedForAll(chosen ? directive : showingEdits(directive, requests, facts), own, requests, editing?.revision);
}

/** Newest first. */
function editRequests({ scopeState, stage }: Placement, whole: DeliveryFacts, now: number): EditRequest[] {
  return scopeState.edits.toReversed().flatMap((each) => {
    const edit = each.edit?.spec.revision ?? 0;
    const facts = each.seen(whole);
    if (!isTargetedBy(facts, edit)) return [];
    const directive = rolloutDirective({ scopeState: each, stage }, facts, now);
    return [{ edit, directive, isSuperseded: !each.history.current }];
  });
}

/** The edit whose request is followed. Undefined if it is the request of the cluster's revisions. */
function choose(
  own: Directive,
  requests: readonly EditRequest[],
  editing: number | undefined,
): EditRequest | undefined {
  const atWork = requests.find(({ edit }) => edit === editing);
  // A cluster that has failed an edit is made whole before anything else.
  if (atWork?.directive.do === 'admit' && atWork.directive.target.intent === 'Restore') return atWork;
  if (own.do === 'admit') return undefined;
  const next = requests.find((each) => each.directive.do === 'admit');
  if (next) return next;
  // An edit that has failed does not keep the cluster from being checked for a new revision, which may be the fix.
  if (own.do === 'vet') return requests.find(isOnTrial);
  if (atWork) return atWork;
  const isCountingDown = (directive: Directive): boolean => directive.do === 'rest' && directive.skip !== undefined;
  return isCountingDown(own) ? undefined : requests.find(({ directive }) => isCountingDown(directive));
}

const isOnTrial = ({ directive, isSuperseded }: EditRequest): boolean =>
  directive.do === 'drive' && directive.onTrial && !isSuperseded;

function forEdit({ edit, directive }: EditRequest, revision: DeliveryTarget): Directive {
  if (directive.do === 'drive') return { ...directive, target: revision, edit };
  return directive.do === 'admit' || directive.do === 'rest' ? { ...directive, edit } : directive;
}

/** A cluster with nothing left to do for its revisions shows the newest edit that it waits for, or has taken back. */
function showingEdits(drive: Drive, requests: readonly EditRequest[], { progress }: DeliveryFacts): Drive {
  if (drive.notice || progress !== 'Finished') return drive;
  for (const { edit, directive, isSuperseded } of requests) {
    if (isSuperseded) continue;
    if (directive.do === 'rest') return { ...drive, notice: directive.notice };
    if (directive.do === 'drive' && directive.target.intent === 'Restore')
      return { ...drive, edit, notice: directive.notice };
  }
  return drive;
}

/**
 * One observation serves every rollout that is on trial on the cluster. A failure counts against the edit that is
 * being delivered, or else against the newest of those on trial.
 */
function watchedForAll(
  drive: Drive,
  own: Directive,
  requests: readonly EditRequest[],
  editing: number | undefined,
): Drive {
  const trials = [
    ...requests.filter(isOnTrial),
    ...(own.do === 'drive' && own.onTrial ? [{ edit: undefined, directive: own }] : []),
  ];
  const drives = trials.flatMap(({ directive }) => (directive.do === 'drive' ? [directive] : []));
  const isDelivering = requests.some(
    ({ edit, directive }) => edit === editing && directive.do === 'drive' && directive.target.intent === 'Deliver',
  );
  const isAtWorkOnRevision = editing === undefined && own.do === 'drive' && own.act !== 'Never';
  const soakEnds = drives.flatMap((each) => each.soakEnds ?? []);
  return {
    ...drive,
    onTrial: trials.length > 0,
    gates: drives.find(({ gates }) => gates.length > 0)?.gates ?? [],
    soakEnds: soakEnds.length > 0 ? soakEnds : undefined,
    blames: isDelivering || isAtWorkOnRevision || trials.length === 0 ? editing : trials[0]?.edit,
  };
}
