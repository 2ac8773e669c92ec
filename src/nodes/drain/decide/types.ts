import type { Pod } from '../../../model/kubernetes/schemas.ts';
import type { Reason } from '../../../model/reporting/reason.ts';

/** Which pods go. The first three are kubectl's flags of the same names: without them, such pods block their node. */
export interface DrainFilters {
  readonly ignoreDaemonSets?: boolean;
  readonly deleteEmptyDirData?: boolean;
  /** Evict pods that no controller would replace. */
  readonly force?: boolean;
  /** For nodes that are about to be deleted: a pod that can write to a hostPath blocks its node. */
  readonly keepHostPathData?: boolean;
  /** Default: every pod. */
  moves?(pod: Pod): boolean;
}

export interface DrainOptions extends DrainFilters {
  /** For each node, from its `startedAt`. Without one the drain waits for good. */
  readonly timeoutMs?: number;
  /**
   * `Stop`, the default, gives up. The others go on for as long again: `Evict` no longer spares pods that are marked
   * as not to be disturbed, and `Delete` does not spare budgets or last replicas either.
   */
  readonly afterTimeout?: 'Stop' | 'Evict' | 'Delete';
  /** Delete pods from the start, whatever their budgets say. */
  readonly disableEviction?: boolean;
  /** Do not wait for a pod whose deletion is overdue by more than this. */
  readonly skipWaitForDeleteMs?: number;
}

/** A node that the caller has closed to the pods that are to move, by a cordon or a taint. */
export interface DrainingNode {
  readonly name: string;
  readonly startedAt: number;
  /**
   * The node may be what harms its pods. One that is not ready is deleted if its budget would hold it, and one that
   * blocks the node keeps no other there.
   */
  readonly isSuspect?: boolean;
}

export interface Eviction {
  readonly namespace: string;
  readonly name: string;
  readonly uid: string;
  readonly node: string;
  /** A plain deletion, which no budget stops. */
  readonly deletes?: boolean;
}

export interface EvictionAttempt {
  readonly at: number;
  /** The version of the pod's budget that allowed it. */
  readonly budgetVersion?: string;
  readonly refusal?: string;
}

/** What a drain cannot see in the cluster. It is JSON, starts as `{}`, and is stored before any eviction is made. */
export interface DrainMemory {
  /** By UID, the evictions that have been asked for and do not show yet. */
  readonly attempts?: Readonly<Record<string, EvictionAttempt>>;
  /** By workload: how many pods were ready before it lost any, and the nodes that wait until as many are again. */
  readonly owed?: Readonly<Record<string, { readonly ready: number; readonly nodes: readonly string[] }>>;
  /** By node, the pods that were there at first although it is not closed to them. Their like that come later stay. */
  readonly tolerant?: Readonly<Record<string, readonly string[]>>;
}

export interface NodeProgress {
  readonly name: string;
  /** Nothing is evicted from a node that is TimedOut, or Blocked and not suspect. One that no longer exists is Drained. */
  readonly state: 'Draining' | 'Blocked' | 'TimedOut' | 'Drained';
  /** The pods that have yet to go. */
  readonly remaining: number;
  /** What blocks it, or all that it waits or waited for, the most telling first. */
  readonly reasons: readonly Reason[];
  /** Pods that a controller put there during the drain, as they tolerate what closes the node. They are left alone. */
  readonly returned: readonly string[];
}

export interface DrainPlan {
  /** To be made now, once `memory` is stored. */
  readonly evictions: readonly Eviction[];
  readonly nodes: readonly NodeProgress[];
  readonly memory: DrainMemory;
  /** When to plan again even if nothing in the cluster changes. */
  readonly wakeAt?: number;
}
