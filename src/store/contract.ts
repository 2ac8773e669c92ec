import type { AuditFilter } from '../model/audit/labels.ts';
import type { AuditEvent } from '../model/reporting/report.ts';
import type { Resource, ResourceType, Stored } from '../model/resources/resource.ts';
import type { Secret, StoredSecret } from '../model/resources/secret.ts';
import type { Labels } from '../model/values/labels.ts';
import type { Clock } from '../system/time/clock.ts';

/** The resource was created, changed or removed by someone else since it was read. Read it again and decide anew. */
export class Conflict extends Error {}

/** Another process is the leader: it holds the lock, and runs the controller. */
export class LockHeld extends Error {}

/** The store has no content with that digest, or does not have all its parts yet. */
export class MissingContent extends Error {
  constructor(digest: string) {
    super(`content ${digest} is not in the store; apply the Content resources that sluice render printed for it`);
  }
}

/** A resource that was restored from another store has its original `creationTimestamp` in this annotation. */
export const createdAnnotation = 'sluice.dev/created';

export type StoreEvent =
  | { type: 'put'; resource: Stored }
  | { type: 'removed'; resource: Stored }
  | { type: 'secret'; name: string }
  | { type: 'content' };

/**
 * A Store holds all of Sluice's state, and behaves as a Kubernetes API server does: every write is a compare-and-swap
 * on one resource, spec and status are written separately, and finalizers delay deletion. No logic relies on a
 * transaction.
 */
export interface Store {
  get<Spec, Status>(type: ResourceType<Spec, Status>, name: string): Promise<Stored<Spec, Status> | undefined>;
  /** Returns the resources sorted by name. With `labels`, it returns only those that have all of the labels. */
  list<Spec, Status>(type: ResourceType<Spec, Status>, labels?: Labels): Promise<Stored<Spec, Status>[]>;
  create<Spec, Status>(type: ResourceType<Spec, Status>, resource: Resource<Spec>): Promise<Stored<Spec, Status>>;
  /** Writes spec, labels, annotations and finalizers. Taking the last finalizer off a deleted resource removes it. */
  update<Spec, Status>(resource: Stored<Spec, Status>): Promise<Stored<Spec, Status>>;
  updateStatus<Spec, Status>(resource: Stored<Spec, Status>, status: Status): Promise<Stored<Spec, Status>>;
  /** Removes the resource or, while it has finalizers, sets its deletionTimestamp. */
  delete(resource: Stored): Promise<void>;
  /**
   * Reports every existing resource of `types`, and then resolves. Until `signal` aborts, it reports what any process
   * changes in those resources and in Secrets. Several changes to one resource may arrive as one event; the last change
   * always arrives.
   */
  watch(types: readonly ResourceType[], listener: (event: StoreEvent) => void, signal: AbortSignal): Promise<void>;
  /**
   * Makes this process the leader, or throws LockHeld. It may wait to learn whether the last leader has died. On a hub,
   * the other replicas are told to connect to `address`.
   */
  lock(holder: string, options?: { signal?: AbortSignal; address?: string }): Promise<HeldLock>;
  /** Returns the Leases of the replicas, which are read until `signal` aborts. Only a hub has replicas. */
  membership?(options: { signal: AbortSignal; onError(error: unknown): void }): Membership;
  /** Returns the name of the present leader, if there is one. */
  lockHolder(): Promise<string | undefined>;
  /**
   * Runs `work` so that, if one of its writes fails, none is kept. A store without transactions lacks this method.
   * Nothing else may use the store meanwhile. After its first write `work` must wait for nothing but the store, because
   * other processes are blocked until it ends.
   */
  atomically?<Result>(work: () => Promise<Result>): Promise<Result>;
  /** True for a hub, where users and their tools read and write resources without going through Sluice. */
  readonly isHub?: boolean;
  /** Returns a resource's present `managedFields`, which only a hub has. */
  fieldManagersOf?(resource: Stored): Promise<FieldManager[]>;
  readonly content: SweptContentStore;
  readonly secrets: SecretStore;
  readonly audit: AuditLog;
  close(): Promise<void>;
}

