import { z } from 'zod';
import type { ChangeView } from '../../engine/cache/change-view.ts';
import { heldRemovals } from '../../engine/clusters/removals.ts';
import { hasEnded } from '../../engine/state/rollout-history.ts';
import { Refused } from '../../model/reporting/errors.ts';
import type { ChangeId } from '../../model/resources/change.ts';
import { newDelivery } from '../../model/resources/delivery.ts';
import { sameJson } from '../../model/values/digest.ts';
import { type ControlInput, withControls } from '../controls/control.ts';
import { awaitsReturn } from '../controls/preview/addon-return.ts';
import { unavailableClustersAwaited } from '../controls/preview/skip-warnings.ts';
import { type ControlName, controls } from '../controls/send.ts';
import { type Runtime, readCache, requireCluster, viewOf } from '../runtime/runtime.ts';
import { liveRollouts } from '../status/rollout-report.ts';

export const offeredControl = z.enum(Object.keys(controls) as ControlName[]);

const offer = z.object({
  control: offeredControl,
  change: z.string(),
  scope: z.string(),
  revision: z.int(),
  stage: z.string().optional(),
  cluster: z.string().optional(),
  removals: z.boolean().optional(),
});
type StageOffer = z.infer<typeof offer>;

export const offersReport = z.object({
  items: z.array(offer).describe('Each with what to send to its control.'),
  restorable: z
    .array(z.string())
    .optional()
    .describe('The addons that are enabled again on the cluster, and would be back sooner with `now`.'),
});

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

/** As many clusters as a stage's message names. The others can be skipped from their own pages. */
const maxSkipOffers = 5;

function skipOffers({ scopeState, rollout, now }: ControlledRollout): StageOffer[] {
  const { change, scope, revision } = rollout.spec;
  const { stage, clusters } = unavailableClustersAwaited(scopeState, rollout, now);
  return clusters.first(maxSkipOffers).map((cluster) => ({ control: 'skip', change, scope, revision, stage, cluster }));
}

function offersOnRollouts(view: ChangeView, now: number, only?: ControlName): StageOffer[] {
  return view.allScopeStates().flatMap((scopeState) => {
    const rollout = scopeState.history.current;
    if (!rollout || (scopeState.edit && liveRollouts(scopeState).length === 0)) return [];
    const controlled = { view, scopeState, rollout, now };
    // Skips are asked for across all changes, where deciding every other control would visit each cluster.
    if (only === 'skip') return skipOffers(controlled);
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
      ...skipOffers(controlled),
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
  { change, cluster, control }: { change?: ChangeId; cluster?: string; control?: ControlName },
): Promise<z.infer<typeof offersReport>> {
  const cache = await readCache(runtime);
  const now = runtime.clock.now();
  if (cluster !== undefined) requireCluster(cache, cluster);
  const views = change === undefined ? cache.views() : [viewOf(runtime, cache, change)];
  return {
    items: views
      .flatMap((view) =>
        cluster === undefined ? offersOnRollouts(view, now, control) : offersOnCluster(view, cluster, now),
      )
      .filter((each) => (control ?? each.control) === each.control),
    restorable:
      cluster === undefined ? undefined : views.filter((view) => awaitsReturn(view, cluster, now)).map(({ id }) => id),
  };
}
