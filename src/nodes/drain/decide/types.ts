import type { Pod } from '../../../model/kubernetes/schemas.ts';
import type { Reason } from '../../../model/reporting/reason.ts';

/**
 * Selects the pods to evict. The first three fields are kubectl's flags: unless one is set, the pods that it covers
 * block their node.
 */
export interface DrainFilters {
  readonly ignoreDaemonSets?: boolean;
  readonly deleteEmptyDirData?: boolean;
  /** Evicts pods that no controller would replace. */
  readonly force?: boolean;
  /** Makes a pod that can write to a hostPath block its node. Set it for nodes that are about to be deleted. */
  readonly keepHostPathData?: boolean;
  /** Returns whether a pod is to be moved. By default every pod is. */
  moves?(pod: Pod): boolean;
}

export interface DrainOptions extends DrainFilters {
  /** The time limit for each node, counted from its `startedAt`. By default the drain waits forever. */
  readonly timeoutMs?: number;
  /**
   * After the timeout, the default `Stop` gives up. The others continue for as long again: `Evict` no longer spares
   * pods that are marked as not to be disturbed, and `Delete` does not spare budgets or last replicas either.
   */
  readonly afterTimeout?: 'Stop' | 'Evict' | 'Delete';
  /** Deletes pods from the start, whatever their budgets say. */
  readonly disableEviction?: boolean;
  /** The drain does not wait for a pod whose deletion is overdue by more than this. */
  readonly skipWaitForDeleteMs?: number;
}

/** A node that the caller has closed to the pods that are to move, by a cordon or a taint. */
export interface DrainingNode {
  readonly name: string;
  readonly startedAt: number;
  /**
   * The node itself may be harming its pods. A pod that is not ready is then deleted if its budget would hold it, and a
   * pod that blocks the node does not keep the others there.
   */
  readonly isSuspect?: boolean;
}

export interface Eviction {
  readonly namespace: string;
  readonly name: string;
  readonly uid: string;
  readonly node: string;
  /** The pod is deleted instead of evicted, so no budget protects it. */
  readonly deletes?: boolean;
}

export interface EvictionAttempt {
  readonly at: number;
  /** The resourceVersion of the budget that allowed the eviction. */
  readonly budgetVersion?: string;
  readonly refusal?: string;
}

/**
 * The state of a drain that cannot be read from the cluster. It is JSON, starts as `{}`, and is stored before any
 * eviction.
 */
export interface DrainMemory {
  /** The evictions that were requested and are not visible yet, by pod UID. */
  readonly attempts?: Readonly<Record<string, EvictionAttempt>>;
  /**
   * For each workload, the number of ready pods before it lost any, and the nodes that wait until as many are ready
   * again.
   */
  readonly owed?: Readonly<Record<string, { readonly ready: number; readonly nodes: readonly string[] }>>;
  /**
   * For each node, the pods that were there at the start and tolerate what closes it. Such pods that arrive later are
   * left alone.
   */
  readonly tolerant?: Readonly<Record<string, readonly string[]>>;
}

export interface NodeProgress {
  readonly name: string;
  /**
   * Nothing is evicted from a node that is TimedOut, or Blocked and not suspect. A node that no longer exists is
   * Drained.
   */
  readonly state: 'Draining' | 'Blocked' | 'TimedOut' | 'Drained';
  /** The number of pods that have yet to leave. */
  readonly remaining: number;
  /** The reasons that block the node, or else all that it waits or waited for. The most useful comes first. */
  readonly reasons: readonly Reason[];
  /**
   * The pods that a controller put on the node during the drain, since they tolerate what closes it. They are left
   * alone.
   */
  readonly returned: readonly string[];
}

export interface DrainPlan {
  /** The caller must store `memory` first, and then carry out these evictions. */
  readonly evictions: readonly Eviction[];
  readonly nodes: readonly NodeProgress[];
  readonly memory: DrainMemory;
  /** The time at which to plan again, even if nothing in the cluster changes. */
  readonly wakeAt?: number;
}
