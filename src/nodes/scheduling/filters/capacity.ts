import { keyOf, type Node, type Pod } from '../../../model/kubernetes/schemas.ts';
import { entryOf } from '../../../model/values/maps.ts';
import type { SchedulerFilter, SchedulingObstacle } from './obstacle.ts';
import {
  addTo,
  amountsOf,
  formatAmount,
  type HostPort,
  hostPortsOf,
  portsCollide,
  type ResourceAmounts,
  requestsOf,
} from './requests.ts';

interface NodeUsage {
  readonly allocatable: ResourceAmounts;
  readonly requested: ResourceAmounts;
  readonly ports: (HostPort & { holder: Pod })[];
  /** The number of the node's pods that these sums cover. */
  counted: number;
}

/**
 * Tracks the resources and host ports that are left on each node. A node's pods are summed only once it is asked about.
 */
export class Capacity {
  readonly #podsOn: (node: Node) => readonly Pod[];
  readonly #usages = new Map<Node, NodeUsage>();

  /** The list of a node's pods may grow, but not shrink. */
  constructor(podsOn: (node: Node) => readonly Pod[]) {
    this.#podsOn = podsOn;
  }

  /**
   * Returns the filter for a pod's requests and host ports. Pods with the same signature get the same answers from it.
   */
  filterFor(pod: Pod): { filter: SchedulerFilter; signature: string } {
    const requests = [...requestsOf(pod)].filter(([, amount]) => amount > 0);
    const ports = hostPortsOf(pod);
    const filter: SchedulerFilter = (node) => {
      const usage = this.#usageOf(node);
      return [...ports.flatMap((port) => takenPort(port, usage)), ...requests.flatMap((each) => shortage(each, usage))];
    };
    return { filter, signature: JSON.stringify([requests, ports]) };
  }

  #usageOf(node: Node): NodeUsage {
    const usage = entryOf(this.#usages, node, () => {
      return { allocatable: amountsOf(node.status?.allocatable), requested: new Map(), ports: [], counted: 0 };
    });
    for (const holder of this.#podsOn(node).slice(usage.counted)) {
      addTo(usage.requested, requestsOf(holder));
      usage.ports.push(...hostPortsOf(holder).map((port) => ({ ...port, holder })));
      usage.counted++;
    }
    return usage;
  }
}

function takenPort(wanted: HostPort, { ports }: NodeUsage): SchedulingObstacle[] {
  const taken = ports.find((each) => portsCollide(each, wanted));
  if (!taken) return [];
  const reason = "node(s) didn't have free ports for the requested pod ports";
  const port = `host port ${wanted.port}/${wanted.protocol}`;
  return [{ filter: 'HostPort', reason, detail: `${keyOf(taken.holder)} has ${port}`, fix: `stop using ${port}` }];
}

function shortage([resource, amount]: [string, number], { allocatable, requested }: NodeUsage): SchedulingObstacle[] {
  const free = Math.max((allocatable.get(resource) ?? 0) - (requested.get(resource) ?? 0), 0);
  if (amount <= free) return [];
  if (resource === 'pods') {
    const detail = 'the node has reached its limit of pods';
    return [{ filter: 'Resources', reason: 'Too many pods', detail, fix: 'move a pod off the node' }];
  }
  const left = formatAmount(resource, free);
  const detail = `the pod requests ${formatAmount(resource, amount)} ${resource}, and ${left} is free`;
  const fix = free > 0 ? `request at most ${left} ${resource}` : `make ${resource} available on the node`;
  return [{ filter: 'Resources', reason: `Insufficient ${resource}`, detail, fix }];
}
