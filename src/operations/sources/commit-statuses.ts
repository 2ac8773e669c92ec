import type { Controller } from '../../controller/controller.ts';
import { WorkQueue } from '../../controller/runtime/work-queue.ts';
import { messageOf } from '../../model/reporting/errors.ts';
import { isA } from '../../model/resources/resource.ts';
import { rolloutType } from '../../model/resources/rollout.ts';
import { type Source, sourceType } from '../../model/resources/source.ts';
import { commitStatusPoster, StatusRefused } from '../../sources/git/commit-status.ts';
import { withDeadline } from '../../system/time/deadline.ts';
import { requireSecret } from '../runtime/lookup.ts';
import type { Runtime } from '../runtime/runtime.ts';
import { type WantedStatus, wantedStatuses } from './stage-statuses.ts';
import { updateSourceStatus } from './status.ts';

/** How long a run that has ended still tries to send its commit statuses. */
const flushMs = 15_000;

/**
 * Keeps the statuses of each Source's commits current. What has been sent is stored in the Source's status, so that
 * only transitions are sent, also after a restart. A host that is down delays no rollout.
 */
export class CommitStatusReporter {
  readonly #runtime: Runtime;
  readonly #controller: Controller;
  readonly #onError: (subject: string, error: unknown) => void;
  readonly #stopping = new AbortController();
  readonly #queue: WorkQueue;

  constructor(runtime: Runtime, controller: Controller, onError: (subject: string, error: unknown) => void) {
    this.#runtime = runtime;
    this.#controller = controller;
    this.#onError = (name, error) => onError(`commit statuses of source/${name}`, error);
    const handle = async (name: string) => void (await this.#report(name, this.#stopping.signal));
    this.#queue = new WorkQueue({ clock: runtime.clock, concurrency: 4, handle, onError: this.#onError, onIdle() {} });
  }

  start(): void {
    this.#controller.onStoreEvent((event) => {
      const resource = 'resource' in event ? event.resource : undefined;
      if (resource && isA(sourceType, resource)) this.#wake(resource.metadata.name);
      if (resource && isA(rolloutType, resource) && resource.spec.commit) this.#wake(resource.spec.commit.source);
    });
    for (const { metadata } of this.#controller.cache.sources()) this.#wake(metadata.name);
    this.#queue.start();
  }

  /** Makes one last attempt to send what is owed. */
  async flush(): Promise<void> {
    await this.#queue.stop();
    for (const { metadata } of this.#controller.cache.sources().filter(({ spec }) => spec.commitStatus)) {
      const reporting = withDeadline(flushMs, this.#runtime.signal, (signal) => this.#report(metadata.name, signal));
      await reporting.catch((error) => this.#onError(metadata.name, error));
    }
  }

  stop(): Promise<void> {
    this.#stopping.abort();
    return this.#queue.stop();
  }

  #wake(name: string): void {
    if (this.#controller.cache.get(sourceType, name)?.spec.commitStatus) this.#queue.add(name);
  }

  async #report(name: string, signal: AbortSignal): Promise<void> {
    const { cache } = this.#controller;
    const source = cache.get(sourceType, name);
    if (!source?.spec.commitStatus || source.status?.applying) return;
    const wanted = wantedStatuses(cache, source);
    const { sent: before = {}, error: lastError } = source.status?.commitStatuses ?? {};
    const owed = wanted.filter(({ group, entry }) => !before[group]?.includes(entry));
    if (owed.length === 0 && !lastError) return;

    const unsent = new Set(owed);
    const failure = await this.#send(source, unsent, signal).catch((error: unknown) => error);
    // A status that is still owed keeps the entry that was sent last, so that a pending one is closed later.
    const sent: Record<string, string[]> = {};
    for (const status of wanted) {
      const { group, entry } = status;
      const last = before[group]?.filter((each) => each.split(' ')[0] === entry.split(' ')[0]) ?? [];
      sent[group] = [...(sent[group] ?? []), ...(unsent.has(status) ? last : [entry])];
    }
    const error = failure && !signal.aborted ? messageOf(failure) : undefined;
    const updated = await updateSourceStatus(this.#runtime, source, { commitStatuses: { sent, error } });
    if (updated) cache.put(updated);
    if (error) throw failure;
  }

  /** Posts the statuses in order, and takes each out of the set once it needs no further attempt. */
  async #send({ spec, status }: Source, unsent: Set<WantedStatus>, signal: AbortSignal): Promise<void> {
    if (!spec.git || !spec.commitStatus) return;
    const login = await requireSecret(this.#runtime, spec.commitStatus.secretRef);
    const post = commitStatusPoster(spec.git.url, spec.commitStatus, login, this.#runtime.env);
    const newest = (status?.refused ?? status?.applied)?.id;
    for (const each of unsent) {
      await post(each, signal).catch((error) => {
        if (!(error instanceof StatusRefused) || each.commit === newest) throw error;
      });
      unsent.delete(each);
    }
  }
}
