import type { OperationStatus, ProviderProblem } from '../contract/operations.ts';
import { type GkeOperation, lacksCapacity } from './account.ts';

/** GKE's own repairs say nothing about a request of Sluice's. */
const poolWork = ['CREATE_NODE_POOL', 'DELETE_NODE_POOL', 'UPGRADE_NODES', 'SET_NODE_POOL_SIZE'];

export const isRunning = (operation: GkeOperation | undefined): boolean =>
  operation !== undefined && operation.status !== 'DONE';

export function gkeProblemOf(message: string, conditions: GkeOperation['nodepoolConditions']): ProviderProblem {
  const codes = (conditions ?? []).map(({ code }) => code).join(' ');
  return { kind: lacksCapacity(`${message} ${codes}`) ? 'Capacity' : 'Other', message };
}

/** An operation is DONE whether it has succeeded or not. */
export function statusOfOperation(operation: GkeOperation | undefined): OperationStatus {
  if (isRunning(operation)) return { state: operation?.operationType === 'DELETE_NODE_POOL' ? 'Deleting' : 'Changing' };
  if (!operation?.error?.code && !operation?.error?.message) return { state: 'Ready' };
  const message = operation.error.message || operation.statusMessage || `${operation.name} failed`;
  return { state: 'Failed', problem: gkeProblemOf(message, operation.nodepoolConditions) };
}

/** Finds one cluster's operations by their targets, so that none has to be remembered across a crash. */
export class ClusterOperations {
  readonly #newestFirst: readonly GkeOperation[];
  readonly #cluster: string;

  constructor(ofLocation: readonly GkeOperation[], cluster: string) {
    const startOf = ({ startTime }: GkeOperation): number => Date.parse(startTime ?? '') || Number.MAX_SAFE_INTEGER;
    this.#newestFirst = ofLocation.toSorted((a, b) => startOf(b) - startOf(a));
    this.#cluster = `/clusters/${cluster}`;
  }

  /** Returns the operation that is running on the cluster itself, or else its last upgrade. */
  ofControlPlane(): GkeOperation | undefined {
    const own = this.#on(this.#cluster);
    return own.find(isRunning) ?? own.find(({ operationType }) => operationType === 'UPGRADE_MASTER');
  }

  ofPool(name: string): GkeOperation | undefined {
    const own = this.#on(`${this.#cluster}/nodePools/${name}`);
    return own.find(isRunning) ?? own.find(({ operationType }) => poolWork.includes(String(operationType)));
  }

  /** A change of a pool's autoscaling is an update of the cluster, which does not name the pool. */
  isUpdatingCluster(): boolean {
    return this.#on(this.#cluster).some((each) => isRunning(each) && each.operationType === 'UPDATE_CLUSTER');
  }

  #on(target: string): GkeOperation[] {
    return this.#newestFirst.filter(({ targetLink }) => targetLink?.endsWith(target));
  }
}
