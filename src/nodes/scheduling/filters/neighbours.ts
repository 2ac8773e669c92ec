import { labelsMatch } from '../../../model/expressions/selector.ts';
import type { AffinityTerm, LabelSelector, Node, ObjectMeta, Pod } from '../../../model/kubernetes/schemas.ts';
import { entryOf } from '../../../model/values/maps.ts';
import { byKey } from '../snapshot/collections.ts';
import { anyNamespace, indexKeysOfObject, indexKeysOfSelector, LabelIndex } from '../snapshot/label-index.ts';
import type { Snapshot } from '../snapshot/snapshot.ts';

export interface PlacedPod {
  readonly pod: Pod;
  readonly node: Node;
}

/**
 * Selects the pods that an affinity or spread rule refers to. Values that the rule takes from its own pod are filled
 * in.
 */
export interface PodQuery {
  readonly namespaces: readonly string[];
  readonly namespaceSelector?: LabelSelector;
  /** A query without a selector matches no pod. */
  readonly selector?: LabelSelector;
}

/** The pods found in each domain, which is one value of a node label. */
export type PodsByDomain = ReadonlyMap<string, readonly Pod[]>;

/** A required anti-affinity term, with the domains in which running pods assert it. */
export interface AntiAffinityRule {
  readonly query: PodQuery;
  readonly topologyKey: string;
  readonly holders: Map<string, Pod>;
}

export function queryOf({ metadata: { namespace = '', labels = {} } }: Pod, term: AffinityTerm): PodQuery {
  const { labelSelector, namespaces = [], namespaceSelector, matchLabelKeys = [], mismatchLabelKeys = [] } = term;
  const ownValues = (keys: string[], operator: 'In' | 'NotIn') =>
    keys.flatMap((key) => (labels[key] === undefined ? [] : { key, operator, values: [labels[key]] }));
  const own = [...ownValues(matchLabelKeys, 'In'), ...ownValues(mismatchLabelKeys, 'NotIn')];
  return {
    namespaces: namespaces.length > 0 || namespaceSelector ? namespaces : [namespace],
    namespaceSelector,
    selector: labelSelector && {
      ...labelSelector,
      matchExpressions: [...(labelSelector.matchExpressions ?? []), ...own],
    },
  };
}

export const antiAffinityOf = ({ spec }: Pod): AffinityTerm[] =>
  spec.affinity?.podAntiAffinity?.requiredDuringSchedulingIgnoredDuringExecution ?? [];

export const domainOf = ({ metadata }: Node, topologyKey: string): string | undefined => metadata.labels?.[topologyKey];

const indexKeysOfQuery = ({ namespaces, namespaceSelector, selector }: PodQuery): string[] =>
  selector ? indexKeysOfSelector(namespaceSelector ? [anyNamespace] : namespaces, selector) : [];

/** Indexes the pods on each node, for the rules that depend on other pods. Pods can be added, and never removed. */
export class Neighbours {
  readonly #namespaces: Map<string, { metadata: ObjectMeta }>;
  readonly #unindexed: PlacedPod[] = [];
  readonly #placedPods = new LabelIndex<PlacedPod>();
  readonly #antiAffinityRules = new LabelIndex<AntiAffinityRule>();
  readonly #rulesByTerm = new Map<string, AntiAffinityRule>();
  readonly #podsByDomainCache = new Map<string, { podsByDomain: Map<string, Pod[]>; read: Map<string, number> }>();

  constructor({ namespaces }: Snapshot) {
    this.#namespaces = byKey(namespaces);
  }

  get knowsNamespaces(): boolean {
    return this.#namespaces.size > 0;
  }

  add(placed: PlacedPod): void {
    const { pod, node } = placed;
    this.#unindexed.push(placed);
    for (const term of antiAffinityOf(pod)) {
      const { topologyKey } = term;
      const domain = domainOf(node, topologyKey);
      if (domain === undefined) continue;
      const query = queryOf(pod, term);
      const { holders } = entryOf(this.#rulesByTerm, JSON.stringify([query, topologyKey]), () => {
        const rule = { query, topologyKey, holders: new Map() };
        this.#antiAffinityRules.add(indexKeysOfQuery(query), rule);
        return rule;
      });
      holders.set(domain, pod);
    }
  }

  matches({ namespaces, namespaceSelector, selector }: PodQuery, { metadata }: Pod): boolean {
    const { namespace = '', labels = {} } = metadata;
    if (!selector || !labelsMatch(selector, labels)) return false;
    if (namespaces.includes(namespace)) return true;
    const known = this.#namespaces.get(namespace)?.metadata.labels;
    return !!namespaceSelector && labelsMatch(namespaceSelector, known ?? { 'kubernetes.io/metadata.name': namespace });
  }

  /** Returns the anti-affinity terms of running pods that match this pod. */
  antiAffinityRulesAgainst(pod: Pod): AntiAffinityRule[] {
    return this.#antiAffinityRules.near(pod.metadata).filter(({ query }) => this.matches(query, pod));
  }

  /**
   * Returns the pods that match `query`, by domain. The result is cached and extended, so that placing the replicas of
   * a workload reads each neighbour once. `only.signature` must therefore tell one `only.admits` from another.
   */
  podsByDomain(
    query: PodQuery,
    topologyKey: string,
    only?: { signature: string; admits(each: PlacedPod): boolean },
  ): PodsByDomain {
    for (const each of this.#unindexed.splice(0)) this.#placedPods.add(indexKeysOfObject(each.pod.metadata), each);
    const signature = JSON.stringify([query, topologyKey, only?.signature]);
    const { podsByDomain, read } = entryOf(this.#podsByDomainCache, signature, () => ({
      podsByDomain: new Map(),
      read: new Map(),
    }));
    for (const indexKey of indexKeysOfQuery(query)) {
      const placedPods = this.#placedPods.listAt(indexKey);
      for (const placed of placedPods.slice(read.get(indexKey))) {
        const domain = domainOf(placed.node, topologyKey);
        const counts = this.matches(query, placed.pod) && (only?.admits(placed) ?? true);
        if (counts && domain !== undefined) entryOf(podsByDomain, domain, () => []).push(placed.pod);
      }
      read.set(indexKey, placedPods.length);
    }
    return podsByDomain;
  }
}
