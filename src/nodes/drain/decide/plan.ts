import { isLive, isServing, isTerminating } from '../../../model/kubernetes/pods.ts';
import { keyOf, type Node, type Pod, type VolumeAttachment } from '../../../model/kubernetes/schemas.ts';
import { blockingTaints, isBlockedByCordon, taintsOf } from '../../../model/kubernetes/taints.ts';
import { because, type Reason } from '../../../model/reporting/reason.ts';
import { groupBy } from '../../../model/values/maps.ts';
import { VolumeBindings } from '../../scheduling/filters/storage.ts';
import { Budgets } from '../../scheduling/snapshot/budgets.ts';
import { byKey } from '../../scheduling/snapshot/collections.ts';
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

/** This limit keeps the stored memory small, and lets a pause take effect soon. */
const maxEvictionsAtOnce = 50;

/** These waits end by themselves, so they come last among a node's reasons. */
const routineWaits = ['AwaitingBudget', 'LastReplicas', 'AwaitingReplacement', 'PodTerminating', 'Evicting'];

/**
 * Returns what to evict now, and what each node waits for. Call it again whenever the cluster changes, and at `wakeAt`.
 */
export const planDrain = (snapshot: Snapshot, request: DrainPlanRequest, now: number): DrainPlan =>
  new DrainPlanner(snapshot, request, now).plan();

/** Returns whether a cordon or a taint keeps pods like this one off the node. */
export const isClosedTo = (node: Node, { spec }: Pod): boolean =>
  isBlockedByCordon(spec, node) || blockingTaints(spec, taintsOf(node)).length > 0;

/**
 * A node's drain is `Gentle` until its timeout, then does as `afterTimeout` says, and in the end gives up with `Stop`.
 */
type DrainMode = 'Gentle' | 'Evict' | 'Delete' | 'Stop';

