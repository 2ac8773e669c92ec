// A scope's revisions and each of its edits may all ask something of one cluster. This file picks what it does.
import type { DeliveryTarget } from '../../model/resources/delivery.ts';
import { type DeliveryFacts, isTargetedBy } from '../state/delivery-facts.ts';
import type { Placement } from '../state/scope-state.ts';
import type { Directive, Drive } from './directive.ts';
import { isRelabelled } from './relabelling.ts';
import { rolloutDirective } from './rollout-directive.ts';

/** What the rollout of one edit asks of a cluster. */
interface EditDirective {
  readonly edit: number;
  readonly directive: Directive;
  readonly isSuperseded: boolean;
}

/** Returns what is to be done about one cluster under one change. This is the engine's entry point for Deliveries. */
export function directiveFor(placement: Placement, facts: DeliveryFacts, now: number): Directive {
  const ofRevisions = rolloutDirective(placement, facts, now);
  const { wanted, editing } = facts;
  if (!wanted || !facts.edits || ofRevisions.do === 'forget' || ofRevisions.do === 'preview') return ofRevisions;
  if (facts.disabled || isRelabelled(placement.scopeState, facts))
    return ofRevisions.do === 'drive' ? { ...ofRevisions, blamedEdit: editing?.revision } : ofRevisions;
  const edits = editDirectivesOf(placement, facts, now);
  const chosen = chooseEdit(ofRevisions, edits, editing?.revision);
  const directive = chosen ? forEdit(chosen, wanted) : ofRevisions;
  if (directive.do !== 'drive') return directive;
  return withAllTrials(
    chosen ? directive : withEditShown(directive, edits, facts),
    ofRevisions,
    edits,
    editing?.revision,
  );
}

/** Lists what each edit asks of the cluster, the newest edit first. */
function editDirectivesOf({ scopeState, stage }: Placement, whole: DeliveryFacts, now: number): EditDirective[] {
  return scopeState.edits.toReversed().flatMap((each) => {
    const edit = each.edit?.spec.revision ?? 0;
    const facts = each.factsForRollout(whole);
    if (!isTargetedBy(facts, edit)) return [];
    const directive = rolloutDirective({ scopeState: each, stage }, facts, now);
    return [{ edit, directive, isSuperseded: !each.history.current }];
  });
}

/** Returns the edit whose directive is followed, or undefined if that of the cluster's revisions is. */
function chooseEdit(
  ofRevisions: Directive,
  edits: readonly EditDirective[],
  editing: number | undefined,
): EditDirective | undefined {
  const ofEditUnderWay = edits.find(({ edit }) => edit === editing);
  // A cluster on which an edit has failed loses that edit before it does anything else.
  if (ofEditUnderWay?.directive.do === 'admit' && ofEditUnderWay.directive.target.intent === 'Restore')
    return ofEditUnderWay;
  if (ofRevisions.do === 'admit') return undefined;
  const next = edits.find((each) => each.directive.do === 'admit');
  if (next) return next;
  // An edit that has failed does not keep the cluster from being checked for a new revision, which may be the fix.
  if (ofRevisions.do === 'precheck') return edits.find(isOnTrial);
  if (ofEditUnderWay) return ofEditUnderWay;
  const isCountingDown = (directive: Directive): boolean => directive.do === 'wait' && directive.skip !== undefined;
  return isCountingDown(ofRevisions) ? undefined : edits.find(({ directive }) => isCountingDown(directive));
}

const isOnTrial = ({ directive, isSuperseded }: EditDirective): boolean =>
  directive.do === 'drive' && directive.onTrial && !isSuperseded;

function forEdit({ edit, directive }: EditDirective, revision: DeliveryTarget): Directive {
  if (directive.do === 'drive') return { ...directive, target: revision, edit };
  return directive.do === 'admit' || directive.do === 'wait' ? { ...directive, edit } : directive;
}

/** Makes a cluster that has finished its revisions show the newest edit that it waits for, or has taken back. */
function withEditShown(drive: Drive, edits: readonly EditDirective[], { progress }: DeliveryFacts): Drive {
  if (drive.notice || progress !== 'Finished') return drive;
  for (const { edit, directive, isSuperseded } of edits) {
    if (isSuperseded) continue;
    if (directive.do === 'wait') return { ...drive, notice: directive.notice };
    if (directive.do === 'drive' && directive.target.intent === 'Restore')
      return { ...drive, edit, notice: directive.notice };
  }
  return drive;
}

/**
 * Makes one observation serve every rollout that is on trial on the cluster. A failure counts against the edit that is
 * being delivered, or else against the newest rollout on trial.
 */
function withAllTrials(
  drive: Drive,
  ofRevisions: Directive,
  edits: readonly EditDirective[],
  editing: number | undefined,
): Drive {
  const trials = [
    ...edits.filter(isOnTrial),
    ...(ofRevisions.do === 'drive' && ofRevisions.onTrial ? [{ edit: undefined, directive: ofRevisions }] : []),
  ];
  const drives = trials.flatMap(({ directive }) => (directive.do === 'drive' ? [directive] : []));
  const isDelivering = edits.some(
    ({ edit, directive }) => edit === editing && directive.do === 'drive' && directive.target.intent === 'Deliver',
  );
  const isAtWorkOnRevision = editing === undefined && ofRevisions.do === 'drive' && ofRevisions.act !== 'Never';
  const soakEnds = drives.flatMap((each) => each.soakEnds ?? []);
  return {
    ...drive,
    onTrial: trials.length > 0,
    gates: drives.find(({ gates }) => gates.length > 0)?.gates ?? [],
    soakEnds: soakEnds.length > 0 ? soakEnds : undefined,
    blamedEdit: isDelivering || isAtWorkOnRevision || trials.length === 0 ? editing : trials[0]?.edit,
  };
}
