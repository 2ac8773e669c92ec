import { listNames } from '../../model/reporting/wording.ts';
import { sameJson } from '../../model/values/digest.ts';
import type { DeliveryFacts } from './delivery-facts.ts';
import { SortedNames } from './sorted-names.ts';

/** The clusters of one stage that have the same facts. The rules run once for a cohort, however large it is. */
export interface Cohort {
  readonly key: string;
  readonly facts: DeliveryFacts;
  readonly clusters: SortedNames;
}

/**
 * The registered clusters of one stage, sorted into cohorts. Moving one cluster costs the same in any size of fleet.
 */
export class StageCohorts {
  readonly #cohorts = new Map<string, Cohort>();
  readonly #cohortOf = new Map<string, Cohort>();
  #all: ClusterSet | undefined;

  get size(): number {
    return this.#cohortOf.size;
  }

  /** Returns all the clusters. The result is the same object until a cluster moves, so callers can cache by it. */
  all(): ClusterSet {
    this.#all ??= new ClusterSet([...this.#cohorts.values()]);
    return this.#all;
  }

  cohortOf(cluster: string): Cohort | undefined {
    return this.#cohortOf.get(cluster);
  }

  /** Puts the cluster in the cohort with these facts. Returns that cohort, unless the cluster was in it already. */
  placement(cluster: string, facts: DeliveryFacts): Cohort | undefined {
    const known = this.#cohortOf.get(cluster);
    if (known && sameJson(known.facts, facts)) return undefined;
    // Facts with their keys in another order would only split a cohort in two, which does no harm.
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

/** A set of clusters that is made of whole cohorts, so that filtering it does not visit each cluster. */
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

  /** Returns the first `count` names that pass `test`, in order. It reads no further into any cohort than it must. */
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

  /** Returns one cluster's name, as an example for a command in a message. */
  oneName(): string {
    return this.first(1).join();
  }

  /** Returns the first few names and the count of the rest, for a message. */
  names(): string {
    return listNames(this.first(6), this.size);
  }
}

/**
 * Decides how a message refers to clusters. A message that is stored in every Delivery names none, or one cluster's
 * progress would rewrite them all.
 */
export type ClusterNamer = (clusters: ClusterSet) => string;
export const byName: ClusterNamer = (clusters) => clusters.names();
export const withoutNames: ClusterNamer = () => 'every cluster';