class DrainPlanner {
  readonly #request: DrainPlanRequest;
  readonly #now: number;
  readonly #nodes: Map<string, Node>;
  readonly #podsOn: Map<string | undefined, Pod[]>;
  readonly #attachedTo: Map<string, VolumeAttachment[]>;
  readonly #storage: VolumeBindings;
  readonly #indexes: DrainIndexes;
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
    this.#indexes = { workloads: new Workloads(snapshot), budgets: new Budgets(snapshot.budgets) };
    this.#allowances = new DisruptionAllowances(snapshot.pods, this.#indexes, request.memory, now);
  }

  plan(): DrainPlan {
    const nodes = this.#request.nodes.map((node) => this.#advance(node));
    const memory = { ...this.#allowances.memory, tolerant: this.#tolerant };
    return { evictions: this.#evictions, nodes, memory, wakeAt: this.#wakeAt === Infinity ? undefined : this.#wakeAt };
  }

  #advance({ name, startedAt, isSuspect = false }: DrainingNode): NodeProgress {
    const node = this.#nodes.get(name);
    if (!node) return { name, state: 'Drained', remaining: 0, reasons: [], returned: [] };
    const { mode, endsAt } = this.#modeSince(startedAt);
    const { going, staying, returned, blockers } = this.#sort(node, mode);
    const progress = { name, remaining: going.length, returned: returned.map(keyOf) };
    if (blockers.size > 0) {
      for (const pod of isSuspect ? going : []) if (!blockers.has(pod)) this.#move(pod, mode, isSuspect);
      return { ...progress, state: 'Blocked', reasons: [...blockers.values()] };
    }

    // A pod whose eviction has an unknown outcome is evicted again before any other pod of its workload.
    const isInDoubt = (pod: Pod) => Number(this.#allowances.attemptOn(pod) !== undefined);
    const reasons = going.sort((a, b) => isInDoubt(b) - isInDoubt(a)).map((pod) => this.#move(pod, mode, isSuspect));
    if (!this.#deletes(mode)) reasons.push(...this.#allowances.replacementsAwaitedBy(name));
    if (going.length === 0) reasons.push(...this.#volumesLeftOn(name, staying));
    if (reasons.length === 0) return { ...progress, state: 'Drained', reasons };
    this.#wakeBy(endsAt);
    reasons.sort((a, b) => routineWaits.indexOf(a.reason) - routineWaits.indexOf(b.reason));
    return { ...progress, state: mode === 'Stop' ? 'TimedOut' : 'Draining', reasons };
  }

  #modeSince(startedAt: number): { mode: DrainMode; endsAt?: number } {
    const { timeoutMs = Infinity, afterTimeout = 'Stop' } = this.#request.options;
    if (this.#now < startedAt + timeoutMs) return { mode: 'Gentle', endsAt: startedAt + timeoutMs };
    const endsAt = startedAt + 2 * timeoutMs;
    return afterTimeout !== 'Stop' && this.#now < endsAt ? { mode: afterTimeout, endsAt } : { mode: 'Stop' };
  }

  #deletes(mode: DrainMode): boolean {
    return mode === 'Delete' || this.#request.options.disableEviction === true;
  }

  #sort(node: Node, mode: DrainMode): Record<'going' | 'staying' | 'returned', Pod[]> & { blockers: Map<Pod, Reason> } {
    const { options, memory } = this.#request;
    const { name } = node.metadata;
    const dispositions = (this.#podsOn.get(name) ?? []).map((pod) => {
      return { pod, disposition: this.#isOverdue(pod) ? 'Stays' : classifyForDrain(pod, options, this.#indexes) };
    });
    const tolerant = dispositions.flatMap(({ pod, disposition }) =>
      disposition === 'Stays' || isClosedTo(node, pod) ? [] : pod,
    );
    const first = memory.tolerant?.[name] ?? tolerant.map(uidOf);
    this.#tolerant[name] = first;
    const { workloads } = this.#indexes;
    const returned = tolerant.filter((pod) => isLive(pod) && workloads.of(pod) && !first.includes(uidOf(pod)));
    const going = dispositions.filter(({ pod, disposition }) => disposition !== 'Stays' && !returned.includes(pod));
    const blockers = new Map<Pod, Reason>();
    for (const { pod, disposition } of going) {
      const overlap = this.#deletes(mode) ? undefined : overlappingBudgets(pod, this.#indexes);
      const why = typeof disposition === 'string' ? overlap : disposition;
      if (why) blockers.set(pod, why);
    }
    const staying = [
      ...dispositions.flatMap(({ pod, disposition }) => (disposition === 'Stays' ? pod : [])),
      ...returned,
    ];
    return { going: going.map(({ pod }) => pod), staying, returned, blockers };
  }

  #isOverdue({ metadata: { deletionTimestamp } }: Pod): boolean {
    const { skipWaitForDeleteMs } = this.#request.options;
    if (!deletionTimestamp || !skipWaitForDeleteMs) return false;
    const overdueAt = Date.parse(deletionTimestamp) + skipWaitForDeleteMs;
    this.#wakeBy(overdueAt);
    return overdueAt <= this.#now;
  }

  /** Plans the pod's eviction if that is allowed now, and returns what the drain waits for. */
  #move(pod: Pod, mode: DrainMode, isSuspect: boolean): Reason {
    const key = keyOf(pod);
    if (isTerminating(pod)) return because('PodTerminating', `Pod ${key} is shutting down.`);
    const attempt = this.#allowances.attemptOn(pod);
    const evicting = attempt?.refusal
      ? because('EvictionRefused', `The eviction of pod ${key} was refused: ${attempt.refusal}`)
      : because('Evicting', `Pod ${key} is being evicted.`);
    if (attempt?.isUnderway) {
      this.#wakeBy(attempt.at + evictionRetryMs);
      return evicting;
    }
    const allowanceReason = this.#allowances.whyMustStay(pod);
    const deletes = this.#deletes(mode) || (isSuspect && !isServing(pod) && allowanceReason !== undefined);
    const whyStays = this.#protection(pod, mode) ?? (deletes ? undefined : allowanceReason);
    if (whyStays) return whyStays;
    if (mode === 'Stop' || this.#evictions.length >= maxEvictionsAtOnce) return evicting;
    const { namespace = '', name } = pod.metadata;
    this.#allowances.take(pod);
    this.#evictions.push({ namespace, name, uid: uidOf(pod), node: pod.spec.nodeName ?? '', deletes });
    this.#wakeBy(this.#now + evictionRetryMs);
    return evicting;
  }

  #protection(pod: Pod, mode: DrainMode): Reason | undefined {
    const { afterTimeout = 'Stop' } = this.#request.options;
    const protection = mode === 'Gentle' || afterTimeout === 'Stop' ? protectionOf(pod, this.#now) : undefined;
    this.#wakeBy(protection?.until);
    return (
      protection &&
      because(
        'PodProtected',
        `Pod ${keyOf(pod)} is not evicted while it is annotated ${protection.annotation}.`,
        protection.until,
      )
    );
  }

  /**
   * Waits for volumes to detach. Removing a node with a volume attached keeps the volume from its next node for
   * minutes.
   */
  #volumesLeftOn(node: string, staying: readonly Pod[]): Reason[] {
    const inUse = new Set(staying.flatMap((pod) => this.#storage.volumeNamesOf(pod)));
    return (this.#attachedTo.get(node) ?? []).flatMap(({ spec: { source } }) => {
      const volume = source.persistentVolumeName;
      return volume && !inUse.has(volume)
        ? because('AwaitingDetach', `Waiting for PersistentVolume ${volume} to detach.`)
        : [];
    });
  }

  #wakeBy(time: number | undefined): void {
    if (time !== undefined && time > this.#now) this.#wakeAt = Math.min(this.#wakeAt, time);
  }
}
