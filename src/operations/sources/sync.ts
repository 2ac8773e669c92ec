import { EventRecorder } from '../../controller/runtime/event-recorder.ts';
import { formatProblem, InvalidInput, messageOf } from '../../model/reporting/errors.ts';
import { because, type Finding, type Reason } from '../../model/reporting/reason.ts';
import type { AuditEvent } from '../../model/reporting/report.ts';
import { toTimestamp } from '../../model/resources/resource.ts';
import { hasSyncRequest, type Source, type SourceStatus, syncRequestAnnotation } from '../../model/resources/source.ts';
import { type Commit, describeCommit, shortId } from '../../model/values/commit.ts';
import { digestOfJson } from '../../model/values/digest.ts';
import { type Download, type RemoteHead, type SourceLimits, sourceLimits } from '../../sources/remote.ts';
import { inScratchFolder } from '../../system/files/state-directory.ts';
import { withDeadline } from '../../system/time/deadline.ts';
import { refuseTakeover } from '../apply/ownership.ts';
import { resolveEditedChanges } from '../apply/resolve.ts';
import { prunableBy, validateBundle } from '../apply/validate.ts';
import type { AppliedResource } from '../apply/write.ts';
import { requireSecret } from '../runtime/lookup.ts';
import type { Runtime } from '../runtime/runtime.ts';
import { findHead, loadCheckout } from './read.ts';
import { outcomeFields, updateSourceStatus } from './status.ts';
import { type Leader, type PreparedCommit, storeCommit } from './store-commit.ts';

export interface SyncOptions {
  readonly leader: Leader;
  readonly limits?: SourceLimits;
  /** Runs a download and its apply. It may delay them, so that only a few checkouts exist at once. */
  whenThereIsRoom?(work: () => Promise<void>): Promise<void>;
  onEvent?(event: AuditEvent): void;
}

/** A status lists this many problems or warnings. */
const mostListed = 10;

class SyncFailed extends Error {
  readonly why: Reason;

  constructor(why: Reason) {
    super(why.message);
    this.why = why;
  }
}

/**
 * Reads a Source, and applies its newest commit unless that is applied already. How that ended goes into the Source's
 * status, which is written only if it changes.
 */
export function syncSource(caller: Runtime, source: Source, options: SyncOptions): Promise<void> {
  const sync = new Sync({ ...caller, actor: `source/${source.metadata.name}` }, source, options);
  return inScratchFolder(caller.scratch, 'source', (folder) => sync.run(folder));
}

class Sync {
  readonly #runtime: Runtime;
  readonly #source: Source;
  readonly #options: SyncOptions;
  readonly #recorder: EventRecorder;
  /** The commit that has been downloaded. */
  #commit: Commit | undefined;

  constructor(runtime: Runtime, source: Source, options: SyncOptions) {
    this.#runtime = runtime;
    this.#source = source;
    this.#options = options;
    this.#recorder = new EventRecorder(runtime.store.audit, runtime.clock, runtime.actor, options.onEvent);
  }

  async run(folder: string): Promise<void> {
    try {
      await this.#poll(folder);
    } catch (error) {
      this.#runtime.signal.throwIfAborted();
      const why = error instanceof SyncFailed ? error.why : this.#whyNotApplied(error);
      const { status } = this.#source;
      await this.#report(why, { refused: this.#commit });
      if (status?.message !== why.message) await this.#record('SourceFailed', why.message);
    }
  }

