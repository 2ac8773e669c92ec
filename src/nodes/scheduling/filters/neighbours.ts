import { labelsMatch } from '../../../model/expressions/selector.ts';
import type { AffinityTerm, LabelSelector, Node, ObjectMeta, Pod } from '../../../model/kubernetes/schemas.ts';
import { byKey, entryOf } from '../snapshot/collections.ts';
import { anyNamespace, indexKeysOfObject, indexKeysOfSelector, LabelIndex } from '../snapshot/label-index.ts';
import type { Snapshot } from '../snapshot/snapshot.ts';

export interface PlacedPod {
  readonly pod: Pod;
  readonly node: Node;
}

/** Which pods a rule is about, with all that it takes from its own pod filled in. */
export interface PodQuery {
  readonly namespaces: readonly string[];
  readonly namespaceSelector?: LabelSelector;
  /** Without one it is about no pod. */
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

/** Who runs where, for the rules that depend on other pods. Pods can be added, and never removed. */
export class Neighbours {
  readonly #namespaces: Map<string, { metadata: ObjectMeta }>;
  readonly #unindexed: PlacedPod[] = [];
  readonly #residents = new LabelIndex<PlacedPod>();
  readonly #aversions = new LabelIndex<AntiAffinityRule>();
  readonly #aversionsByTerm = new Map<string, AntiAffinityRule>();
  readonly #censuses = new Map<string, { census: Map<string, Pod[]>; read: Map<string, number> }>();

  constructor({ namespaces }: Snapshot) {
    this.#namespaces = byKey(namespaces);
  }

  get knowsNamespaces(): boolean {
    return this.#namespaces.size > 0;
  }

  add(resident: PlacedPod): void {
    const { pod, node } = resident;
    this.#unindexed.push(resident);
    for (const term of antiAffinityOf(pod)) {
      const { topologyKey } = term;
      const domain = domainOf(node, topologyKey);
      if (domain === undefined) continue;
      const query = queryOf(pod, term);
      const { holders } = entryOf(this.#aversionsByTerm, JSON.stringify([query, topologyKey]), () => {
        const aversion = { query, topologyKey, holders: new Map() };
        this.#aversions.add(indexKeysOfQuery(query), aversion);
        return aversion;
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

  /** The terms of running pods that keep this one away. */
  aversionsTo(pod: Pod): AntiAffinityRule[] {
    return this.#aversions.near(pod.metadata).filter(({ query }) => this.matches(query, pod));
  }

  /**
   * The pods that match `query`, by domain. A census is kept and brought up to date, so that placing the replicas of
   * a workload reads each neighbour once; `only.signature` must therefore tell one `only.admits` from another.
   */
  census(
    query: PodQuery,
    topologyKey: string,
    only?: { signature: string; admits(each: PlacedPod): boolean },
  ): PodsByDomain {
    for (const each of this.#unindexed.splice(0)) this.#residents.add(indexKeysOfObject(each.pod.metadata), each);
    const signature = JSON.stringify([query, topologyKey, only?.signature]);
    const { census, read } = entryOf(this.#censuses, signature, () => ({ census: new Map(), read: new Map() }));
    for (const address of indexKeysOfQuery(query)) {
      const residents = this.#residents.listAt(address);
      for (const resident of residents.slice(read.get(address))) {
        const domain = domainOf(resident.node, topologyKey);
        const counts = this.matches(query, resident.pod) && (only?.admits(resident) ?? true);
        if (counts && domain !== undefined) entryOf(census, domain, () => []).push(resident.pod);
      }
      read.set(address, residents.length);
    }
    return census;
  }
}
