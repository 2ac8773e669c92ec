import type { AuditEvent } from '../model/reporting/report.ts';
import type { Resource, ResourceType, Stored } from '../model/resources/resource.ts';
import type { Secret, StoredSecret } from '../model/resources/secret.ts';
import type { Labels } from '../model/values/labels.ts';

/** The resource was created, changed or removed by someone else since it was read. Read it again and decide anew. */
export class Conflict extends Error {}

/** Another process holds the right to drive. */
export class AlreadyDriven extends Error {}

/** The store has no content with that digest, or not yet all of it. */
export class MissingContent extends Error {
  constructor(digest: string) {
    super(`content ${digest} is not in the store; apply the Content resources that sluice render printed for it`);
  }
}

/** On a resource that came from another store: when it was first created. It stands in for `creationTimestamp`. */
export const createdAnnotation = 'sluice.dev/created';

export type StoreEvent =
  | { type: 'put'; resource: Stored }
  | { type: 'removed'; resource: Stored }
  | { type: 'secret'; name: string }
  | { type: 'content' };

/**
 * Where all state lives. It behaves as a Kubernetes API server does: every write is a compare-and-swap on one
 * resource, spec and status are written separately, and finalizers delay deletion. No logic relies on a transaction.
 */
export interface Store {
  get<Spec, Status>(type: ResourceType<Spec, Status>, name: string): Promise<Stored<Spec, Status> | undefined>;
  /** Sorted by name. With `labels`, only the resources that have all of them. */
  list<Spec, Status>(type: ResourceType<Spec, Status>, labels?: Labels): Promise<Stored<Spec, Status>[]>;
  create<Spec, Status>(type: ResourceType<Spec, Status>, resource: Resource<Spec>): Promise<Stored<Spec, Status>>;
  /** Writes spec, labels, annotations and finalizers. Taking the last finalizer off a deleted resource removes it. */
  update<Spec, Status>(resource: Stored<Spec, Status>): Promise<Stored<Spec, Status>>;
  updateStatus<Spec, Status>(resource: Stored<Spec, Status>, status: Status): Promise<Stored<Spec, Status>>;
  /** Removes the resource or, while it has finalizers, sets its deletionTimestamp. */
  delete(resource: Stored): Promise<void>;
  /**
   * Reports every resource of `types`, resolves, and then reports changes to them and to secrets, by any process,
   * until `signal` aborts. Several changes to one resource may arrive as one; the last always arrives.
   */
  watch(types: readonly ResourceType[], listener: (event: StoreEvent) => void, signal: AbortSignal): Promise<void>;
  /** Takes the right to drive, or throws AlreadyDriven. It may wait to learn whether the last holder has died. */
  lock(holder: string, signal?: AbortSignal): Promise<DriverLock>;
  /** Who holds that right now, if anyone. */
  lockHolder(): Promise<string | undefined>;
  /**
   * Where the store can: if a write of `work` fails, none of them is kept. Nothing else may use this store meanwhile,
   * and from its first write on `work` must wait for nothing but the store, since other processes wait for it.
   */
  atomically?<Result>(work: () => Promise<Result>): Promise<Result>;
  /** Set for a hub, where users and their tools read and write resources without going through Sluice. */
  readonly isHub?: boolean;
  readonly content: SweptContentStore;
  readonly secrets: SecretStore;
  readonly audit: AuditLog;
  close(): Promise<void>;
}

export interface DriverLock {
  /** Aborts when the right to drive ends, before anyone else can take it. The holder must stop writing at once. */
  readonly lost: AbortSignal;
  release(): Promise<void>;
}

/** Immutable content, such as charts, by digest. */
export interface ContentStore {
  put(bytes: Uint8Array): Promise<string>;
  /** Throws MissingContent, or an Error if the content does not match its digest. */
  get(digest: string): Promise<Buffer>;
}

export interface SweptContentStore extends ContentStore {
  /** Removes what was last put before `before` and is not in `keep`. It never touches what was not put here. */
  sweep(limits: { keep: ReadonlySet<string>; before: number }, signal?: AbortSignal): Promise<void>;
}

export interface SecretStore {
  get(name: string): Promise<StoredSecret | undefined>;
  /** Names and keys, never values. */
  list(): Promise<{ name: string; keys: string[] }[]>;
  /** Keeps the version if the data is the same. A secret that comes from another store brings its version along. */
  put(secret: Secret & { version?: string }): Promise<void>;
  /** Writes only if the secret exists and still has `version`. Says whether it did. */
  replace(secret: Secret, version: string): Promise<boolean>;
  delete(name: string): Promise<void>;
}

/** Events are never edited, and leave only by age. */
export interface AuditLog {
  append(event: AuditEvent): Promise<void>;
  /** The newest `limit` events, oldest first. */
  list(filter: { object?: string; limit: number }): Promise<AuditEvent[]>;
  /** Newest first. `cursor` is the `next` of the page before. Throws InvalidInput if that is of no use. */
  page(filter: { object?: string; limit: number; cursor?: string }): Promise<{ items: AuditEvent[]; next?: string }>;
  /** Removes the events from before `before`, and all but the newest `keep`. */
  prune(limits: { keep: number; before: number }, signal?: AbortSignal): Promise<void>;
}
