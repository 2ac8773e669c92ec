import { needsRemovalApproval } from '../../engine/delivery/relabelling.ts';
import { isInFlight } from '../../engine/state/delivery-facts.ts';
import { isOpen, isPermitted, lacksApproval } from '../../engine/state/rollout-history.ts';
import { outlookOf } from '../../engine/status/outlook.ts';
import { InvalidInput, Refused } from '../../model/reporting/errors.ts';
import { counted, listNames } from '../../model/reporting/wording.ts';
import { durationArgument } from '../../model/values/duration.ts';
import {
  type Control,
  type ControlInput,
  type Effect,
  requireState,
  rolloutTitleOf,
  stageNamed,
  stateForReaders,
} from './control.ts';

const unfinished = ['Pending', 'Progressing', 'Paused', 'Halted'] as const;

export const pause: Control = (input) => {
  requireState(input, 'pause', unfinished);
  return {
    rollout: { paused: true },
    preview:
      'No more clusters start, the soak stops, and work in progress stops at its next safe point. A cluster that fails is still rolled back if the change asks for that.',
    message: 'Paused. Work in progress stops at its next safe point.',
  };
};

export const resume: Control = (input) => {
  const { rollout, scopeState } = input;
  if (!rollout.spec.paused) {
    const state = stateForReaders(input);
    const hint = state === 'Halted' || state === 'Cancelled' ? `; to try again: sluice retry ${scopeState.change}` : '';
    if (hint) throw new Refused(`${rolloutTitleOf(input)} is ${state}, not paused`, { hint });
  }
  return {
    rollout: { paused: undefined },
    preview: rollout.spec.paused
      ? 'The rollout is no longer paused, and continues where it stopped.'
      : 'The rollout is not paused.',
    message: rollout.spec.paused ? 'Resumed.' : 'The rollout was not paused.',
  };
};

export const cancel: Control = (input) => {
  requireState(input, 'cancel', [...unfinished, 'Cancelled']);
  return {
    rollout: { cancelled: true },
    preview: 'No more clusters get this revision. Clusters that already have it keep it.',
    message: 'Cancelled. Each cluster keeps the revision that it has.',
  };
};

/** Lists the relabelled clusters that the request names, and that wait for approval to lose the change. */
function selectedRemovals({ request, scopeState, view }: ControlInput): string[] {
  const held = scopeState
    .clustersIn(...scopeState.scope.stages)
    .where((facts) => needsRemovalApproval(scopeState, facts));
  return [...held].filter((name) => view.deliveries.has(name) && (request.cluster ?? name) === name).sort();
}

const approveRemovals: Control = (input) => {
  const names = selectedRemovals(input);
  if (names.length === 0)
    throw new Refused(
      `no removal of ${input.scopeState.change} is waiting for approval${input.request.cluster ? ` on ${input.request.cluster}` : ''}`,
    );
  const sinceOf = (name: string) => input.view.deliveries.get(name)?.status?.removal?.since;
  const listed = listNames(names, names.length, 20);
  return {
    deliveries: new Map(names.map((name) => [name, { approveRemoval: sinceOf(name) }])),
    audited: `Removal from ${listed}.`,
    preview: `${input.scopeState.change} is withdrawn from the clusters that its selector no longer matches: ${listed}.`,
    message: `Approved the removal from ${listed}.`,
  };
};

export const approve: Control = (input) => {
  const { stage, cluster, removals } = input.request;
  if (!removals && cluster === undefined) return approveStage(input);
  if (stage !== undefined) throw new InvalidInput('approve either a stage or removals, not both at once');
  return approveRemovals(input);
};

/** Approves a stage, which may be done before the rollout reaches it. */
const approveStage: Control = (input) => {
  const { request, rollout, scopeState } = input;
  if (stateForReaders(input) === 'Done' && request.stage === undefined && selectedRemovals(input).length > 0)
    return approveRemovals(input);
  const named = request.stage === undefined ? undefined : stageNamed(input, request.stage);
  const stage = named ?? scopeState.scope.stages.find((each) => lacksApproval(rollout, each));
  if (!stage || scopeState.history.unapproved(stage) !== rollout) requireState(input, 'approve', unfinished);
  if (!stage) throw new Refused(`no stage of ${rolloutTitleOf(input)} is waiting for approval`);
  if (!stage.approval) throw new Refused(`stage ${stage.name} does not require approval`);
  const approved = [...new Set([...(rollout.spec.approved ?? []), stage.name])];
  const remark = isPermitted(rollout, stage)
    ? ''
    : ' promoteThrough still keeps the revision from that stage. Once you raise it, no further approval is asked for.';
  const { revision, summary } = rollout.spec;
  const clusters = scopeState.targetedClusters(revision, [stage]);
  const names = clusters.size > 0 ? `: ${clusters.names()}` : '';
  const preview = `Revision ${revision} (${summary}) may enter stage ${stage.name}, which has ${counted(clusters.size, 'cluster')}${names}. The approval is for this revision only.${remark}`;
  return { rollout: { approved }, stage: stage.name, preview, message: `Approved for stage ${stage.name}.${remark}` };
};

