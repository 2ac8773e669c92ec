import { labelsMatch } from '../../../model/expressions/selector.ts';
import { isLive, isServing } from '../../../model/kubernetes/pods.ts';
import type { Pod, PodDisruptionBudget } from '../../../model/kubernetes/schemas.ts';
import { resolveAmount } from '../../../model/values/amount.ts';
import { entryOf } from '../../../model/values/maps.ts';
import { indexKeysOfSelector, LabelIndex } from './label-index.ts';
import type { Snapshot } from './snapshot.ts';

/** Finds the PodDisruptionBudgets that apply to a pod. */
export class Budgets {
  readonly #index = new LabelIndex<PodDisruptionBudget>();
  readonly #guarding = new Map<Pod, PodDisruptionBudget[]>();

  /** An empty selector covers its whole namespace, and a missing one nothing. */
  constructor(budgets: readonly PodDisruptionBudget[]) {
    for (const budget of budgets) {
      const { selector } = budget.spec;
      if (selector) this.#index.add(indexKeysOfSelector([budget.metadata.namespace ?? ''], selector), budget);
    }
  }

  covering({ metadata }: Pod): PodDisruptionBudget[] {
    return this.#index.near(metadata).filter(({ spec }) => labelsMatch(spec.selector ?? {}, metadata.labels ?? {}));
  }

  /**
   * Returns the budgets that the Eviction API consults. There are none for a pod that is Pending, finished or
   * terminating.
   */
  guarding(pod: Pod): PodDisruptionBudget[] {
    if (!isLive(pod) || pod.status?.phase === 'Pending') return [];
    return entryOf(this.#guarding, pod, () => this.covering(pod));
  }
}

/** Returns zero while the budget's status describes an earlier spec, since the Eviction API then refuses. */
export const disruptionsAllowed = ({ metadata, status }: PodDisruptionBudget): number =>
  (status?.observedGeneration ?? 0) < (metadata.generation ?? 0) ? 0 : (status?.disruptionsAllowed ?? 0);

/** Returns whether a pod that is not ready may be evicted without using the budget up. */
export function allowsUnreadyEviction({ spec, status }: PodDisruptionBudget): boolean {
  const { currentHealthy = 0, desiredHealthy = 0 } = status ?? {};
  return spec.unhealthyPodEvictionPolicy === 'AlwaysAllow' || (currentHealthy >= desiredHealthy && desiredHealthy > 0);
}

/** Returns whether the budget would allow no disruption even with every pod healthy, so that waiting does not help. */
export function neverAllowsDisruption({ status }: PodDisruptionBudget): boolean {
  const { expectedPods = 0, desiredHealthy = 0 } = status ?? {};
  return expectedPods > 0 && desiredHealthy >= expectedPods;
}

export const describeBudgetHealth = ({ status }: PodDisruptionBudget): string =>
  `${status?.currentHealthy ?? 0} healthy, ${status?.desiredHealthy ?? 0} needed`;

/**
 * Returns the snapshot's budgets. One without a status, as in a file of manifests, gets a status computed from its
 * pods.
 */
export function withStatuses({ budgets, pods }: Snapshot): PodDisruptionBudget[] {
  const unreported = new Budgets(budgets.filter(({ status }) => status?.disruptionsAllowed === undefined));
  const members = new Map<PodDisruptionBudget, Pod[]>();
  for (const pod of pods.filter(isLive))
    for (const budget of unreported.covering(pod)) entryOf(members, budget, () => []).push(pod);
  return budgets.map((budget) => {
    const covered = members.get(budget);
    if (!covered) return budget;
    const { minAvailable = 0, maxUnavailable } = budget.spec;
    const share = resolveAmount(maxUnavailable ?? minAvailable, covered.length, Math.ceil);
    const needed = maxUnavailable === undefined ? share : covered.length - share;
    const spare = Math.max(covered.filter(isServing).length - needed, 0);
    return { ...budget, status: { observedGeneration: budget.metadata.generation, disruptionsAllowed: spare } };
  });
}
