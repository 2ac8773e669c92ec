import { selectsEverything } from '../../model/expressions/selector.ts';
import { isInTerminalPhase } from '../../model/kubernetes/pods.ts';
import type { Node, Pod } from '../../model/kubernetes/schemas.ts';
import { entryOf } from '../../model/values/maps.ts';
import { Capacity } from './filters/capacity.ts';
import { antiAffinityOf, Neighbours } from './filters/neighbours.ts';
import { namedNodes } from './filters/node-affinity.ts';
import { nodeFilter, nodeFilterSignature } from './filters/node-filter.ts';
import { type SchedulerFilter, type SchedulingObstacle, summaryLine } from './filters/obstacle.ts';
import { affinityOf, podAffinityFilters } from './filters/pod-affinity.ts';
import { Spread } from './filters/spread.ts';
import { claimKeysOf, VolumeBindings } from './filters/storage.ts';
import { byKey } from './snapshot/collections.ts';
import type { Snapshot } from './snapshot/snapshot.ts';

export type Fit =
  | { readonly fits: 'Yes'; readonly node: string }
  /** `why` is the line that the scheduler would write. */
  | { readonly fits: 'No'; readonly why: string }
  /** No rule that is modelled stands in the way, and `why` says what is not modelled. */
  | { readonly fits: 'Unknown'; readonly why: string };

/** The nodes that pods of one size may still fit on. Nodes only fill up, so a node that is too full stays so. */
interface Shortlist {
  readonly nodes: readonly Node[];
  next: number;
  whyNone?: string;
}

const hasOwnScheduler = ({ spec }: Pod): boolean => (spec.schedulerName ?? 'default-scheduler') !== 'default-scheduler';

/**
 * A model of kube-scheduler's filters, without its scoring and preemption. A pod that is asked about is taken to be
 * new: its `nodeName` is ignored, and it should not be among the snapshot's running pods.
 */
export class Scheduler {
  readonly #candidates: readonly Node[];
  readonly #podsOnNodes = new Map<Node, Pod[]>();
  readonly #claimsInUse = new Set<string>();
  readonly #capacity: Capacity;
  readonly #storage: VolumeBindings;
  readonly #neighbours: Neighbours;
  readonly #spread: Spread;
  readonly #admitting = new Map<string, Node[]>();
  readonly #shortlists = new Map<string, Shortlist>();
  /** Caches why pods of a workload were refused for their neighbours or volumes, until the next pod is placed. */
  readonly #refusals = new Map<string, string>();
  readonly #podsOn = (node: Node): Pod[] => entryOf(this.#podsOnNodes, node, () => []);

  /** Pods are placed only on `candidates`, which are among the snapshot's nodes. The others count for topology. */
  constructor(snapshot: Snapshot, candidates = snapshot.nodes) {
    this.#candidates = candidates;
    this.#capacity = new Capacity(this.#podsOn);
    this.#storage = new VolumeBindings(snapshot);
    this.#neighbours = new Neighbours(snapshot);
    this.#spread = new Spread(snapshot.nodes, this.#neighbours);
    const nodes = byKey(snapshot.nodes);
    for (const pod of snapshot.pods) {
      const node = nodes.get(pod.spec.nodeName ?? '');
      if (node && !isInTerminalPhase(pod)) this.#bind(pod, node);
    }
  }