/** Ends a soak. Soaks within a cluster's own work come first, since the stage waits for that work in any case. */
export const complete: Control = (input) => {
  const { request, scopeState, view } = input;
  const stages = request.stage === undefined ? scopeState.scope.stages : [stageNamed(input, request.stage)];
  const soaks = [...scopeState.clustersIn(...stages).where(isInFlight)].sort().flatMap((name) => {
    const { spec, status } = view.deliveries.get(name) ?? {};
    const soak = status?.work?.soak;
    return soak && soak !== spec?.completed && (request.cluster ?? name) === name
      ? [[name, { completed: soak }] as const]
      : [];
  });
  if (soaks.length === 0 && request.cluster !== undefined)
    throw new Refused(`${request.cluster} has no node pool or wave that is soaking`, {
      hint: "; to end the stage's soak, leave out --cluster",
    });
  if (soaks.length === 0 || (request.force && request.cluster === undefined))
    return completeHold(input) ?? completeStage(input);
  const names = listNames(
    soaks.map(([name]) => name),
    soaks.length,
  );
  return {
    deliveries: new Map(soaks),
    audited: `On ${names}.`,
    preview: `The current soak on ${names} ends, so the next step there may start at once.`,
    message: `Ended the current soak on ${names}.`,
  };
};

/** Ends the soak between two phases, if that is what the rollout waits for. */
function completeHold({ request, rollout, scopeState }: ControlInput): Effect | undefined {
  const step = scopeState.firstUnpassedStep(rollout);
  if (!step || rollout.status?.reason !== 'PassHold' || request.stage !== undefined) return undefined;
  const completed = [...(rollout.spec.completed ?? []), { stage: step.stage.name, pass: step.phase.name }];
  const warning = step.phase.irreversible ? ' Rollback is not possible once that phase has begun.' : '';
  return {
    rollout: { completed },
    preview: `The soak ends, so the ${step.phase.name} phase may start at once.${warning}`,
    message: `Ended the soak before the ${step.phase.name} phase.${warning}`,
  };
}

const completeStage: Control = (input) => {
  const { request, rollout, scopeState } = input;
  const named = request.stage === undefined ? undefined : stageNamed(input, request.stage);
  requireState(input, 'complete a stage of', ['Progressing', 'Paused']);
  const step = scopeState.firstUnpassedStep(rollout);
  if (!step || !isOpen(scopeState.history.record(rollout, step.stage, step.phaseIndex))) {
    const hint = rollout.status?.message && `. ${rollout.status.message}`;
    throw new Refused(`${rolloutTitleOf(input)} has no stage in progress`, { hint });
  }
  const stage = step.stage.name;
  if (named && named !== step.stage)
    throw new Refused(`stage ${named.name} is not in progress; the current stage is ${stage}`);
  const tally = scopeState.tally(rollout, step);
  const unready = tally.of('pending', 'unavailable', 'unhealthy', 'drifted', 'gated');
  if (!request.force && unready.size > 0) {
    throw new Refused(
      `stage ${stage} has clusters that are unfinished, unhealthy, drifted or waiting for a gate: ${unready.names()}`,
      { hint: '. To skip them, add --force' },
    );
  }
  if (!request.force && tally.of('healthy', 'soakingUnfinished', 'unobserved').size === 0) {
    throw new Refused(`stage ${stage} has no healthy cluster to show that the revision works`, {
      hint: '. To pass the stage anyway, add --force',
    });
  }
  const completed = [...(rollout.spec.completed ?? []), { stage, pass: step.phase.name, force: request.force }];
  const skipped = unready.size > 0 ? ` The stage does not wait for ${unready.names()}.` : '';
  return {
    rollout: { completed },
    stage,
    audited: request.force ? 'With --force.' : undefined,
    preview: `The rest of the soak of stage ${stage} is left out, so the stage may pass at once.${skipped}`,
    message: `Ended the soak of stage ${stage}.${skipped}`,
  };
};

/** Lets a rollout ignore windows. A second request replaces the first. */
export const expedite: Control = (input) => {
  const { reason, ignoreExclusions, soak, from } = input.request;
  if (!reason?.trim())
    throw new InvalidInput('expedite requires a reason for the audit log', { hint: '; add --reason' });
  durationArgument('the soak', soak);
  if (from !== undefined) stageNamed(input, from);
  // A finished rollout may still have late clusters that wait for their windows.
  requireState(
    input,
    'expedite',
    outlookOf(input.scopeState, input.now) === 'moving' ? [...unfinished, 'Done'] : unfinished,
  );
  const grants = [
    `ignores maintenance windows${ignoreExclusions ? ' and exclusions' : ''}`,
    ...(soak ? [`soaks for at most ${soak}`] : []),
    ...(from ? [`starts at stage ${from}`] : []),
  ].join(', ');
  const message = `Expedited: the rollout ${grants}. Approvals and gates still apply.`;
  return {
    rollout: { expedite: { reason, ignoreExclusions, soak, from } },
    preview: `The rollout ${grants}. Approvals and gates still apply.`,
    message,
    audited: `The rollout ${grants}.`,
  };
};
