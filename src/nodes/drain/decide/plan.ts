import { isLive, isServing, isTerminating } from '../../../model/kubernetes/pods.ts';
import { keyOf, type Node, type Pod, type VolumeAttachment } from '../../../model/kubernetes/schemas.ts';
import { blockingTaints, isBlockedByCordon, taintsOf } from '../../../model/kubernetes/taints.ts';
import { because, type Reason } from '../../../model/reporting/reason.ts';
import { VolumeBindings } from '../../scheduling/filters/storage.ts';
import { Budgets } from '../../scheduling/snapshot/budgets.ts';
import { byKey, groupBy } from '../../scheduling/snapshot/collections.ts';
import type { Snapshot } from '../../scheduling/snapshot/snapshot.ts';
import { Workloads } from '../../scheduling/snapshot/workloads.ts';
import { DisruptionAllowances, evictionRetryMs, uidOf } from './allowances.ts';
import { classifyForDrain, type DrainIndexes, overlappingBudgets, protectionOf } from './filters.ts';
import type { DrainingNode, DrainMemory, DrainOptions, DrainPlan, Eviction, NodeProgress } from './types.ts';

export interface DrainPlanRequest {
  readonly nodes: readonly DrainingNode[];
  readonly options: DrainOptions;
  readonly memory: DrainMemory;
}

/** Keeps the memory small, and lets a pause take effect soon. */
const mostEvictionsAtOnce = 50;

/** The waits that end by themselves come last. */
const routineWaits = ['AwaitingBudget', 'LastReplicas', 'AwaitingReplacement', 'PodTerminating', 'Evicting'];

/** What to evict now, and what each node waits for. Call it again whenever the cluster changes, and at `wakeAt`. */
export const planDrain = (snapshot: Snapshot, request: DrainPlanRequest, now: number): DrainPlan =>
  new DrainPlanner(snapshot, request, now).plan();

export const isClosedTo = (node: Node, { spec }: Pod): boolean =>
  isBlockedByCordon(spec, node) || blockingTaints(spec, taintsOf(node)).length > 0;

/** How far a node's time has run: pods are spared in full, or as `afterTimeout` says, or the drain has given up. */
type DrainMode = 'Gentle' | 'Evict' | 'Delete' | 'Stop';

class DrainPlanner {
  readonly #request: DrainPlanRequest;
  readonly #now: number;
  readonly #nodes: Map<string, Node>;
  readonly #podsOn: Map<string | undefined, Pod[]>;
  readonly #attachedTo: Map<string, VolumeAttachment[]>;
  readonly #storage: VolumeBindings;
  readonly #surroundings: DrainIndexes;
  readonly #allowances: DisruptionAllowances;
  readonly #evictions: Eviction[] = [];
  readonly #tolerant: Record<string, readonly string[]> = {};
  #wakeAt = Infinity;

  constructor(snapshot: Snapshot, request: DrainPlanRequest, now: number) {
    this.#request = request;
    this.#now = now;
    this.#nodes = byKey(snapshot.nodes);
    this.#podsOn = groupBy(snapshot.pods, ({ spec }) => spec.nodeName);
    this.#attachedTo = groupBy(snapshot.attachments, ({ spec }) => spec.nodeName);
    this.#storage = new VolumeBindings(snapshot);
    this.#surroundings = { workloads: new Workloads(snapshot), budgets: new Budgets(snapshot.budgets) };
    this.#allowances = new DisruptionAllowances(snapshot.pods, this.#surroundings, request.memory, now);
  }

