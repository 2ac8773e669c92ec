import type { KubeConnection } from '../../../kube/connections.ts';
import { serverVersion } from '../../../kube/discovery/server-version.ts';
import { messageOf, Unreachable } from '../../../model/reporting/errors.ts';
import { watchSnapshot, watchSourceOf } from '../../../nodes/read-snapshot.ts';
import { ProviderBusy } from '../../../providers/contract/operations.ts';
import type { ClusterProvider, Inventory } from '../../../providers/contract/provider.ts';
import { providerOf } from '../../../providers/index.ts';
import { Karpenter } from '../../../providers/karpenter/provider.ts';
import type { DriverContext } from '../../driver.ts';
import type { Observer } from '../../observers.ts';
import { hasWorkUnderWay, startOf, upgradeCheckpointOf } from '../decide/decide.ts';
import type { UpgradeObservation, UpgradeRequest } from '../decide/types.ts';
import { type LivePreflight, runLivePreflight } from './preflight.ts';

/** The provider is read again at these intervals. If it is also watched, that is only a safeguard. */
const rereadMs = { watched: 60_000, polled: 15_000 };
const recheckMs = 30_000;

interface ObserveCall {
  readonly request: UpgradeRequest;
  readonly wake: () => void;
  readonly signal: AbortSignal;
}

/** Watches one cluster and its provider. Pods change far more often than pools, so the provider's answer is cached. */
export class UpgradeObserver implements Observer {
  readonly #id: string;
  readonly #karpenterFollower: string;
  readonly #context: DriverContext;
  #kube: KubeConnection | undefined;
  #providerWatch: { stop(): void } | undefined;
  #inventory: { value: Inventory; until: number } | undefined;
  /** This counter grows whenever the inventory may have changed, so that a read which began earlier is not cached. */
  #changes = 0;
  #preflight: (LivePreflight & { until: number; othersApplied?: string }) | undefined;
  #version: { value: string; until: number } | undefined;
  #karpenter: { value: Karpenter | undefined; kube: KubeConnection; until: number } | undefined;
  #active: { effort: string; since: number } | undefined;

  constructor(id: string, context: DriverContext) {
    this.#id = id;
    this.#karpenterFollower = `${id}/karpenter`;
    this.#context = context;
  }