interface FieldSet {
  [member: string]: FieldSet | undefined;
}

/** An entry of `managedFields`: a program, when it last wrote the resource, and the fields that it has set. */
export interface FieldManager {
  readonly manager?: string;
  readonly time?: string;
  readonly fieldsV1?: FieldSet;
}

export interface HeldLock {
  /** Aborts when the lock is lost, before another process can take it. The holder must stop writing at once. */
  readonly lost: AbortSignal;
  /** Throws if the lock is lost. A process that was frozen learns that here, even before its timers have fired. */
  throwIfLost(): void;
  release(): Promise<void>;
}

/** One Lease for each replica of `sluice serve`. A replica that has lost its Lease joins again under another name. */
export interface Membership {
  readonly durationMs: number;
  /** The clock that times the Leases. It is never set, and its times mean nothing to another process. */
  readonly clock: Clock;
  join(name: string): Promise<HeldLock>;
  /** Resolves once the Leases have been read. They are read again and again from then on. */
  ready(): Promise<void>;
  /** Calls back after each reading, until `signal` aborts. */
  onRead(listener: () => void, signal: AbortSignal): void;
  names(): string[];
  /** Returns whether the replica has fallen silent for certain: it has released its Lease, or let it expire. */
  hasEnded(name: string): boolean;
  /** Returns the holder of the leader's Lease. `term` differs for every election, and `renewedAt` is on `clock`. */
  leader(): { term: string; address?: string; renewedAt: number } | undefined;
  /** Deletes a Lease that has ended. */
  remove(name: string): Promise<void>;
}

/** Stores immutable content, such as charts, by digest. */
export interface ContentStore {
  put(bytes: Uint8Array): Promise<string>;
  /** Throws MissingContent, or an Error if the content does not match its digest. */
  get(digest: string): Promise<Buffer>;
}

export interface SweptContentStore extends ContentStore {
  /**
   * Removes the content that was last put before `before`, unless its digest is in `keep`. Content that reached the
   * store by another way, as from Git on a hub, is never removed.
   */
  sweep(limits: { keep: ReadonlySet<string>; before: number }, signal?: AbortSignal): Promise<void>;
}

export interface SecretStore {
  get(name: string): Promise<StoredSecret | undefined>;
  /** Returns the names, keys and sets of the Secrets, without their values. */
  list(): Promise<{ name: string; keys: string[]; set?: string }[]>;
  /**
   * Writes a Secret, whose version changes only if its data does. A Secret that is restored from another store brings
   * its own `version`.
   */
  put(secret: Secret & { version?: string }): Promise<void>;
  /** Writes only if the Secret exists and still has `version`. Returns whether it wrote. */
  replace(secret: Secret, version: string): Promise<boolean>;
  delete(name: string): Promise<void>;
}

export type AuditQuery = AuditFilter & { readonly limit: number };

export interface AuditPage {
  items: AuditEvent[];
  /** The cursor of the page with the next older events, if there are any. */
  next?: string;
}

/** An audit event is never edited, and is removed only when it is old. */
export interface AuditLog {
  /**
   * Does nothing if the event has an id, and has been appended before. A hub stores the routine steps of clusters a few
   * seconds later, or when the store is closed. Until then only this process can read them.
   */
  append(event: AuditEvent): Promise<void>;
  /** Stores all that has been appended. A log that stores every event at once lacks this method. */
  flush?(): Promise<void>;
  /** Returns the newest `limit` events, oldest first. */
  list(query: AuditQuery): Promise<AuditEvent[]>;
  /**
   * Returns a page of events, newest first. `cursor` is the `next` of the page before. Throws InvalidInput if the
   * cursor is invalid.
   */
  page(query: AuditQuery & { cursor?: string }): Promise<AuditPage>;
  /**
   * Removes the events from before `before`, and all but the newest `keep` of each RetentionGroup. Events that are
   * stored together stay until all of them are due.
   */
  prune(limits: { keep: number; before: number }, signal?: AbortSignal): Promise<void>;
}
