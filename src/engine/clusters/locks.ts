import { because, type Reason } from '../../model/reporting/reason.ts';
import type { ChangeId } from '../../model/resources/change.ts';
import type { Disruption, Work } from '../../model/resources/delivery.ts';
import { sameJson } from '../../model/values/digest.ts';

/** What one change has taken of one cluster, or wants to. */
export interface Claim {
  readonly nodeLock?: boolean;
  readonly disruption?: Disruption;
}

/** Another change that is in the way. */
export interface Obstacle {
  readonly kind: 'NodeLock' | 'Disruption';
  readonly change: ChangeId;
}

export const explainObstacle = ({ kind, change }: Obstacle): Reason =>
  kind === 'NodeLock'
    ? because('NodeLocked', `It starts when ${change}, which holds this cluster's nodes, is finished or rolled back.`)
    : because('ClusterBusy', `It goes on when ${change} is done disrupting this cluster, or soaks.`);

/**
 * What stored work holds. A change that is stalled, held or soaking disrupts nothing, but keeps the node lock.
 * A provider goes on replacing nodes after an outage or a pause has taken the work's slot.
 */
export function locksHeldBy(work: Work | undefined): Claim | undefined {
  const isActive = work?.disrupting && work.progress === 'Underway' && (work.slot || work.disruption === 'Nodes');
  const disruption = isActive ? work.disruption : undefined;
  return work?.nodeLock || disruption ? { nodeLock: work?.nodeLock, disruption } : undefined;
}

/** Workloads are upgraded side by side. Every other disruption has the cluster to itself. */
function clash(one: Disruption = 'None', other: Disruption = 'None'): boolean {
  return one !== 'None' && other !== 'None' && !(one === 'Workloads' && other === 'Workloads');
}

/**
 * Who holds each cluster's node lock, and who is disrupting it. Both are read off the Deliveries, so taking a lock
 * and recording the intent to act are one write, and a lock cannot outlive its holder.
 */
export class ClusterLocks {
  readonly #claims = new Map<string, Map<ChangeId, Claim>>();

  /** Says whether that is news. */
  set(cluster: string, change: ChangeId, claim: Claim | undefined): boolean {
    const claims = this.#claims.get(cluster) ?? new Map<ChangeId, Claim>();
    if (sameJson(claims.get(change), claim)) return false;
    if (claim) claims.set(change, claim);
    else claims.delete(change);
    if (claims.size > 0) this.#claims.set(cluster, claims);
    else this.#claims.delete(cluster);
    return true;
  }

  obstacle(cluster: string, change: ChangeId, wanted: Claim): Obstacle | undefined {
    const others = [...(this.#claims.get(cluster) ?? [])].filter(([id]) => id !== change);
    const holder = wanted.nodeLock && others.find(([, { nodeLock }]) => nodeLock)?.[0];
    if (holder) return { kind: 'NodeLock', change: holder };
    const disrupter = others.find(([, { disruption }]) => clash(disruption, wanted.disruption))?.[0];
    return disrupter === undefined ? undefined : { kind: 'Disruption', change: disrupter };
  }
}
