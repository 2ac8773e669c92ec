import { isLive, isServing, unschedulableMessage } from '../../../model/kubernetes/pods.ts';
import { keyOf, type Pod, type PodDisruptionBudget } from '../../../model/kubernetes/schemas.ts';
import { because, type Reason } from '../../../model/reporting/reason.ts';
import { groupBy } from '../../../model/values/maps.ts';
import {
  allowsUnreadyEviction,
  describeBudgetHealth,
  disruptionsAllowed,
  neverAllowsDisruption,
} from '../../scheduling/snapshot/budgets.ts';
import type { Workload } from '../../scheduling/snapshot/workloads.ts';
import type { DrainIndexes } from './filters.ts';
import type { DrainMemory, EvictionAttempt } from './types.ts';

/**
 * An eviction that was refused or has had no visible effect is repeated after this time, or once its budget changes.
 */
export const evictionRetryMs = 5000;

export const uidOf = (pod: Pod): string => pod.metadata.uid ?? keyOf(pod);

/**
 * Tracks how many more evictions each budget and each workload allows. A watch lags, so an eviction counts from the
 * moment at which it is planned.
 */
export class DisruptionAllowances {
  readonly #indexes: DrainIndexes;
  readonly #now: number;
  readonly #members: Map<Workload | undefined, Pod[]>;
  readonly #attempts = new Map<string, EvictionAttempt>();
  readonly #underway = new Set<Pod>();
  readonly #spent = new Map<PodDisruptionBudget, number>();
  readonly #owed = new Map<Workload, { ready: number; nodes: readonly string[] }>();

