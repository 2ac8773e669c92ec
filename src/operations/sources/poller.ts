import pLimit from 'p-limit';
import type { Controller } from '../../controller/controller.ts';
import { WorkQueue } from '../../controller/runtime/work-queue.ts';
import type { AuditEvent } from '../../model/reporting/report.ts';
import { isA } from '../../model/resources/resource.ts';
import {
  hasSyncRequest,
  intervalMsOf,
  pollRequestAnnotation,
  type Source,
  sourceType,
  syncRequestAnnotation,
} from '../../model/resources/source.ts';
import type { Runtime } from '../runtime/runtime.ts';
import type { Leader } from './store-commit.ts';

export interface PollerOptions {
  readonly controller: Controller;
  readonly lost: AbortSignal;
  /** If this is false, a Source is read only when `source sync` asks for that. */
  readonly polls: boolean;
  onEvent?(event: AuditEvent): void;
  onError(subject: string, error: unknown): void;
}

/** Reads each Source at its interval, and at once when it, its Secrets or its request annotations are edited. */
export function startPolling(runtime: Runtime, options: PollerOptions): WorkQueue {
  const { controller, lost, polls, onEvent, onError } = options;
  const { store, clock } = runtime;
  const [oneAtATime, twoAtATime] = [pLimit(1), pLimit(2)];
  const leader: Leader = {
    lost,
    exclusively: (work) => oneAtATime(() => controller.suspendedFor(() => work(controller.cache))),
  };

  async function handle(name: string): Promise<number | undefined> {
    const source = await store.get(sourceType, name);
    if (!source || !(polls || hasSyncRequest(source))) return undefined;
    // This loads the loader and the importers, which a fleet without a Source never needs.
    const { syncSource } = await import('./sync.ts');
    await syncSource(runtime, source, { leader, onEvent, whenThereIsRoom: twoAtATime });
    return polls ? clock.now() + intervalMsOf(source.spec) : undefined;
  }
  const queue = new WorkQueue({
    clock,
    concurrency: 8,
    handle,
    onError: (name, error) => runtime.signal.aborted || onError(`source/${name}`, error),
    onIdle() {},
  });

  const seen = new Map<string, string>();
  function readIfEdited({ metadata: { name, uid, generation, annotations = {} } }: Source): void {
    const state = [uid, generation, annotations[syncRequestAnnotation], annotations[pollRequestAnnotation]].join(' ');
    if (seen.get(name) !== state) queue.hurry(name);
    seen.set(name, state);
  }
  controller.onStoreEvent((event) => {
    if (event.type === 'put' && isA(sourceType, event.resource)) readIfEdited(event.resource);
    if (event.type !== 'secret') return;
    for (const { metadata, spec } of controller.cache.sources())
      if (sourceType.references?.(spec).some(({ name }) => name === event.name)) queue.hurry(metadata.name);
  });
  for (const source of controller.cache.sources()) readIfEdited(source);
  queue.start();
  return queue;
}
