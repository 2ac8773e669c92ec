import { sameJson } from '../../model/values/digest.ts';
import { directiveFor } from '../delivery/choose-directive.ts';
import type { Directive } from '../delivery/directive.ts';
import type { Cohort } from '../state/cohorts.ts';
import type { Placement } from '../state/scope-state.ts';

/**
 * Knows which clusters have not yet been handled under their present directive. That is how a change to a stage
 * reaches the clusters it concerns without a pass over the whole fleet.
 */
export class DirtySet {
  readonly #cohorts = new WeakMap<Cohort, { directive: Directive; unbriefed: Set<string> }>();

  joined(cohort: Cohort, cluster: string): void {
    this.#cohorts.get(cohort)?.unbriefed.add(cluster);
  }

  handled(cohort: Cohort, cluster: string, directive: Directive): void {
    this.#unbriefed(cohort, directive).delete(cluster);
  }

  /** Gives the clusters with a new directive, and takes them to be told. */
  due(placement: Placement, now: number): string[] {
    return placement.scopeState.clustersIn(placement.stage).cohorts.flatMap((cohort) => {
      const pending = this.#unbriefed(cohort, directiveFor(placement, cohort.facts, now));
      const members = [...pending].filter((cluster) => cohort.clusters.has(cluster));
      pending.clear();
      return members;
    });
  }

  #unbriefed(cohort: Cohort, directive: Directive): Set<string> {
    const known = this.#cohorts.get(cohort);
    if (known && sameJson(known.directive, directive)) return known.unbriefed;
    const unbriefed = new Set(cohort.clusters);
    this.#cohorts.set(cohort, { directive, unbriefed });
    return unbriefed;
  }
}
