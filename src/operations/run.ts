import { hostname } from 'node:os';
import { lazyDrivers } from '../changes/drivers.ts';
import { Controller } from '../controller/controller.ts';
import type { Outlook } from '../engine/outlook.ts';
import { GateChecker } from '../gates/gates.ts';
import { Connections } from '../kube/connections.ts';
import type { AuditEvent, StatusReport } from '../model/report.ts';
import type { DriverLock } from '../store/contract.ts';
import type { Clock } from '../system/clock.ts';
import type { Runtime } from './runtime.ts';
import { statusOf } from './status.ts';

export interface RunRequest {
  readonly timeoutMs?: number;
  /** How many clusters are written to at once, over all changes. */
  readonly parallel: number;
  /** Runs with the lock held, before driving starts. */
  prepare?(): Promise<void>;
  /** `snapshot` gives the status at the moment it is called. */
  onStart?(snapshot: () => StatusReport): void;
  onEvent?(event: AuditEvent): void;
  onError(subject: string, error: unknown): void;
}

export type Ending = 'done' | 'failed' | 'waiting' | 'timeout' | 'interrupted';

/** How long a run waits for something that may clear by itself, such as a cluster that does not answer. */
const patienceMs = 15_000;

/** Drives until nothing more will happen without a person. However it ends, the next run goes on from there. */
export async function run(runtime: Runtime, request: RunRequest): Promise<{ ending: Ending; report: StatusReport }> {
  const { store, clock, kinds, kubeconfigPaths, scratch, env } = runtime;
  const lock = await store.lock(`process ${process.pid} of ${runtime.actor} on ${hostname()}`);
  const connections = new Connections({ kubeconfigPaths, secrets: store.secrets, env });
  const gates = new GateChecker({ connections, secrets: store.secrets, env });
  const controller = new Controller({
    store,
    clock,
    kinds,
    driverFor: lazyDrivers({ content: store.content, secrets: store.secrets, connections, scratch, env }),
    probe: (cluster, signal) => connections.probe(cluster, signal),
    checkGate: (gate, cluster, check) => gates.check(gate, cluster, check),
    maxActions: request.parallel,
    onEvent: request.onEvent,
    onError: request.onError,
  });
  const snapshot = (): StatusReport => statusOf(controller.world, clock.now());
  try {
    await request.prepare?.();
    await controller.start();
    request.onStart?.(snapshot);
    const ending = await untilEnd(controller, { runtime, lock, timeoutMs: request.timeoutMs });
    return { ending, report: snapshot() };
  } finally {
    await controller.stop();
    await gates.close();
    await connections.close();
    await lock.release();
  }
}

function untilEnd(
  controller: Controller,
  limits: { runtime: Runtime; lock: DriverLock; timeoutMs?: number },
): Promise<Ending> {
  const {
    runtime: { clock, signal },
    lock,
    timeoutMs,
  } = limits;
  const cleanUps: (() => void)[] = [];
  return new Promise<Ending>((resolve) => {
    const patience = new Patience(clock, () => look());
    const look = (): void => {
      const outlook = controller.outlook();
      if (patience.endsOn(outlook, controller.idle))
        resolve(outlook === 'done' || outlook === 'failed' ? outlook : 'waiting');
    };
    for (const each of [signal, lock.lost]) {
      if (each.aborted) resolve('interrupted');
      each.addEventListener('abort', () => resolve('interrupted'), { once: true });
    }
    cleanUps.push(controller.onIdle(look), () => patience.reset());
    if (timeoutMs !== undefined) cleanUps.push(clock.at(clock.now() + timeoutMs, () => resolve('timeout')));
  }).finally(() => {
    for (const cleanUp of cleanUps) cleanUp();
  });
}

/** Measures how long the outlook has been "stuck". The retries that go on meanwhile do not start it anew. */
class Patience {
  readonly #clock: Clock;
  readonly #onEnd: () => void;
  #wait: { until: number; cancel(): void } | undefined;

  constructor(clock: Clock, onEnd: () => void) {
    this.#clock = clock;
    this.#onEnd = onEnd;
  }

  endsOn(outlook: Outlook, isIdle: boolean): boolean {
    if (outlook === 'moving') {
      if (isIdle) this.reset();
      return false;
    }
    if (outlook !== 'stuck') return true;
    const until = this.#clock.now() + patienceMs;
    this.#wait ??= { until, cancel: this.#clock.at(until, this.#onEnd) };
    return this.#clock.now() >= this.#wait.until;
  }

  reset(): void {
    this.#wait?.cancel();
    this.#wait = undefined;
  }
}
