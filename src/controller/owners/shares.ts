/** Counts which replica has which clusters, and works out how to even that out. */
export class Shares {
  readonly #clusters = new Map<string | undefined, Set<string>>();
  readonly #replicaOf = new Map<string, string | undefined>();

  /** Without `replica`, the cluster waits for one. */
  set(cluster: string, replica: string | undefined): void {
    this.delete(cluster);
    this.#replicaOf.set(cluster, replica);
    this.#clusters.set(replica, (this.#clusters.get(replica) ?? new Set<string>()).add(cluster));
  }

  delete(cluster: string): void {
    if (!this.#replicaOf.has(cluster)) return;
    const replica = this.#replicaOf.get(cluster);
    this.#replicaOf.delete(cluster);
    this.#clusters.get(replica)?.delete(cluster);
    if (this.of(replica).size === 0) this.#clusters.delete(replica);
  }

  of(replica: string | undefined): ReadonlySet<string> {
    return this.#clusters.get(replica) ?? new Set();
  }

  /** Lists the replicas that have a cluster. */
  replicas(): string[] {
    return [...this.#clusters.keys()].filter((replica) => replica !== undefined);
  }

  smallest(replicas: readonly string[]): string | undefined {
    return this.#largestFirst(replicas).at(-1);
  }

  /**
   * Returns the fewest clusters that each replica must give up for the shares to differ by at most one. It returns none
   * while some cluster is not with one of `replicas`, since that cluster will go to the smallest share anyway.
   */
  excess(replicas: readonly string[]): { replica: string; count: number }[] {
    const total = this.#replicaOf.size;
    if (replicas.reduce((sum, replica) => sum + this.of(replica).size, 0) < total) return [];
    return this.#largestFirst(replicas).flatMap((replica, index) => {
      const fair = Math.floor(total / replicas.length) + (index < total % replicas.length ? 1 : 0);
      const count = this.of(replica).size - fair;
      return count > 0 ? { replica, count } : [];
    });
  }

  #largestFirst(replicas: readonly string[]): string[] {
    return replicas.toSorted((a, b) => this.of(b).size - this.of(a).size);
  }
}
