import { randomUUID } from 'node:crypto';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { Refused } from '../../model/reporting/errors.ts';
import { type Resource, type ResourceType, type Stored, toTimestamp } from '../../model/resources/resource.ts';
import { sameJson } from '../../model/values/digest.ts';
import type { Labels } from '../../model/values/labels.ts';
import { makeStateDirectory } from '../../system/files/state-directory.ts';
import type { Clock } from '../../system/time/clock.ts';
import {
  type AuditLog,
  Conflict,
  createdAnnotation,
  type HeldLock,
  LockHeld,
  type SecretStore,
  type Store,
  type StoreEvent,
  type SweptContentStore,
} from '../contract.ts';
import { SqliteAudit } from './audit.ts';
import { Database, describeSqliteError } from './database.ts';
import { isLocked, tryLock } from './lock.ts';
import { Rows } from './rows.ts';
import { migrate } from './schema.ts';
import { contentTable, secretKind, secretRows } from './side-tables.ts';

const fileName = 'state.db';
const inMemory = ':memory:';

/** The store for one machine: a file in the state directory that any number of processes share. */
export class SqliteStore implements Store {
  readonly content: SweptContentStore;
  readonly secrets: SecretStore;
  readonly audit: AuditLog;
  readonly #path: string;
  readonly #database: Database;
  readonly #rows: Rows;
  readonly #clock: Clock;

  static exists(directory: string): boolean {
    return existsSync(join(directory, fileName));
  }

  static open(directory: string, clock: Clock): SqliteStore {
    const path = join(directory, fileName);
    try {
      makeStateDirectory(directory);
      return new SqliteStore(path, clock);
    } catch (cause) {
      throw new Refused(`cannot open ${path}: ${describeSqliteError(cause)}`, { cause });
    }
  }

  /** Returns an empty store in memory. */
  static ephemeral(clock: Clock): SqliteStore {
    return new SqliteStore(inMemory, clock);
  }

  private constructor(path: string, clock: Clock) {
    this.#path = path;
    this.#clock = clock;
    this.#database = new Database(path, { busyTimeoutMs: 15_000 });
    migrate(this.#database, { now: clock.now(), hasLeader: () => isLocked(this.#lockPath()) });
    this.#rows = new Rows(this.#database);
    this.content = contentTable(this.#database, clock);
    this.secrets = secretRows(this.#rows);
    this.audit = new SqliteAudit(this.#database);
  }

  async get<Spec, Status>(type: ResourceType<Spec, Status>, name: string): Promise<Stored<Spec, Status> | undefined> {
    return this.#rows.get(type.kind, name);
  }

  async list<Spec, Status>(type: ResourceType<Spec, Status>, labels: Labels = {}): Promise<Stored<Spec, Status>[]> {
    const wanted = Object.entries(labels);
    return this.#rows
      .list<Stored<Spec, Status>>(type.kind)
      .filter(({ metadata }) => wanted.every(([key, value]) => metadata.labels?.[key] === value));
  }

  async create<Spec, Status>(
    type: ResourceType<Spec, Status>,
    resource: Resource<Spec>,
  ): Promise<Stored<Spec, Status>> {
    const { apiVersion, kind, metadata, spec } = resource;
    return this.#rows.write<Stored<Spec, Status>>(type.kind, metadata.name, (current, resourceVersion) => {
      if (current) throw new Conflict(`${kind}/${metadata.name} already exists`);
      const creationTimestamp = metadata.annotations?.[createdAnnotation] ?? this.#timestamp();
      const assigned = { uid: randomUUID(), resourceVersion, generation: 1, creationTimestamp };
      return { body: { apiVersion, kind, metadata: { ...metadata, ...assigned }, spec } };
    });
  }

  async update<Spec, Status>(resource: Stored<Spec, Status>): Promise<Stored<Spec, Status>> {
    const { labels, annotations, finalizers } = resource.metadata;
    return this.#swap(resource, (current) => {
      const generation = current.metadata.generation + (sameJson(current.spec, resource.spec) ? 0 : 1);
      const metadata = { ...current.metadata, labels, annotations, finalizers, generation };
      return { ...current, metadata, spec: resource.spec };
    });
  }

  async updateStatus<Spec, Status>(resource: Stored<Spec, Status>, status: Status): Promise<Stored<Spec, Status>> {
    return this.#swap(resource, (current) => ({ ...current, status }));
  }

  async delete(resource: Stored): Promise<void> {
    await this.#swap(resource, (current) => {
      const { metadata } = current;
      if (metadata.deletionTimestamp) return current;
      return {
        ...current,
        metadata: { ...metadata, deletionTimestamp: this.#timestamp(), generation: metadata.generation + 1 },
      };
    });
  }

  async watch(
    types: readonly ResourceType[],
    listener: (event: StoreEvent) => void,
    signal: AbortSignal,
  ): Promise<void> {
    const kinds = new Set(types.map((type) => type.kind));
    this.#rows.watch(({ kind, name, removed, body }) => {
      if (kind === secretKind) listener({ type: 'secret', name });
      else if (kinds.has(kind)) listener({ type: removed ? 'removed' : 'put', resource: JSON.parse(body) });
    }, signal);
  }

  async lock(holder: string): Promise<HeldLock> {
    const lock = tryLock(this.#lockPath(), { waitMs: 500 });
    if (!lock) {
      throw new LockHeld(
        `a controller is already running on this state (${this.#recordedHolder()}); status and the controls work while it runs`,
      );
    }
    try {
      this.#database.run('INSERT OR REPLACE INTO driver VALUES (1, ?)', holder);
    } catch (error) {
      // If the lock were kept, this process would find it taken on its next attempt, and wait for itself.
      await lock.release();
      throw error;
    }
    return lock;
  }

  atomically<Result>(work: () => Promise<Result>): Promise<Result> {
    return this.#database.atomically(work);
  }

  async lockHolder(): Promise<string | undefined> {
    return isLocked(this.#lockPath()) ? this.#recordedHolder() : undefined;
  }

  async close(): Promise<void> {
    this.#database.close();
  }

  #swap<Spec, Status>(
    expected: Stored<Spec, Status>,
    change: (current: Stored<Spec, Status>) => Stored<Spec, Status>,
  ): Promise<Stored<Spec, Status>> {
    const { kind, metadata } = expected;
    return this.#rows.write<Stored<Spec, Status>>(kind, metadata.name, (current, resourceVersion) => {
      if (current?.metadata.resourceVersion !== metadata.resourceVersion) {
        throw new Conflict(`${kind}/${metadata.name} has changed since it was read`);
      }
      const next = change(current);
      if (sameJson(next, current)) return { body: current };
      return {
        body: { ...next, metadata: { ...next.metadata, resourceVersion } },
        removed: next.metadata.deletionTimestamp !== undefined && !next.metadata.finalizers?.length,
      };
    });
  }

  #lockPath(): string {
    return this.#path === inMemory ? inMemory : `${this.#path}.lock`;
  }

  #recordedHolder(): string {
    return this.#database.first<{ holder: string }>('SELECT holder FROM driver')?.holder ?? 'another process';
  }

  #timestamp(): string {
    return toTimestamp(this.#clock.now());
  }
}
