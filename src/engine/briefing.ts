import { canonicalJson } from '../model/digest.ts';
import { type Directive, direct } from './direct.ts';
import { nextInLine } from './line.ts';
import type { Cohort } from './roster.ts';
import type { Place, Track } from './track.ts';

/**
 * Knows which clusters have not yet been handled under their present directive. That is how a change to a stage
 * reaches the clusters it concerns without a pass over the whole fleet.
 */
export class Briefing {
  readonly #cohorts = new WeakMap<Cohort, { directive: string; unbriefed: Set<string> }>();

  joined(cohort: Cohort, cluster: string): void {
    this.#cohorts.get(cohort)?.unbriefed.add(cluster);
  }

  handled(cohort: Cohort, cluster: string, directive: Directive): void {
    this.#unbriefed(cohort, directive).delete(cluster);
  }

  /** Clusters with a new directive, and as many of those that wait for a slot as there are free slots. */
  due(track: Track, now: number): string[] {
    return track.scope.stages.flatMap((stage) => this.#dueIn({ track, stage }, now));
  }

  #dueIn(place: Place, now: number): string[] {
    const unbriefed = place.track.clustersIn(place.stage).cohorts.flatMap((cohort) => {
      const pending = this.#unbriefed(cohort, direct(place, cohort.standing, now));
      const members = [...pending].filter((cluster) => cohort.clusters.has(cluster));
      pending.clear();
      return members;
    });
    return [...nextInLine(place, now), ...unbriefed];
  }

  #unbriefed(cohort: Cohort, directive: Directive): Set<string> {
    const key = canonicalJson(directive);
    const known = this.#cohorts.get(cohort);
    if (known?.directive === key) return known.unbriefed;
    const unbriefed = new Set(cohort.clusters);
    this.#cohorts.set(cohort, { directive: key, unbriefed });
    return unbriefed;
  }
}
