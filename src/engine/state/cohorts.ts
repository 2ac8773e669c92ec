import { listNames } from '../../model/reporting/wording.ts';
import { sameJson } from '../../model/values/digest.ts';
import type { DeliveryFacts } from './delivery-facts.ts';
import { SortedNames } from './sorted-names.ts';

/** The clusters of one stage that have the same standing. */
export interface Cohort {
  readonly key: string;
  readonly facts: DeliveryFacts;
  readonly clusters: SortedNames;
}

/** The registered clusters of one stage, by standing. Moving one costs the same in any size of fleet. */
export class StageCohorts {
  readonly #cohorts = new Map<string, Cohort>();
  readonly #cohortOf = new Map<string, Cohort>();
  #all: ClusterSet | undefined;

  get size(): number {
    return this.#cohortOf.size;
  }

  /** The same object until a cluster moves, so that what is worked out from it can be kept. */
  all(): ClusterSet {
    this.#all ??= new ClusterSet([...this.#cohorts.values()]);
    return this.#all;
  }

  cohortOf(cluster: string): Cohort | undefined {
    return this.#cohortOf.get(cluster);
  }

  /** Returns the cluster's cohort if it has moved to another. */
  placement(cluster: string, facts: DeliveryFacts): Cohort | undefined {
    const known = this.#cohortOf.get(cluster);
    if (known && sameJson(known.facts, facts)) return undefined;
    // Keys in another order would only make two cohorts of one.
    const key = JSON.stringify(facts);
    this.remove(cluster);
    const cohort = this.#cohorts.get(key) ?? { key, facts, clusters: new SortedNames() };
    cohort.clusters.add(cluster);
    this.#cohorts.set(key, cohort);
    this.#cohortOf.set(cluster, cohort);
    return cohort;
  }

  remove(cluster: string): void {
    this.#all = undefined;
    const cohort = this.#cohortOf.get(cluster);
    this.#cohortOf.delete(cluster);
    cohort?.clusters.delete(cluster);
    if (cohort?.clusters.size === 0) this.#cohorts.delete(cohort.key);
  }
}

/** Some cohorts, taken together. */
export class ClusterSet {
  readonly cohorts: readonly Cohort[];
  readonly size: number;

  constructor(cohorts: readonly Cohort[]) {
    this.cohorts = cohorts;
    this.size = cohorts.reduce((total, { clusters }) => total + clusters.size, 0);
  }

  *[Symbol.iterator](): Iterator<string> {
    for (const { clusters } of this.cohorts) yield* clusters;
  }

  where(test: (facts: DeliveryFacts) => boolean): ClusterSet {
    return new ClusterSet(this.cohorts.filter(({ facts }) => test(facts)));
  }

  /** The first `count` by name that pass `test`. It reads no further into any cohort than it must. */
  first(count: number, test: (name: string) => boolean = () => true): string[] {
    const heads = this.cohorts.flatMap(({ clusters }) => {
      const head: string[] = [];
      for (const name of clusters) {
        if (test(name) && head.push(name) === count) break;
      }
      return head;
    });
    return heads.sort().slice(0, count);
  }

  /** For a command in a message. */
  oneName(): string {
    return this.first(1).join();
  }

  /** The first few names, for a message. */
  names(): string {
    return listNames(this.first(6), this.size);
  }
}

/** How a sentence speaks of clusters. What each Delivery stores names none, or one's progress would rewrite them all. */
export type Naming = (clusters: ClusterSet) => string;
export const byName: Naming = (clusters) => clusters.names();
export const nameless: Naming = () => 'every cluster';
