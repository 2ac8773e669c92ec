import { selectsEverything } from '../../../model/expressions/selector.ts';
import { isTerminating } from '../../../model/kubernetes/pods.ts';
import type { Node, Pod, SpreadConstraint } from '../../../model/kubernetes/schemas.ts';
import { blockingTaints, taintsOf } from '../../../model/kubernetes/taints.ts';
import { entryOf } from '../../../model/values/maps.ts';
import { domainOf, type Neighbours, type PodsByDomain, queryOf } from './neighbours.ts';
import { matchesNodeAffinity } from './node-affinity.ts';
import { nodeFilterSignature } from './node-filter.ts';
import type { SchedulerFilter } from './obstacle.ts';

const reason = "node(s) didn't match pod topology spread constraints";

/** Models the topology spread constraints that the scheduler must keep. */
export class Spread {
  readonly #nodes: readonly Node[];
  readonly #neighbours: Neighbours;
  readonly #domainCounts = new Map<string, number>();

  constructor(nodes: readonly Node[], neighbours: Neighbours) {
    this.#nodes = nodes;
    this.#neighbours = neighbours;
  }

  filtersFor(pod: Pod): SchedulerFilter[] {
    const hard = pod.spec.topologySpreadConstraints?.filter((each) => each.whenUnsatisfiable === 'DoNotSchedule') ?? [];
    const keys = hard.map(({ topologyKey }) => topologyKey);
    return hard.map((constraint) => this.#filter(pod, constraint, keys));
  }

  #filter(pod: Pod, constraint: SpreadConstraint, allKeys: readonly string[]): SchedulerFilter {
    const { topologyKey, maxSkew } = constraint;
    const query = queryOf(pod, constraint);
    const { podsByDomain, least } = this.#countDomains(pod, constraint, allKeys);
    const own = this.#neighbours.matches(query, pod) ? 1 : 0;
    return (node) => {
      const domain = domainOf(node, topologyKey);
      if (domain === undefined) {
        const detail = `the pod spreads over ${topologyKey}, and the node has no such label`;
        const fix = `label ${node.metadata.name} with ${topologyKey}`;
        return [{ filter: 'TopologySpread', reason: `${reason} (missing required label)`, detail, fix }];
      }
      const skew = (podsByDomain.get(domain)?.length ?? 0) + own - least;
      if (skew <= maxSkew) return [];
      const detail = `${topologyKey}=${domain} would be ${skew} pods ahead, and maxSkew is ${maxSkew}`;
      return [
        { filter: 'TopologySpread', reason, detail, fix: `raise the pod's maxSkew for ${topologyKey} to ${skew}` },
      ];
    };
  }

  /** Unless the constraint says otherwise, a tainted node still counts as a domain to spread over. */
  #countDomains(
    pod: Pod,
    constraint: SpreadConstraint,
    allKeys: readonly string[],
  ): { podsByDomain: PodsByDomain; least: number } {
    const { topologyKey, minDomains = 1, nodeAffinityPolicy, nodeTaintsPolicy } = constraint;
    const { spec } = pod;
    const takesPart = (node: Node) =>
      allKeys.every((key) => domainOf(node, key) !== undefined) &&
      (nodeAffinityPolicy === 'Ignore' || matchesNodeAffinity(spec, node)) &&
      (nodeTaintsPolicy !== 'Honor' || blockingTaints(spec, taintsOf(node)).length === 0);
    const signature = [topologyKey, allKeys, nodeAffinityPolicy, nodeTaintsPolicy, nodeFilterSignature(spec)].join(' ');
    const domains = entryOf(this.#domainCounts, signature, () => {
      return new Set(this.#nodes.filter(takesPart).map((node) => domainOf(node, topologyKey))).size;
    });
    const query = queryOf(pod, constraint);
    // Here, unlike anywhere else, an empty selector counts no pod.
    if (!query.selector || selectsEverything(query.selector)) return { podsByDomain: new Map(), least: 0 };
    const podsByDomain = this.#neighbours.podsByDomain(query, topologyKey, {
      signature,
      admits: (each) => !isTerminating(each.pod) && takesPart(each.node),
    });
    const hasEmptyDomain = podsByDomain.size < Math.max(domains, minDomains);
    return {
      podsByDomain,
      least: hasEmptyDomain ? 0 : Math.min(...[...podsByDomain.values()].map((pods) => pods.length)),
    };
  }
}
