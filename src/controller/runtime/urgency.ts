import type { Cache } from '../../engine/cache/cache.ts';
import type { ChangeView } from '../../engine/cache/change-view.ts';
import { isInstalled } from '../../engine/state/delivery-facts.ts';
import { stateOf } from '../../engine/state/rollout-history.ts';
import type { DeliveryTarget } from '../../model/resources/delivery.ts';
import { isSwitchedOff } from '../../model/resources/switches.ts';

/** Why work goes ahead of all other work, in every queue and for every permit. */
export type Urgency = 'KillSwitch' | 'Rollback';

/**
 * Returns why a Delivery is urgent, if it is. It runs no rule, because it is asked whenever a key is put on a queue.
 */
export function urgencyOfDelivery(view: ChangeView, cluster: string): Urgency | undefined {
  const { wanted, work, edits = [] } = view.deliveries.get(cluster)?.status ?? {};
  const known = view.environment.clusters.get(cluster)?.resource;
  if (!wanted || !work || !known) return undefined;
  if (isSwitchedOff(known.metadata, view.killSwitch))
    return isInstalled({ wanted, progress: work.progress }) ? 'KillSwitch' : undefined;
  const atWork = edits.find(({ revision }) => revision === work.edit)?.wanted ?? wanted;
  const isGoingBack = atWork.intent === 'Restore' && work.progress !== 'Finished';
  const hasFailed = work.progress === 'Failed' && !work.refresh;
  const targets = [wanted, ...edits.flatMap((edit) => edit.wanted ?? [])];
  return isGoingBack || hasFailed || targets.some((target) => isRolledBack(view, target)) ? 'Rollback' : undefined;
}

export const urgencyOfCluster = (cache: Cache, cluster: string): Urgency | undefined =>
  cache
    .views()
    .map((view) => urgencyOfDelivery(view, cluster))
    .find(Boolean);

const isRolledBack = (view: ChangeView, { revision }: DeliveryTarget): boolean =>
  revision > 0 &&
  view
    .scopeStatesWithoutClusters()
    .some(
      ({ history, edits }) => history.rollbackOf(revision) || edits.some((each) => each.history.rollbackOf(revision)),
    );

/** Returns whether a change is urgent. Its reconciliation is what wakes its clusters for a rollback. */
export function urgencyOfChange({ rollouts }: ChangeView): Urgency | undefined {
  const isGoingBack = [...rollouts.values()].some(
    (each) => stateOf(each) !== 'RolledBack' && (each.spec.rollback || each.status?.halt?.rollBackAll),
  );
  return isGoingBack ? 'Rollback' : undefined;
}
