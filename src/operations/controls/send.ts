import { deliveryType, newDelivery } from '../../model/delivery.ts';
import { InvalidInput, Refused } from '../../model/errors.ts';
import { pauseAllName, pauseType } from '../../model/pause.ts';
import { newResource } from '../../model/resource.ts';
import { labelOfChange, namedScope } from '../../model/rollout.ts';
import { suggest } from '../../model/wording.ts';
import { retryOnConflict } from '../../store/retry.ts';
import { requireRole } from '../access.ts';
import { journalOf, type Runtime, readWorld, requireCluster, viewOf } from '../runtime.ts';
import type { Aim, Control, ControlReport, ControlRequest, Effect } from './control.ts';
import { approve, cancel, complete, expedite, pause, resume } from './flow.ts';
import { retry, skip } from './recovery.ts';
import { rollback } from './rollback.ts';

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
  const { action, decide } = controls[name];
  const sent = new Map<string, ControlReport['rollouts'][number]>();
  await retryOnConflict(async () => {
    const aims = (await aimsOf(runtime, name, request)).filter(({ track }) => !sent.has(track.scope.name));
    for (const { aim, effect } of decideAll(aims, decide, sent.size > 0)) {
      const { revision, scope } = aim.rollout.spec;
      await write(runtime, aim, effect);
      sent.set(scope, { revision, scope, message: effect.message });
      const { change: object, cluster } = request;
      const reason = [effect.audited, request.reason].filter(Boolean).join(' ') || undefined;
      await journalOf(runtime).note({
        action,
        object,
        revision,
        scope: namedScope(scope),
        stage: effect.stage,
        cluster,
        reason,
      });
    }
  });
  return { change: request.change, rollouts: [...sent.values()] };
}

async function aimsOf(runtime: Runtime, name: ControlName, request: ControlRequest): Promise<Aim[]> {
  const world = await readWorld(runtime, labelOfChange(request.change));
  const view = viewOf(runtime, world, request.change);
  if (request.cluster !== undefined) requireCluster(world, request.cluster);
  const scopes = view.tracks().map(({ scope }) => scope.name);
  if (request.scope !== undefined && !scopes.includes(request.scope)) {
    throw new InvalidInput(`${view.id} has no scope "${request.scope}"; ${suggest(request.scope, scopes)}`);
  }
  const aims = view.tracks().flatMap((track) => {
    // An earlier revision that a late cluster is waiting to be approved for can be named too.
    const owed = track.scope.stages.map((stage) => track.ledger.unapproved(stage));
    const rollout =
      (name === 'approve' && owed.find((each) => each && each.spec.revision === request.revision)) ||
      track.ledger.current;
    const isMeant = request.scope === undefined || request.scope === track.scope.name;
    return rollout && isMeant ? [{ request, view, track, rollout, now: runtime.clock.now() }] : [];
  });
  const [first] = aims;
  if (!first) throw new Refused(`${view.id} has no rollout yet; see sluice status`);
  // Where revisions queue, scopes can be at different ones.
  const named = aims.filter(({ rollout }) => [undefined, rollout.spec.revision].includes(request.revision));
  if (named.length === 0)
    throw new Refused(`${view.id} is at revision ${first.rollout.spec.revision}, not ${request.revision}`);
  return named;
}

/** Scopes that refuse are passed over, unless all do. */
function decideAll(aims: readonly Aim[], decide: Control, hasSentAny: boolean): { aim: Aim; effect: Effect }[] {
  let refusal: Refused | undefined;
  const decided = aims.flatMap((aim) => {
    try {
      return [{ aim, effect: decide(aim) }];
    } catch (error) {
      if (!(error instanceof Refused)) throw error;
      refusal ??= error;
      return [];
    }
  });
  if (refusal && decided.length === 0 && !hasSentAny) throw refusal;
  return decided;
}

async function write({ store }: Runtime, { view, rollout }: Aim, effect: Effect): Promise<void> {
  if (effect.rollout) await store.update({ ...rollout, spec: { ...rollout.spec, ...effect.rollout } });
  for (const [cluster, controls] of effect.deliveries ?? []) {
    const blank = newDelivery(view.id, cluster);
    // A Delivery's status changes often and has no bearing here, so it is read again just before the write.
    await retryOnConflict(async () => {
      const delivery =
        (await store.get(deliveryType, blank.metadata.name)) ?? (await store.create(deliveryType, blank));
      await store.update({ ...delivery, spec: { ...delivery.spec, ...controls } });
    });
  }
}

/** Stops every change, those applied later too. */
export async function pauseAll(runtime: Runtime, reason?: string): Promise<{ message: string }> {
  requireRole(runtime, 'operator');
  const { store } = runtime;
  await retryOnConflict(async () => {
    if (await store.get(pauseType, pauseAllName)) return;
    await store.create(pauseType, newResource(pauseType, { name: pauseAllName }, { reason }));
    await journalOf(runtime).note({ action: 'PausedAll', object: `pause/${pauseAllName}`, reason });
  });
  return { message: 'Everything is paused: no new write goes to any cluster. To go on: sluice resume --all' };
}

/** Ends only its own Pause. Others belong to whoever made them, such as Git. */
export async function resumeAll(runtime: Runtime, reason?: string): Promise<{ message: string }> {
  requireRole(runtime, 'operator');
  const pauses = await runtime.store.list(pauseType);
  const own = pauses.find(({ metadata }) => metadata.name === pauseAllName);
  if (own) {
    await runtime.store.delete(own);
    await journalOf(runtime).note({ action: 'ResumedAll', object: `pause/${pauseAllName}`, reason });
  }
  const others = pauses.filter((each) => each !== own).map(({ metadata }) => `Pause/${metadata.name}`);
  if (others.length > 0)
    throw new Refused(`everything is still paused by ${others.join(', ')}; delete that where it was made`);
  return {
    message: own
      ? 'Resumed. Rollouts and clusters that were paused by name stay so.'
      : 'There was no pause on everything.',
  };
}