  async #poll(folder: string): Promise<void> {
    const { limits = sourceLimits, whenThereIsRoom = (work) => work() } = this.#options;
    const { spec, status: { applied, applying } = {} } = this.#source;
    const head = await this.#fetching(findHead(this.#runtime, this.#source, { folder, limits }));
    const isApplied = applied?.id === head.id && applied.specDigest === digestOfJson(spec) && !applying;
    if (isApplied && !hasSyncRequest(this.#source)) return this.#report(whyApplied(applied), { refused: undefined });
    await whenThereIsRoom(() => this.#apply(head, limits));
  }

  async #apply(head: RemoteHead, { applyMs }: SourceLimits): Promise<void> {
    const download = await this.#fetching(head.download());
    this.#commit = download.commit;
    await this.#verify(download);
    const tree = await this.#fetching(download.checkOut());
    const prepared = await withDeadline(applyMs, this.#runtime.signal, async (signal) => {
      const [runtime, source] = [{ ...this.#runtime, signal }, this.#source];
      const set = source.metadata.name;
      const bundle = await loadCheckout(runtime, source, tree);
      const validated = await validateBundle(runtime, bundle, prunableBy({ set, prune: source.spec.prune }));
      refuseTakeover(set, validated.bundle, validated.existing);
      return { source, commit: download.commit, validated, resolved: await resolveEditedChanges(runtime, validated) };
    });
    await storeCommit(this.#runtime, this.#options.leader, prepared, (resources) =>
      this.#reportApplied(prepared, resources),
    );
  }

  #fetching<Result>(request: Promise<Result>): Promise<Result> {
    const { git, oci } = this.#source.spec;
    return request.catch((error) => {
      throw new SyncFailed(because('FetchFailed', `Cannot read ${(git ?? oci)?.url}: ${messageOf(error)}`));
    });
  }

  async #verify(download: Download): Promise<void> {
    const { verify } = this.#source.spec;
    try {
      if (verify) await download.verify(await requireSecret(this.#runtime, verify.secretRef));
    } catch (error) {
      throw new SyncFailed(because('NotVerified', `${this.#notApplied()}: ${messageOf(error)}`));
    }
  }

  #notApplied(): string {
    return this.#commit ? `Commit ${shortId(this.#commit)} was not applied` : 'Nothing was applied';
  }

  #whyNotApplied(error: unknown): Reason {
    const subject = this.#commit ? `commit ${shortId(this.#commit)}` : 'the Source';
    if (!(error instanceof InvalidInput))
      return because('ApplyInterrupted', `Applying ${subject} failed: ${messageOf(error)}`);
    return because('CommitInvalid', `${this.#notApplied()}: ${firstFew(error.problems.map(formatProblem)).join('\n')}`);
  }

  async #reportApplied({ commit, validated, resolved }: PreparedCommit, resources: AppliedResource[]): Promise<void> {
    const warnings = firstFew([...validated.findings, ...resolved.findings].flatMap(warningText));
    const applied = {
      ...commit,
      time: toTimestamp(this.#runtime.clock.now()),
      specDigest: digestOfJson(this.#source.spec),
      summary: summaryOf(resources),
      warnings: warnings.length > 0 ? warnings : undefined,
    };
    await this.#record('SourceApplied', `commit ${describeCommit(commit)}: ${applied.summary}`);
    await this.#report(whyApplied(commit), { applied, applying: undefined, refused: undefined });
  }

  async #report(why: Reason, fields: SourceStatus): Promise<void> {
    const source = this.#source;
    await updateSourceStatus(this.#runtime, source, {
      ...outcomeFields(source, why, this.#runtime.clock.now()),
      handledSyncRequest: source.metadata.annotations?.[syncRequestAnnotation],
      ...fields,
    });
  }

  #record(action: string, reason: string): Promise<void> {
    return this.#recorder.record({ action, object: `source/${this.#source.metadata.name}`, reason });
  }
}

const whyApplied = (commit: Commit): Reason => because('Applied', `Applied commit ${describeCommit(commit)}.`);

const warningText = ({ severity, object, message }: Finding): string | [] =>
  severity === 'Info' ? [] : formatProblem({ object, message });

function firstFew(lines: readonly string[]): string[] {
  const shown = lines.slice(0, mostListed).map((line) => line.slice(0, 1000));
  return lines.length > mostListed ? [...shown, `and ${lines.length - mostListed} more`] : shown;
}

/** Returns a text such as "1 configured, 101 unchanged". */
function summaryOf(resources: readonly AppliedResource[]): string {
  return (['created', 'configured', 'withdrawing', 'deleted', 'unchanged'] as const)
    .map((result) => [resources.filter((each) => each.result === result).length, result])
    .flatMap(([count, result]) => (count ? `${count} ${result}` : []))
    .join(', ');
}
