import { sameJson } from '../../model/values/digest.ts';
import { directiveFor } from '../delivery/choose-directive.ts';
import type { Directive } from '../delivery/directive.ts';
import type { Cohort } from '../state/cohorts.ts';
import type { Placement } from '../state/scope-state.ts';

/**
 * Knows which clusters have not been reconciled since their directive last changed. That is how a change to a stage
 * reaches the clusters that it concerns without a walk over the whole fleet.
 */
export class DirtySet {
  readonly #cohorts = new WeakMap<Cohort, { directive: Directive; dirty: Set<string> }>();

  markDirty(cohort: Cohort, cluster: string): void {
    this.#cohorts.get(cohort)?.dirty.add(cluster);
  }

  markClean(cohort: Cohort, cluster: string, directive: Directive): void {
    this.#dirty(cohort, directive).delete(cluster);
  }

  /** Returns the clusters of a stage that have a new directive, and marks them clean. */
  takeDirty(placement: Placement, now: number): string[] {
    return placement.scopeState.clustersIn(placement.stage).cohorts.flatMap((cohort) => {
      const pending = this.#dirty(cohort, directiveFor(placement, cohort.facts, now));
      const members = [...pending].filter((cluster) => cohort.clusters.has(cluster));
      pending.clear();
      return members;
    });
  }

  #dirty(cohort: Cohort, directive: Directive): Set<string> {
    const known = this.#cohorts.get(cohort);
    if (known && sameJson(known.directive, directive)) return known.dirty;
    const dirty = new Set(cohort.clusters);
    this.#cohorts.set(cohort, { directive, dirty });
    return dirty;
  }
}