  async observe(request: UpgradeRequest, wake: () => void, signal: AbortSignal): Promise<UpgradeObservation> {
    const call = { request, wake, signal };
    const checkpoint = upgradeCheckpointOf(request);
    // The next versions of add-ons depend on the revision.
    if (this.#active?.effort !== checkpoint.effort) this.invalidate();
    if (request.held || this.#active?.effort !== checkpoint.effort)
      this.#active = { effort: checkpoint.effort, since: request.now };
    const activeSince = this.#active.since;
    const isUntouched = checkpoint.wroteFor === undefined && !checkpoint.holdsDrift && !hasWorkUnderWay(checkpoint);
    const hasNoWork = request.finished || (request.target.intent !== 'Deliver' && isUntouched);
    const provider = hasNoWork ? undefined : await providerOf(request.cluster, this.#context);
    if (!provider) {
      this.#stopWatchingProvider();
      // Once its stage has passed, a cluster costs one watch.
      return { activeSince, cluster: await this.#cluster(call, { isWhole: request.finished && request.onTrial }) };
    }
    try {
      return { activeSince, ...(await this.#observeUpgrade(provider, call)) };
    } catch (error) {
      if (!(error instanceof ProviderBusy)) throw error;
      return { activeSince, busy: error.message, rereadAt: request.now + (error.retryAfterMs ?? rereadMs.polled) };
    }
  }

  /** Drops the cached inventory and version. Call it after every write to the provider. */
  invalidate(): void {
    this.#changes++;
    this.#inventory = undefined;
    this.#version = undefined;
  }

  stop(): void {
    this.#kube?.watches.unfollow(this.#id);
    this.#stopWatchingProvider();
  }

  #stopWatchingProvider(): void {
    this.#providerWatch?.stop();
    this.#providerWatch = undefined;
    this.#kube?.watches.unfollow(this.#karpenterFollower);
    this.#inventory = undefined;
  }

  async #observeUpgrade(
    provider: ClusterProvider,
    call: ObserveCall,
  ): Promise<Omit<UpgradeObservation, 'activeSince'>> {
    const { request, signal } = call;
    const checkpoint = upgradeCheckpointOf(request);
    const { controlPlane } = checkpoint;
    const { value: atProvider, until } = await this.#read(provider, call);
    if (controlPlane && atProvider.controlPlane.state !== 'Ready') {
      const seen = checkpoint.holdsDrift ? await this.#tryKarpenterNodes(atProvider, call) : undefined;
      if (!seen) for (const follower of [this.#id, this.#karpenterFollower]) this.#kube?.watches.unfollow(follower);
      return { inventory: atProvider, ...seen, rereadAt: until };
    }
    if (controlPlane) this.#version = undefined;
    const cluster = await this.#cluster(call, { isWhole: true });
    const inventory = await this.#addKarpenterPools(atProvider, call);
    if (
      startOf(checkpoint, request) ||
      hasWorkUnderWay(checkpoint) ||
      !request.content ||
      request.target.intent !== 'Deliver'
    ) {
      this.#preflight = undefined;
      return { inventory, cluster, rereadAt: until };
    }
    const { othersApplied, orderedLimits } = request;
    if (!this.#preflight || request.now >= this.#preflight.until || othersApplied !== this.#preflight.othersApplied) {
      const { client } = await this.#context.connections.of(request.cluster);
      this.#preflight = {
        ...(await runLivePreflight(request.content, { provider, inventory, client, orderedLimits }, signal)),
        othersApplied,
        until: request.now + recheckMs,
      };
    }
    const { pinned, findings } = this.#preflight;
    return { inventory, cluster, pinned, findings, rereadAt: Math.min(until, this.#preflight.until) };
  }

  async #read(provider: ClusterProvider, { request: { now, content }, wake, signal }: ObserveCall) {
    if (this.#inventory && now < this.#inventory.until) return this.#inventory;
    const onChange = (): void => {
      this.invalidate();
      wake();
    };
    try {
      this.#providerWatch = await provider.watch?.(`${this.#id}/provider`, onChange);
      const changes = this.#changes;
      const until = now + (provider.watch ? rereadMs.watched : (provider.pollMs ?? rereadMs.polled));
      const read = { value: await provider.read(signal, content?.addons), until };
      if (changes === this.#changes) this.#inventory = read;
      return read;
    } catch (error) {
      // Unreachable would mark the cluster as unreachable, although only its provider is.
      throw error instanceof Unreachable
        ? new Error(`the cluster's provider does not answer: ${messageOf(error)}`)
        : error;
    }
  }

  /** Reads Karpenter's pools and the nodes if the API server answers, which it need not while it is being upgraded. */
  async #tryKarpenterNodes(atProvider: Inventory, call: ObserveCall) {
    try {
      const cluster = await this.#cluster(call, { isWhole: false });
      return { cluster, inventory: await this.#addKarpenterPools(atProvider, call) };
    } catch {
      call.signal.throwIfAborted();
      return undefined;
    }
  }

  async #addKarpenterPools(inventory: Inventory, { request, wake, signal }: ObserveCall): Promise<Inventory> {
    const kube = await this.#context.connections.of(request.cluster);
    if (this.#karpenter?.kube !== kube || request.now >= this.#karpenter.until)
      this.#karpenter = { value: await Karpenter.find(kube, signal), kube, until: request.now + recheckMs };
    return this.#karpenter.value?.addWatchedPools(inventory, this.#karpenterFollower, wake) ?? inventory;
  }

  async #cluster({ request, wake, signal }: ObserveCall, { isWhole }: { isWhole: boolean }) {
    const kube = await this.#context.connections.of(request.cluster);
    this.#kube = kube;
    const only = isWhole ? undefined : { nodes: { ...watchSourceOf('nodes'), metadataOnly: request.finished } };
    const snapshot = await watchSnapshot(kube.watches, this.#id, wake, only);
    if (!isWhole || !this.#version || request.now >= this.#version.until)
      this.#version = { value: await serverVersion(kube.client, signal), until: request.now + recheckMs };
    return { version: this.#version.value, snapshot };
  }
}
