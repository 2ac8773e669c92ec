/** Follows which workers really have a connection to each cluster, whatever the Clusters' statuses say. */
export class Ownership {
  #simulation;
  /** Holds the networks that are connected to each cluster. Each worker has its own. */
  #connected = new Map();
  /** Holds the periods in which no worker answered for each cluster. */
  #gaps = new Map();

  constructor(simulation) {
    this.#simulation = simulation;
  }

  /** Judges a request to a cluster. A frozen worker cannot close its connections, but must not use them again. */
  touch(name, network) {
    const connected = this.#connected.get(name) ?? new Set();
    const rivals = [...connected].filter((each) => each !== network && !each.process.isFrozen);
    const detail = `${network.name} and ${rivals.map((each) => each.name)} on ${name}`;
    this.#simulation.referee.require('a cluster has one owner at a time', rivals.length === 0, detail);
    this.#connected.set(name, connected.add(network));
  }

  /** Records that a leader has had a worker probe the cluster. */
  probed(name) {
    this.#endGaps(this.#gaps.get(name) ?? []);
  }

  release(name, network) {
    const connected = this.#connected.get(name);
    if (connected?.delete(network) && connected.size === 0) this.#beginGap(name, 0);
  }

  releaseAll(network) {
    for (const name of this.#connected.keys()) this.release(name, network);
  }

  /** The process's clusters count as unowned after `ms`. Returns a function to call when it answers again. */
  fallSilent(process, ms) {
    const own = [...this.#connected].filter(([, networks]) => [...networks].some((each) => each.process === process));
    const gaps = own.map(([name]) => this.#beginGap(name, ms));
    return () => this.#endGaps(gaps);
  }

  gapsOf(name) {
    return this.#gaps.get(name) ?? [];
  }

  #beginGap(name, afterMs) {
    const { clock, wall } = this.#simulation;
    const gap = { from: clock.now() + afterMs, offset: wall.now() - clock.now() };
    this.#gaps.set(name, [...this.gapsOf(name), gap]);
    return gap;
  }

  /** The leader measures a gap by its clock, and cannot tell that the clock was set back meanwhile. */
  #endGaps(gaps) {
    const { clock, wall } = this.#simulation;
    for (const gap of gaps.filter(({ to }) => to === undefined))
      Object.assign(gap, { to: clock.now(), setBackMs: Math.max(0, gap.offset - (wall.now() - clock.now())) });
  }
}

/** Requires every cluster to be with a running replica, in even shares, and no other Lease to be left. */
export function expectEvenShares({ hub, referee }) {
  const shares = [...hub.replicas].map(({ replica }) => replica.clustersOwned);
  const total = shares.reduce((sum, share) => sum + share, 0);
  const isEven = total === referee.all('Cluster').length && Math.max(...shares) - Math.min(...shares) <= 1;
  referee.require('the replicas end with even shares', isEven, shares.join());
  const names = hub.leases.list().map(({ metadata }) => metadata.name);
  referee.require('no Lease is left behind', names.length === hub.replicas.size + 1, names.join());
}