  /** Returns the obstacles on each candidate node, in the order of the scheduler's filters. */
  obstaclesFor(pod: Pod): Map<Node, SchedulingObstacle[]> {
    const filters = [nodeFilter(pod.spec), this.#capacity.filterFor(pod).filter, ...this.#particularFilters(pod)];
    return new Map(this.#candidates.map((node) => [node, filters.flatMap((filter) => filter(node))]));
  }

  /**
   * Returns the message of the pod's FailedScheduling event, or a message of the same form if some nodes are available.
   */
  summaryFor(pod: Pod): string {
    const conflicts = namedNodes(pod.spec)?.size === 0;
    if (conflicts) return `0/${this.#candidates.length} nodes are available: pod affinity terms conflict.`;
    return summaryLine([...this.obstaclesFor(pod).values()]);
  }

  /** Describes each thing that the pod depends on and this model does not cover. */
  unmodelledFeaturesOf(pod: Pod): string[] {
    const { schedulerName, schedulingGates = [], resourceClaims = [], tolerations = [] } = pod.spec;
    const selectsNamespaces = [...affinityOf(pod), ...antiAffinityOf(pod)].some(
      ({ namespaceSelector }) => namespaceSelector && !selectsEverything(namespaceSelector),
    );
    return [
      hasOwnScheduler(pod) && `the pod uses the scheduler ${schedulerName}`,
      ...schedulingGates.map(({ name }) => `the pod waits at the scheduling gate ${name}`),
      resourceClaims.length > 0 && 'the pod has resourceClaims',
      comparesTaints(tolerations) && 'the pod has a toleration that compares numbers',
      selectsNamespaces &&
        !this.#neighbours.knowsNamespaces &&
        "the pod's affinity selects namespaces, whose labels are not known",
      ...this.#storage.unmodelledFeaturesOf(pod, (claim) => this.#claimsInUse.has(claim)),
    ].filter((feature) => feature !== false);
  }

  /** Returns whether the pod would find a node now, without placing it. */
  fit(pod: Pod): Fit {
    return this.#judge(pod).fit;
  }

  /** Puts the pod on the first node that fits, where it takes room from those that follow. */
  place(pod: Pod): Fit {
    const { fit, node } = this.#judge(pod);
    if (node) this.#bind(pod, node);
    return fit;
  }

  #judge(pod: Pod): { fit: Fit; node?: Node } {
    const found = this.#search(pod);
    const unmodelled = this.unmodelledFeaturesOf(pod);
    const unknown = { fits: 'Unknown', why: unmodelled.join(', and ') } as const;
    if (typeof found !== 'string')
      return { fit: unmodelled.length > 0 ? unknown : { fits: 'Yes', node: found.metadata.name }, node: found };
    const mayBeWrong = hasOwnScheduler(pod) || comparesTaints(pod.spec.tolerations ?? []);
    return { fit: mayBeWrong ? unknown : { fits: 'No', why: found } };
  }

  /** Returns a node, or why there is none. Similar pods share the search, which keeps it linear in a large cluster. */
  #search(pod: Pod): Node | string {
    const capacity = this.#capacity.filterFor(pod);
    const signature = nodeFilterSignature(pod.spec);
    const shortlist = entryOf(this.#shortlists, signature + capacity.signature, (): Shortlist => {
      const nodes = entryOf(this.#admitting, signature, () => this.#candidates.filter(passes(nodeFilter(pod.spec))));
      return { nodes, next: 0 };
    });
    const { metadata, spec } = pod;
    const particulars = [
      metadata.namespace,
      metadata.labels,
      spec.affinity,
      spec.topologySpreadConstraints,
      claimKeysOf(pod),
    ];
    const podSignature = signature + capacity.signature + JSON.stringify(particulars);
    const refusal = this.#refusals.get(podSignature);
    if (refusal) return refusal;
    const hasRoom = passes(capacity.filter);
    const suits = passes(...this.#particularFilters(pod));
    for (let index = shortlist.next; index < shortlist.nodes.length; index++) {
      const node = shortlist.nodes[index] as Node;
      if (!hasRoom(node)) shortlist.next += index === shortlist.next ? 1 : 0;
      else if (suits(node)) return node;
    }
    if (shortlist.next < shortlist.nodes.length)
      return entryOf(this.#refusals, podSignature, () => this.summaryFor(pod));
    shortlist.whyNone ??= this.summaryFor(pod);
    return shortlist.whyNone;
  }

  /** Returns the filters that depend on which pod it is, and not only on its size and the nodes that it asks for. */
  #particularFilters(pod: Pod): SchedulerFilter[] {
    const storage = this.#storage.filterFor(pod, this.#podsOn);
    return [
      ...(storage ? [storage] : []),
      ...this.#spread.filtersFor(pod),
      ...podAffinityFilters(pod, this.#neighbours),
    ];
  }

  #bind(pod: Pod, node: Node): void {
    if (this.#refusals.size > 0) this.#refusals.clear();
    this.#podsOn(node).push(pod);
    this.#neighbours.add({ pod, node });
    for (const claim of claimKeysOf(pod)) this.#claimsInUse.add(claim);
  }
}

const comparesTaints = (tolerations: readonly { operator?: string }[]): boolean =>
  tolerations.some(({ operator }) => operator === 'Gt' || operator === 'Lt');

const passes =
  (...filters: SchedulerFilter[]) =>
  (node: Node): boolean =>
    filters.every((filter) => filter(node).length === 0);
