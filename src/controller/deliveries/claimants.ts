import type { ChangeKind } from '../../changes/kind.ts';
import type { Cache } from '../../engine/cache/cache.ts';
import type { ChangeView } from '../../engine/cache/change-view.ts';
import { invalidPatternOf, selects } from '../../model/expressions/selector.ts';
import type { Change } from '../../model/resources/change.ts';
import type { FleetMember } from '../../model/resources/cluster.ts';
import { isSwitchedOff } from '../../model/resources/switches.ts';
import type { RequestData } from '../../worker/contract.ts';

/** Returns the changes that `own` may compete with on a cluster. Another change in Observe mode claims nothing. */
export function claimantsOf(
  own: ChangeView,
  cluster: FleetMember,
  { cache, kinds }: { cache: Cache; kinds: readonly ChangeKind[] },
): Pick<RequestData, 'claimants' | 'releaseClaimants'> {
  const kindOf = ({ change }: ChangeView) => kinds.find(({ type }) => type.kind === change?.kind);
  const ownKind = kindOf(own);
  const known = cache.clusters.get(cluster.name)?.resource;
  const competing = cache.viewsByAge().flatMap((view) => {
    const { id, change } = view;
    const kind = kindOf(view);
    if (!change || !mayCompete(kind, ownKind) || change.metadata.deletionTimestamp) return [];
    if ((view !== own && change.spec.mode === 'Observe') || !isWanted(view, change, cluster)) return [];
    if (!known || isSwitchedOff(known.metadata, view.killSwitch)) return [];
    const delivery = view.deliveries.get(cluster.name)?.status;
    // What is recorded of a cluster that has been rebuilt since says nothing of this one.
    const status = delivery?.identity === known.status?.identity ? delivery : undefined;
    const newest = view.newest()?.spec;
    const upcomingDigest = newest?.revision === status?.applied ? undefined : newest?.content;
    return [{ kind, claimant: { change: id, spec: change.spec, checkpoint: status?.checkpoint, upcomingDigest } }];
  });
  return {
    claimants: competing.flatMap(({ kind, claimant }) => (kind === ownKind ? claimant : [])),
    releaseClaimants: competing.flatMap(({ kind, claimant }) => {
      const claims = kind?.releaseClaimsOf?.(claimant, cluster);
      return claims ? { ...claims, upcomingDigest: claimant.upcomingDigest } : [];
    }),
  };
}

const mayCompete = (one: ChangeKind | undefined, other: ChangeKind | undefined): boolean =>
  one === other || Boolean(one?.releaseClaimsOf && other?.releaseClaimsOf);

/** Returns whether the change selects the cluster. A change that is stalled on an invalid pattern keeps what it has. */
const isWanted = (view: ChangeView, { spec: { clusterSelector } }: Change, cluster: FleetMember): boolean =>
  invalidPatternOf(clusterSelector) ? view.deliveries.has(cluster.name) : selects(clusterSelector, cluster);
