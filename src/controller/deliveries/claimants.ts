import type { Cache } from '../../engine/cache/cache.ts';
import type { ChangeView } from '../../engine/cache/change-view.ts';
import { selects } from '../../model/expressions/selector.ts';
import type { Member } from '../../model/resources/cluster.ts';
import { isSwitchedOff } from '../../model/resources/switches.ts';
import type { ClaimantData } from '../../worker/assignment.ts';

/** See `Job.claimants`. Another change that only observes claims nothing. */
export function claimantsOf(cache: Cache, own: ChangeView, cluster: Member): ClaimantData[] {
  const known = cache.clusters.get(cluster.name)?.resource;
  return cache.viewsByAge().flatMap((view) => {
    const { id, change } = view;
    if (!change || change.kind !== own.change?.kind || change.metadata.deletionTimestamp) return [];
    if ((view !== own && change.spec.mode === 'Observe') || !selects(change.spec.clusterSelector, cluster)) return [];
    if (!known || isSwitchedOff(known.metadata, view.killSwitch)) return [];
    const delivery = view.deliveries.get(cluster.name)?.status;
    // What is recorded of a cluster that has been rebuilt since says nothing of this one.
    const status = delivery?.identity === known.status?.identity ? delivery : undefined;
    const newest = view.newest()?.spec;
    const upcomingDigest = newest?.revision === status?.applied ? undefined : newest?.content;
    return [{ change: id, spec: change.spec, checkpoint: status?.checkpoint, upcomingDigest }];
  });
}
