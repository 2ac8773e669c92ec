import { z } from 'zod';
import type { ChangeView } from '../../engine/cache/change-view.ts';
import { heldRemovals } from '../../engine/clusters/removals.ts';
import { hasEnded } from '../../engine/state/rollout-history.ts';
import { Refused } from '../../model/reporting/errors.ts';
import type { ChangeId } from '../../model/resources/change.ts';
import { newDelivery } from '../../model/resources/delivery.ts';
import { sameJson } from '../../model/values/digest.ts';
import { type ControlInput, withControls } from '../controls/control.ts';
import { type ControlName, controls } from '../controls/send.ts';
import { type Runtime, readCache, requireCluster, viewOf } from '../runtime/runtime.ts';
import { liveRollouts } from '../status/rollout-report.ts';

const offer = z.object({
  control: z.enum(Object.keys(controls) as ControlName[]),
  change: z.string(),
  scope: z.string(),
  revision: z.int(),
  stage: z.string().optional(),
  cluster: z.string().optional(),
  removals: z.boolean().optional(),
});
type StageOffer = z.infer<typeof offer>;

export const offersReport = z.object({ items: z.array(offer).describe('Each with what to send to its control.') });

type ControlledRollout = Omit<ControlInput, 'request'>;

const alters = (spec: object | undefined, edit: object | undefined): boolean =>
  !sameJson({ ...spec }, { ...spec, ...edit });

/** Returns whether the control would be accepted and change anything. Controls are pure, so asking writes nothing. */
function hasEffect(controlled: ControlledRollout, { control, ...request }: StageOffer): boolean {
  try {
    const { rollout, deliveries = [] } = controls[control].decide({
      ...controlled,
      request: { ...request, reason: '?' },
    });
    return (
      alters(controlled.rollout.spec, rollout) ||
      [...deliveries].some(([cluster, controls]) => {
        const { spec } = controlled.view.deliveries.get(cluster) ?? newDelivery(controlled.view.id, cluster);
        return alters(spec, withControls(spec, controlled.scopeState, controls));
      })
    );
  } catch (error) {
    if (error instanceof Refused) return false;
    throw error;
  }
}

function offersOf(
  controlled: ControlledRollout,
  names: readonly ControlName[],
  fields: Partial<StageOffer> = {},
): StageOffer[] {
  const { change, scope, revision } = controlled.rollout.spec;
  return names
    .map((control) => ({ control, change, scope, revision, ...fields }))
    .filter((each) => hasEffect(controlled, each));
}

function offersOnRollouts(view: ChangeView, now: number): StageOffer[] {
  return view.allScopeStates().flatMap((scopeState) => {
    const rollout = scopeState.history.current;
    if (!rollout || (scopeState.edit && liveRollouts(scopeState).length === 0)) return [];
    const controlled = { view, scopeState, rollout, now };
    // A stage without a soak would accept `complete` too, but to no effect.
    const isSoaking = (stage: string): boolean =>
      rollout.status?.stages.some(({ name, state }) => name === stage && state === 'Soaking') === true;
    return [
      ...(rollout.status?.reason === 'PassHold' ? offersOf(controlled, ['complete']) : []),
      ...offersOf(controlled, ['resume', 'retry', 'pause', 'expedite', 'cancel', 'rollback']),
      ...(heldRemovals(view).length > 0 ? offersOf(controlled, ['approve'], { removals: true }) : []),
      ...scopeState.scope.stages.flatMap(({ name: stage }) =>
        offersOf(controlled, isSoaking(stage) ? ['approve', 'complete'] : ['approve'], { stage }),
      ),
    ];
  });
}

function offersOnCluster(view: ChangeView, cluster: string, now: number): StageOffer[] {
  const own = view.deliveryContext(cluster, now)?.placement.scopeState;
  return (own ? [...own.edits.toReversed(), own] : []).flatMap((scopeState) => {
    const rollout = scopeState.history.current;
    if (!rollout) return [];
    // No stage of an ended rollout waits for a cluster, so `skip` would be accepted to no effect.
    const names: ControlName[] = hasEnded(rollout) ? ['retry', 'complete'] : ['retry', 'complete', 'skip'];
    return offersOf(
      { view, scopeState, rollout, now },
      scopeState.edit ? names.filter((name) => name !== 'complete') : names,
      {
        cluster,
      },
    );
  });
}

/** Returns the controls that would have an effect now: on `cluster` if it is given, or else on rollouts and stages. */
export async function listOffers(
  runtime: Runtime,
  { change, cluster }: { change?: ChangeId; cluster?: string },
): Promise<z.infer<typeof offersReport>> {
  const cache = await readCache(runtime);
  const now = runtime.clock.now();
  if (cluster !== undefined) requireCluster(cache, cluster);
  const views = change === undefined ? cache.views() : [viewOf(runtime, cache, change)];
  return {
    items: views.flatMap((view) =>
      cluster === undefined ? offersOnRollouts(view, now) : offersOnCluster(view, cluster, now),
    ),
  };
}
