import { failedClusterNames } from '../../controller/changes/failed-clusters.ts';
import { stateOf } from '../../engine/state/rollout-history.ts';
import { Refused } from '../../model/reporting/errors.ts';
import type { AuditEntry } from '../../model/reporting/report.ts';
import { deliveryType, newDelivery } from '../../model/resources/delivery.ts';
import { pauseAllName, pauseType } from '../../model/resources/pause.ts';
import { newResource } from '../../model/resources/resource.ts';
import { labelOfChange, namedScope } from '../../model/resources/rollout.ts';
import {
  appendPending,
  deletePause,
  isResumed,
  updateControls,
  withControlEvents,
} from '../../store/audited-controls.ts';
import { retryOnConflict } from '../../store/retry.ts';
import { requireRole } from '../runtime/access.ts';
import { type Runtime, readCache, requireCluster, viewOf } from '../runtime/runtime.ts';
import { type Control, type ControlInput, type ControlRequest, type Effect, withControls } from './control.ts';
import { approve, cancel, complete, expedite, pause, resume } from './progress.ts';
import { retry, skip } from './recovery.ts';
import type { ControlReport } from './report.ts';
import { rollback } from './rollback.ts';
import { selectRollouts } from './select-rollouts.ts';

export const controls = {
  pause: { action: 'Paused', decide: pause },
  resume: { action: 'Resumed', decide: resume },
  cancel: { action: 'Cancelled', decide: cancel },
  approve: { action: 'Approved', decide: approve },
  complete: { action: 'Completed', decide: complete },
  expedite: { action: 'Expedited', decide: expedite },
  retry: { action: 'Retried', decide: retry },
  skip: { action: 'Skipped', decide: skip },
  rollback: { action: 'RollbackRequested', decide: rollback },
} satisfies Record<string, { action: string; decide: Control }>;
export type ControlName = keyof typeof controls;

/** Writes a control into the specs of a change's Rollout or Deliveries. It needs no lock, and is audited. */
export async function sendControl(
  runtime: Runtime,
  name: ControlName,
  request: ControlRequest,
): Promise<ControlReport> {
  requireRole(runtime, 'operator');
  const { action } = controls[name];
  const sent = new Map<string, ControlReport['rollouts'][number]>();
  await retryOnConflict(async () => {
    const cache = await readCache(runtime, labelOfChange(request.change));
    const view = viewOf(runtime, cache, request.change);
    if (request.cluster !== undefined) requireCluster(cache, request.cluster);
    const scopes = selectRollouts(view, name, request, runtime.clock.now());
    const isSent = ({ rollout }: ControlInput): boolean => sent.has(rollout.metadata.name);
    // After a conflict, a scope that has taken the control must not pass it on to its next rollout.
    const left = ['pause', 'resume'].includes(name)
      ? scopes.map((inputs) => inputs.filter((input) => !isSent(input)))
      : scopes.filter((inputs) => !inputs.some(isSent));
    for (const { input, effect } of decideAll(left, name, sent.size > 0)) {
      const { revision, scope } = input.rollout.spec;
      const { change: object, cluster } = request;
      const reason = [effect.audited, request.reason].filter(Boolean).join(' ') || undefined;
      await write(runtime, input, effect, {
        action,
        object,
        revision,
        scope: namedScope(scope),
        stage: effect.stage,
        cluster,
        reason,
      });
      sent.set(input.rollout.metadata.name, { revision, scope, message: effect.message });
    }
  });
  return { change: request.change, rollouts: [...sent.values()] };
}

/**
 * Decides the control for every scope. In each, it goes to the first rollout that takes it; a pause or a resume goes to
 * all that do. Scopes that refuse are passed over, and the refusal is thrown only if all of them do.
 */