  plan(): DrainPlan {
    const nodes = this.#request.nodes.map((node) => this.#advance(node));
    const memory = { ...this.#allowances.memory, tolerant: this.#tolerant };
    return { evictions: this.#evictions, nodes, memory, wakeAt: this.#wakeAt === Infinity ? undefined : this.#wakeAt };
  }

  #advance({ name, startedAt, isSuspect = false }: DrainingNode): NodeProgress {
    const node = this.#nodes.get(name);
    if (!node) return { name, state: 'Drained', remaining: 0, reasons: [], returned: [] };
    const { manner, endsAt } = this.#mannerSince(startedAt);
    const { going, staying, returned, blockers } = this.#sort(node, manner);
    const progress = { name, remaining: going.length, returned: returned.map(keyOf) };
    if (blockers.size > 0) {
      for (const pod of isSuspect ? going : []) if (!blockers.has(pod)) this.#move(pod, manner, isSuspect);
      return { ...progress, state: 'Blocked', reasons: [...blockers.values()] };
    }

    // A pod whose eviction is in doubt is asked for again before any other of its workload.
    const isInDoubt = (pod: Pod) => Number(this.#allowances.attemptOn(pod) !== undefined);
    const reasons = going.sort((a, b) => isInDoubt(b) - isInDoubt(a)).map((pod) => this.#move(pod, manner, isSuspect));
    if (!this.#deletes(manner)) reasons.push(...this.#allowances.replacementsAwaitedBy(name));
    if (going.length === 0) reasons.push(...this.#volumesLeftOn(name, staying));
    if (reasons.length === 0) return { ...progress, state: 'Drained', reasons };
    this.#wakeBy(endsAt);
    reasons.sort((a, b) => routineWaits.indexOf(a.reason) - routineWaits.indexOf(b.reason));
    return { ...progress, state: manner === 'Stop' ? 'TimedOut' : 'Draining', reasons };
  }

  #mannerSince(startedAt: number): { manner: DrainMode; endsAt?: number } {
    const { timeoutMs = Infinity, afterTimeout = 'Stop' } = this.#request.options;
    if (this.#now < startedAt + timeoutMs) return { manner: 'Gentle', endsAt: startedAt + timeoutMs };
    const endsAt = startedAt + 2 * timeoutMs;
    return afterTimeout !== 'Stop' && this.#now < endsAt ? { manner: afterTimeout, endsAt } : { manner: 'Stop' };
  }

  #deletes(manner: DrainMode): boolean {
    return manner === 'Delete' || this.#request.options.disableEviction === true;
  }

  #sort(
    node: Node,
    manner: DrainMode,
  ): Record<'going' | 'staying' | 'returned', Pod[]> & { blockers: Map<Pod, Reason> } {
    const { options, memory } = this.#request;
    const { name } = node.metadata;
    const fates = (this.#podsOn.get(name) ?? []).map((pod) => {
      return { pod, fate: this.#isOverdue(pod) ? 'Stays' : classifyForDrain(pod, options, this.#surroundings) };
    });
    const tolerant = fates.flatMap(({ pod, fate }) => (fate === 'Stays' || isClosedTo(node, pod) ? [] : pod));
    const first = memory.tolerant?.[name] ?? tolerant.map(uidOf);
    this.#tolerant[name] = first;
    const { workloads } = this.#surroundings;
    const returned = tolerant.filter((pod) => isLive(pod) && workloads.of(pod) && !first.includes(uidOf(pod)));
    const going = fates.filter(({ pod, fate }) => fate !== 'Stays' && !returned.includes(pod));
    const blockers = new Map<Pod, Reason>();
    for (const { pod, fate } of going) {
      const overlap = this.#deletes(manner) ? undefined : overlappingBudgets(pod, this.#surroundings);
      const why = typeof fate === 'string' ? overlap : fate;
      if (why) blockers.set(pod, why);
    }
    const staying = [...fates.flatMap(({ pod, fate }) => (fate === 'Stays' ? pod : [])), ...returned];
    return { going: going.map(({ pod }) => pod), staying, returned, blockers };
  }

  #isOverdue({ metadata: { deletionTimestamp } }: Pod): boolean {
    const { skipWaitForDeleteMs } = this.#request.options;
    if (!deletionTimestamp || !skipWaitForDeleteMs) return false;
    const overdueAt = Date.parse(deletionTimestamp) + skipWaitForDeleteMs;
    this.#wakeBy(overdueAt);
    return overdueAt <= this.#now;
  }

  /** Plans the pod's eviction if it may go now, and says what it waits for. */
  #move(pod: Pod, manner: DrainMode, isSuspect: boolean): Reason {
    const key = keyOf(pod);
    if (isTerminating(pod)) return because('PodTerminating', `${key} is shutting down.`);
    const attempt = this.#allowances.attemptOn(pod);
    const evicting = attempt?.refusal
      ? because('EvictionRefused', `The eviction of ${key} was refused: ${attempt.refusal}`)
      : because('Evicting', `${key} is being evicted.`);
    if (attempt?.isUnderway) {
      this.#wakeBy(attempt.at + evictionRetryMs);
      return evicting;
    }
    const scarcity = this.#allowances.objectionTo(pod);
    const deletes = this.#deletes(manner) || (isSuspect && !isServing(pod) && scarcity !== undefined);
    const objection = this.#protection(pod, manner) ?? (deletes ? undefined : scarcity);
    if (objection) return objection;
    if (manner === 'Stop' || this.#evictions.length >= mostEvictionsAtOnce) return evicting;
    const { namespace = '', name } = pod.metadata;
    this.#allowances.take(pod);
    this.#evictions.push({ namespace, name, uid: uidOf(pod), node: pod.spec.nodeName ?? '', deletes });
    this.#wakeBy(this.#now + evictionRetryMs);
    return evicting;
  }

  #protection(pod: Pod, manner: DrainMode): Reason | undefined {
    const { afterTimeout = 'Stop' } = this.#request.options;
    const protection = manner === 'Gentle' || afterTimeout === 'Stop' ? protectionOf(pod, this.#now) : undefined;
    this.#wakeBy(protection?.until);
    return protection && because('PodProtected', `${keyOf(pod)} is marked ${protection.annotation}.`, protection.until);
  }

  /** A node that is removed with a volume attached keeps the volume from its next node for minutes. */
  #volumesLeftOn(node: string, staying: readonly Pod[]): Reason[] {
    const inUse = new Set(staying.flatMap((pod) => this.#storage.volumeNamesOf(pod)));
    return (this.#attachedTo.get(node) ?? []).flatMap(({ spec: { source } }) => {
      const volume = source.persistentVolumeName;
      return volume && !inUse.has(volume) ? because('AwaitingDetach', `The volume ${volume} is still attached.`) : [];
    });
  }

  #wakeBy(time: number | undefined): void {
    if (time !== undefined && time > this.#now) this.#wakeAt = Math.min(this.#wakeAt, time);
  }
}
