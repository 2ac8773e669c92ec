import type { Cache } from '../../../engine/cache/cache.ts';
import { DryRunCache } from '../../../engine/cache/dry-run-cache.ts';
import { deliveryType, newDelivery } from '../../../model/resources/delivery.ts';
import { isA } from '../../../model/resources/resource.ts';
import { inSlices } from '../../../system/time/slices.ts';
import type { Runtime } from '../../runtime/runtime.ts';
import { type ControlInput, type Effect, withControls } from '../control.ts';

/**
 * Returns a control's input as it will be once the effect is stored, so that the engine's own rules can say what
 * follows. The effect is written to a copy of the cache that is thrown away.
 */
export async function inputAfter(
  { kinds, signal }: Runtime,
  cache: Cache,
  input: ControlInput,
  effect: Effect,
): Promise<ControlInput> {
  const { view, scopeState, rollout, now } = input;
  const changes = [view.id, ...cache.relatedChanges(view.id)];
  const resources = cache.resources().filter((each) => !isA(deliveryType, each) || changes.includes(each.spec.change));
  const dryRun = new DryRunCache(kinds, []);
  const copy = dryRun.cache.view(view.id);
  const controlled = { ...rollout, spec: { ...rollout.spec, ...effect.rollout } };
  function* write(): Generator<void> {
    for (const resource of resources) yield dryRun.save(resource);
    dryRun.save(controlled);
    for (const [cluster, controls] of effect.deliveries ?? []) {
      const delivery = copy.deliveries.get(cluster) ?? dryRun.asNew(newDelivery(view.id, cluster));
      yield dryRun.save({ ...delivery, spec: withControls(delivery.spec, scopeState, controls) });
    }
  }
  await inSlices(write(), signal);
  dryRun.cache.setTime(now);
  const [after, stored] = [copy.scopeStateOf(controlled), copy.rollouts.get(rollout.metadata.name)];
  if (!after || !stored) throw new Error(`the copy of ${view.id} lacks revision ${rollout.spec.revision}`);
  return { ...input, view: copy, scopeState: after, rollout: stored };
}