export function decideAll(
  scopes: readonly ControlInput[][],
  name: ControlName,
  hasSentAny: boolean,
): { input: ControlInput; effect: Effect }[] {
  const refusals: { input: ControlInput; error: Refused }[] = [];
  const decideOne = (input: ControlInput) => {
    try {
      return [{ input, effect: controls[name].decide(input) }];
    } catch (error) {
      if (!(error instanceof Refused)) throw error;
      refusals.push({ input, error });
      return [];
    }
  };
  const decided = scopes.flatMap((inputs) => {
    const taken = inputs.flatMap(decideOne);
    if (name === 'pause') return taken;
    const paused = name === 'resume' ? taken.filter(({ input }) => input.rollout.spec.paused) : [];
    return paused.length > 0 ? paused : taken.slice(0, 1);
  });
  // The revision's refusal tells the user more than that of an edit which is already done.
  const refusal =
    refusals.find(({ input }) => !input.scopeState.edit || stateOf(input.rollout) !== 'Done') ?? refusals[0];
  if (refusal && decided.length === 0 && !hasSentAny) throw refusal.error;
  return decided;
}

/** Stores a control with its audit event. Each Delivery gets an event of its own, since the process may die after any write. */
async function write(runtime: Runtime, input: ControlInput, effect: Effect, entry: AuditEntry): Promise<void> {
  const { store } = runtime;
  const { view, scopeState, rollout } = input;
  if (effect.rollout) {
    const isAboutFailures = effect.rollout.retries !== undefined || effect.rollout.rollback !== undefined;
    const clusters = isAboutFailures ? failedClusterNames(view, rollout) : undefined;
    const after = { ...rollout, spec: { ...rollout.spec, ...effect.rollout } };
    await updateControls(runtime, rollout, after, { ...entry, clusters });
  }
  for (const [cluster, controls] of effect.deliveries ?? []) {
    const blank = newDelivery(view.id, cluster);
    // A Delivery's status changes often and has no bearing here, so it is read again just before the write.
    await retryOnConflict(async () => {
      const delivery =
        (await store.get(deliveryType, blank.metadata.name)) ?? (await store.create(deliveryType, blank));
      const after = { ...delivery, spec: withControls(delivery.spec, scopeState, controls) };
      await updateControls(runtime, delivery, after, { ...entry, cluster });
    });
  }
}

/** Pauses every change, including those that are applied later. */
export async function pauseAll(runtime: Runtime, reason?: string): Promise<{ message: string; hint: string }> {
  requireRole(runtime, 'operator');
  const { store } = runtime;
  await retryOnConflict(async () => {
    const existing = await store.get(pauseType, pauseAllName);
    if (existing && !isResumed(existing)) return appendPending(store, existing);
    if (existing) await deletePause(runtime, existing);
    const after = newResource(pauseType, { name: pauseAllName }, { reason });
    await appendPending(store, await store.create(pauseType, await withControlEvents(runtime, { after }, {})));
  });
  return {
    message: 'Everything is paused: Sluice starts no new write to any cluster.',
    hint: 'To resume: sluice resume --all',
  };
}

/** Deletes the Pause that `pause --all` made. Other Pauses belong to whoever made them, such as a Git repository. */
export async function resumeAll(runtime: Runtime, reason?: string): Promise<{ message: string }> {
  requireRole(runtime, 'operator');
  const { store } = runtime;
  let wasPaused = false;
  await retryOnConflict(async () => {
    const own = await store.get(pauseType, pauseAllName);
    wasPaused ||= own !== undefined;
    if (own) await deletePause(runtime, own, reason);
  });
  const names = (await store.list(pauseType)).map(({ metadata }) => metadata.name);
  const others = names.filter((name) => name !== pauseAllName).map((name) => `Pause/${name}`);
  if (others.length > 0)
    throw new Refused(
      `everything is still paused by ${others.join(', ')}, which someone created as a resource; to resume, delete each of those Pause resources at its source`,
    );
  return {
    message: wasPaused
      ? 'Resumed. Rollouts and clusters that were paused individually stay paused.'
      : 'Nothing to resume: there was no pause of everything.',
  };
}