  constructor(pods: readonly Pod[], indexes: DrainIndexes, { attempts, owed }: DrainMemory, now: number) {
    const { workloads, budgets } = indexes;
    this.#indexes = indexes;
    this.#now = now;
    this.#members = groupBy(pods, (pod) => workloads.of(pod));
    for (const pod of pods) {
      const attempt = pod.metadata.deletionTimestamp ? undefined : attempts?.[uidOf(pod)];
      if (!attempt) continue;
      this.#attempts.set(uidOf(pod), attempt);
      const [budget] = budgets.guarding(pod);
      if (now < attempt.at + evictionRetryMs && attempt.budgetVersion === budget?.metadata.resourceVersion)
        this.#count(pod);
    }
    for (const [name, awaited] of Object.entries(owed ?? {})) {
      const workload = workloads.named(name);
      if (workload && this.#isShort(workload, awaited.ready)) this.#owed.set(workload, awaited);
    }
  }

  get memory(): Pick<DrainMemory, 'attempts' | 'owed'> {
    const owed = [...this.#owed].map(([{ name }, awaited]) => [name, awaited] as const);
    return { attempts: Object.fromEntries(this.#attempts), owed: Object.fromEntries(owed) };
  }

  attemptOn(pod: Pod): (EvictionAttempt & { isUnderway: boolean }) | undefined {
    const attempt = this.#attempts.get(uidOf(pod));
    return attempt && { ...attempt, isUnderway: this.#underway.has(pod) };
  }

  /** Returns why the pod cannot be evicted now, or undefined if it can. */
  whyMustStay(pod: Pod): Reason | undefined {
    const [budget] = this.#indexes.budgets.guarding(pod);
    return budget ? this.#budgetReason(pod, budget) : this.#workloadReason(pod);
  }

  /** Notes that the pod is about to be evicted. */
  take(pod: Pod): void {
    const workload = this.#replicated(pod);
    if (workload && isServing(pod)) {
      const { ready, nodes } = this.#owed.get(workload) ?? { ready: this.#ready(workload), nodes: [] };
      this.#owed.set(workload, { ready, nodes: [...new Set([...nodes, pod.spec.nodeName ?? ''])] });
    }
    const [budget] = this.#indexes.budgets.guarding(pod);
    this.#attempts.set(uidOf(pod), { at: this.#now, budgetVersion: budget?.metadata.resourceVersion });
    this.#count(pod);
  }

  /** Returns a reason for each workload that has lost pods on this node, and has fewer ready pods than before. */
  replacementsAwaitedBy(node: string): Reason[] {
    return [...this.#owed]
      .filter(([, { nodes }]) => nodes.includes(node))
      .map(([workload, { ready }]) => {
        const count = `${this.#ready(workload)} of ${Math.min(ready, workload.replicas ?? ready)}`;
        return because(
          'AwaitingReplacement',
          `Waiting for replacement pods: ${workload.name} has ${count} pods ready.${this.#pendingPodNote(workload)}`,
        );
      });
  }

  #count(pod: Pod): void {
    this.#underway.add(pod);
    const [budget] = this.#indexes.budgets.guarding(pod);
    if (budget && isServing(pod)) this.#spent.set(budget, (this.#spent.get(budget) ?? 0) + 1);
  }

  #budgetReason(pod: Pod, budget: PodDisruptionBudget): Reason | undefined {
    if (!isServing(pod) && allowsUnreadyEviction(budget)) return undefined;
    if (disruptionsAllowed(budget) > (this.#spent.get(budget) ?? 0)) return undefined;
    const held = `PodDisruptionBudget ${keyOf(budget)} (${describeBudgetHealth(budget)}) blocks the eviction of pod ${keyOf(pod)}`;
    // A whole-number minAvailable expects only the pods that exist, which are fewer while one is being replaced.
    const workload = this.#replicated(pod);
    const isPermanent = neverAllowsDisruption(budget) && !(workload && this.#owed.has(workload));
    if (!isServing(pod) && !isPermanent)
      return because(
        'AwaitingBudget',
        `${held}, although the pod is not ready. To allow such evictions, set unhealthyPodEvictionPolicy: AlwaysAllow on the PodDisruptionBudget.`,
      );
    return isPermanent
      ? because(
          'BudgetAllowsNoDisruption',
          `${held}, and allows no disruption even when all its pods are healthy. Relax the PodDisruptionBudget, or add replicas.`,
        )
      : because('AwaitingBudget', `${held}.${this.#pendingPodNote(workload)}`);
  }

  /** A workload that has no budget keeps half of the ready pods that it had, unless it has only one replica. */
  #workloadReason(pod: Pod): Reason | undefined {
    const workload = this.#replicated(pod);
    if (!workload || !isServing(pod)) return undefined;
    const ready = this.#ready(workload);
    const had = this.#owed.get(workload)?.ready ?? ready;
    const replicas = workload.replicas ?? Math.max(had, this.#members.get(workload)?.filter(isLive).length ?? 0);
    if (replicas <= 1 || ready > Math.ceil(Math.min(had, replicas) / 2)) return undefined;
    const message = `Pod ${keyOf(pod)} is not evicted until more pods of ${workload.name} are ready (${ready} of ${replicas} are). Without a PodDisruptionBudget, Sluice keeps half of them running.`;
    return because('LastReplicas', message + this.#pendingPodNote(workload));
  }

  /**
   * Returns the workload that would replace this pod with a ready one. Pods that run to completion have none, since
   * their successor may finish instead.
   */
  #replicated(pod: Pod): Workload | undefined {
    const workload = this.#indexes.workloads.of(pod);
    return (pod.spec.restartPolicy ?? 'Always') !== 'Always' || workload?.kind === 'DaemonSet' ? undefined : workload;
  }

  #ready(workload: Workload): number {
    return this.#members.get(workload)?.filter((pod) => isServing(pod) && !this.#underway.has(pod)).length ?? 0;
  }

  /** A workload also counts as short while an eviction's outcome is unknown, since that pod may be gone already. */
  #isShort(workload: Workload, had: number): boolean {
    const isInDoubt = this.#members.get(workload)?.some((pod) => this.#attempts.has(uidOf(pod))) ?? false;
    return isInDoubt || this.#ready(workload) < Math.min(had, workload.replicas ?? had);
  }

  #pendingPodNote(workload: Workload | undefined): string {
    const stuck = workload && this.#members.get(workload)?.find((pod) => unschedulableMessage(pod) !== undefined);
    return stuck ? ` Pod ${keyOf(stuck)} is Pending: ${unschedulableMessage(stuck)}` : '';
  }
}
