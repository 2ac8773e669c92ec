import type { Link } from '../../kube/connections.ts';
import { messageOf, Unreachable } from '../../model/reporting/errors.ts';
import { sourceOf, watchSnapshot } from '../../nodes/snapshot.ts';
import { Busy, type Inventory, type Provider } from '../../providers/contract.ts';
import { providerOf } from '../../providers/index.ts';
import type { DriverContext } from '../driver.ts';
import type { Observer } from '../observers.ts';
import { checkpointOf, hasWorkUnderWay, startOf } from './decide.ts';
import { serverVersion } from './freeze.ts';
import { type Checked, checkLive } from './preflight/live.ts';
import type { UpgradeJob, UpgradeObservation } from './types.ts';

/** For a provider that is watched this is only a safeguard. */
const rereadMs = { watched: 60_000, polled: 15_000 };
const recheckMs = 30_000;

interface Look {
  readonly job: UpgradeJob;
  readonly wake: () => void;
  readonly signal: AbortSignal;
}

/** Watches one cluster and its provider. Pods change far more often than pools, so the provider's answer is kept. */
export class UpgradeObserver implements Observer {
  readonly #id: string;
  readonly #context: DriverContext;
  #link: Link | undefined;
  #providerWatch: { stop(): void } | undefined;
  #inventory: { value: Inventory; until: number } | undefined;
  /** Grows whenever the inventory may have changed, so that a reading which that overtook is not kept. */
  #changes = 0;
  #checked: (Checked & { until: number }) | undefined;
  #version: { value: string; until: number } | undefined;
  #active: { effort: string; since: number } | undefined;

  constructor(id: string, context: DriverContext) {
    this.#id = id;
    this.#context = context;
  }

  async observe(job: UpgradeJob, wake: () => void, signal: AbortSignal): Promise<UpgradeObservation> {
    const look = { job, wake, signal };
    const checkpoint = checkpointOf(job);
    if (job.held || this.#active?.effort !== checkpoint.effort)
      this.#active = { effort: checkpoint.effort, since: job.now };
    const activeSince = this.#active.since;
    const hasNoWork =
      job.finished ||
      (job.target.intent !== 'Deliver' && checkpoint.wroteFor === undefined && !hasWorkUnderWay(checkpoint));
    const provider = hasNoWork ? undefined : await providerOf(job.cluster, this.#context);
    if (!provider) {
      this.#stopWatchingProvider();
      // Once its stage has passed, a cluster costs one watch.
      return { activeSince, cluster: await this.#cluster(look, { isWhole: job.finished && job.onTrial }) };
    }
    try {
      return { activeSince, ...(await this.#atWork(provider, look)) };
    } catch (error) {
      if (!(error instanceof Busy)) throw error;
      return { activeSince, busy: error.message, rereadAt: job.now + (error.retryAfterMs ?? rereadMs.polled) };
    }
  }

  /** Call after every request to the provider. */
  distrust(): void {
    this.#changes++;
    this.#inventory = undefined;
    this.#version = undefined;
  }

  stop(): void {
    this.#link?.watches.unfollow(this.#id);
    this.#stopWatchingProvider();
  }

  #stopWatchingProvider(): void {
    this.#providerWatch?.stop();
    this.#providerWatch = undefined;
    this.#inventory = undefined;
  }

  async #atWork(provider: Provider, look: Look): Promise<Omit<UpgradeObservation, 'activeSince'>> {
    const { job, signal } = look;
    const checkpoint = checkpointOf(job);
    const { controlPlane } = checkpoint;
    const { value: inventory, until } = await this.#read(provider, look);
    if (controlPlane && inventory.controlPlane.state !== 'Ready') {
      this.#link?.watches.unfollow(this.#id);
      return { inventory, rereadAt: until };
    }
    if (controlPlane) this.#version = undefined;
    const cluster = await this.#cluster(look, { isWhole: true });
    if (startOf(checkpoint, job) || hasWorkUnderWay(checkpoint) || !job.content || job.target.intent !== 'Deliver') {
      this.#checked = undefined;
      return { inventory, cluster, rereadAt: until };
    }
    if (!this.#checked || job.now >= this.#checked.until) {
      const { client } = await this.#context.connections.of(job.cluster);
      this.#checked = {
        ...(await checkLive(job.content, { provider, inventory, client }, signal)),
        until: job.now + recheckMs,
      };
    }
    const { pinned, findings } = this.#checked;
    return { inventory, cluster, pinned, findings, rereadAt: Math.min(until, this.#checked.until) };
  }

  async #read(provider: Provider, { job: { now }, wake, signal }: Look) {
    if (this.#inventory && now < this.#inventory.until) return this.#inventory;
    const onChange = (): void => {
      this.distrust();
      wake();
    };
    try {
      this.#providerWatch = await provider.watch?.(`${this.#id}/provider`, onChange);
      const changes = this.#changes;
      const until = now + (provider.watch ? rereadMs.watched : (provider.pollMs ?? rereadMs.polled));
      const read = { value: await provider.read(signal), until };
      if (changes === this.#changes) this.#inventory = read;
      return read;
    } catch (error) {
      // It is not the cluster that is away.
      throw error instanceof Unreachable ? new Error(`its provider does not answer: ${messageOf(error)}`) : error;
    }
  }

  async #cluster({ job, wake, signal }: Look, { isWhole }: { isWhole: boolean }) {
    const link = await this.#context.connections.of(job.cluster);
    this.#link = link;
    const only = isWhole ? undefined : { nodes: { ...sourceOf('nodes'), metadataOnly: true } };
    const snapshot = await watchSnapshot(link.watches, this.#id, wake, only);
    if (!isWhole || !this.#version || job.now >= this.#version.until)
      this.#version = { value: await serverVersion(link.client, signal), until: job.now + recheckMs };
    return { version: this.#version.value, snapshot };
  }
}
