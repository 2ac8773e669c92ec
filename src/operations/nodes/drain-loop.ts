import type { KubeConnection } from '../../kube/connections.ts';
import { keyOf } from '../../model/kubernetes/schemas.ts';
import { messageOf, Unreachable } from '../../model/reporting/errors.ts';
import { planDrain } from '../../nodes/drain/decide/plan.ts';
import type { DrainingNode, DrainMemory, DrainOptions, DrainPlan, Eviction } from '../../nodes/drain/decide/types.ts';
import { evict, withRefusal } from '../../nodes/drain/evict.ts';
import { watchSnapshot } from '../../nodes/read-snapshot.ts';
import { backoff } from '../../system/time/clock.ts';
import { delay } from '../../system/time/delay.ts';
import type { Runtime } from '../runtime/runtime.ts';

export interface DrainLoopOptions {
  readonly nodes: readonly DrainingNode[];
  readonly options: DrainOptions;
  readonly gracePeriodSeconds?: number;
  onPlan?(plan: DrainPlan): void;
  onOutage?(message: string): void;
}

/** With the backoff, this many attempts take about a minute and a half. */
const maxOutages = 8;

/** One eviction causes a dozen events. Planning after each would cost more processor time than the cluster spends. */
const debounceMs = 50;

/** Plans a drain again after every change in the cluster, until no node is still draining. */
export class DrainLoop {
  readonly #runtime: Pick<Runtime, 'clock' | 'signal'>;
  readonly #kube: Pick<KubeConnection, 'client' | 'watches'>;
  readonly #loopOptions: DrainLoopOptions;
  readonly #calls = new Set<Promise<void>>();
  readonly #evicted = new Set<string>();
  #memory: DrainMemory = {};
  #changed = new AbortController();
  readonly #wake = (): void => this.#changed.abort();

  constructor(
    runtime: Pick<Runtime, 'clock' | 'signal'>,
    kube: Pick<KubeConnection, 'client' | 'watches'>,
    loopOptions: DrainLoopOptions,
  ) {
    this.#runtime = runtime;
    this.#kube = kube;
    this.#loopOptions = loopOptions;
  }

  async run(): Promise<{ nodes: DrainPlan['nodes']; evicted: string[] }> {
    const { clock, signal } = this.#runtime;
    signal.addEventListener('abort', this.#wake);
    try {
      for (;;) {
        const { nodes, wakeAt = Infinity } = await this.#reconcile();
        if (nodes.every(({ state }) => state !== 'Draining')) {
          await Promise.all(this.#calls);
          return { nodes, evicted: [...this.#evicted].sort() };
        }
        await delay(clock, debounceMs, signal);
        await delay(clock, wakeAt - clock.now(), this.#changed.signal);
      }
    } finally {
      signal.removeEventListener('abort', this.#wake);
    }
  }

  /**
   * Starts the planned evictions and does not wait for them, since one slow answer would hold up every other budget.
   */
  async #reconcile(): Promise<DrainPlan> {
    const { nodes, options, onPlan } = this.#loopOptions;
    const snapshot = await this.#observe();
    const plan = planDrain(snapshot, { nodes, options, memory: this.#memory }, this.#runtime.clock.now());
    this.#memory = plan.memory;
    onPlan?.(plan);
    for (const eviction of plan.evictions) {
      const call = this.#evict(eviction).finally(() => this.#calls.delete(call));
      this.#calls.add(call);
    }
    return plan;
  }

  async #observe() {
    const { clock, signal } = this.#runtime;
    for (let outages = 1; ; outages++) {
      signal.throwIfAborted();
      this.#changed = new AbortController();
      try {
        return await watchSnapshot(this.#kube.watches, 'drain', this.#wake);
      } catch (error) {
        if (!(error instanceof Unreachable) || outages > maxOutages) throw error;
        this.#loopOptions.onOutage?.(messageOf(error));
        await delay(clock, backoff(outages), signal);
      }
    }
  }

  /** An eviction that is refused or gets no answer is planned again if its pod stays. */
  async #evict(eviction: Eviction): Promise<void> {
    const options = { signal: this.#runtime.signal, gracePeriodSeconds: this.#loopOptions.gracePeriodSeconds };
    const refusal = await evict(this.#kube.client, eviction, options).catch(messageOf);
    if (refusal === undefined) return void this.#evicted.add(keyOf({ metadata: eviction }));
    this.#memory = withRefusal(this.#memory, eviction, refusal);
    this.#wake();
  }
}
