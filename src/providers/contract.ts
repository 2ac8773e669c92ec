import type { Amount } from '../model/amount.ts';
import type { Finding } from '../model/reason.ts';

/** What can be had. Versions are written without a "v". */
export interface Offer {
  readonly versions: readonly string[];
  /** By family, the newest image for this cluster's pools. */
  readonly images: Readonly<Record<string, string>>;
}

export interface Problem {
  /** `Capacity` is a lack of quota, stock or addresses. */
  readonly kind: 'Capacity' | 'Other';
  readonly message: string;
}

/** `Changing` from the moment that a request is accepted, so that it is never made twice. */
export interface Progress {
  readonly state: 'Ready' | 'Changing' | 'Deleting' | 'Failed';
  /** With `Failed`. It lasts until the next request is accepted. */
  readonly problem?: Problem;
}

export interface ControlPlane extends Progress {
  /** The oldest that any of its members runs. */
  readonly version: string;
}

/** Bounds on a whole pool, over all its zones. */
export interface Autoscaling {
  readonly min: number;
  readonly max: number;
  /** What else the provider needs to restore it. JSON. */
  readonly detail?: unknown;
}

export interface Pool extends Progress {
  readonly name: string;
  /** The name that it and the pools before it go by. */
  readonly logicalName: string;
  /** The pool that it was cloned from. */
  readonly replaces?: string;
  /** What its new nodes get. */
  readonly version: string;
  /** Images of one family replace one another. */
  readonly image?: { readonly family: string; readonly name: string };
  /** How many nodes it is meant to have, over all its zones. */
  readonly size: number;
  /** Unset if its size is fixed, or frozen. */
  readonly autoscaling?: Autoscaling;
  /** Its nodes, by their names or by a label. */
  readonly nodes: { readonly names: readonly string[] } | { readonly label: string; readonly value: string };
  /** The node labels whose value is the pool's name, and so will differ on a clone. */
  readonly nameLabels: readonly string[];
  /** The rules for the name of a clone, which is otherwise lowercase letters and digits. */
  readonly naming: { readonly longest: number; readonly separator: '-' | '' };
  /** The tool that would put it back if it were replaced, such as Terraform or Flux. */
  readonly managedBy?: string;
}

export interface Inventory {
  readonly controlPlane: ControlPlane;
  /** Empty where the provider alone looks after the nodes. */
  readonly pools: readonly Pool[];
  /** How many minors a pool may be behind the control plane. */
  readonly maxSkew: number;
  /** What preflight should say, such as that the provider's own upgrades are on. */
  readonly findings: readonly Finding[];
}

export interface NodeTarget {
  readonly version: string;
  /** Default: the provider's newest for that version. */
  readonly image?: string;
}

export interface Request {
  /** The same whenever one step is repeated, for an API that takes an idempotency token. */
  readonly token: string;
  readonly signal: AbortSignal;
}

/**
 * One cluster at whoever runs it. docs/providers.md has the rules, and test/support/provider-contract.ts checks them.
 * A write resolves once it is accepted, has its effect once however often it is repeated, and may throw Busy or Rejected.
 */
export interface Provider {
  /** Clusters with the same location are offered the same versions. */
  readonly location: string;
  offer(signal: AbortSignal): Promise<Offer>;
  read(signal: AbortSignal): Promise<Inventory>;
  /** Calls `wake` when `read` may have news, until `stop`. Without it, a cluster at work is read on a timer. */
  watch?(follower: string, wake: () => void): Promise<{ stop(): void }>;
  /** That timer. Default 15 seconds. */
  readonly pollMs?: number;
  /** Leaves every pool as it is. */
  upgradeControlPlane(version: string, request: Request): Promise<void>;
  /** The provider's own upgrade in place. What `pace` leaves out stays as the pool has it. */
  upgradePool(
    pool: Pool,
    to: NodeTarget & { maxSurge?: Amount; maxUnavailable?: Amount },
    request: Request,
  ): Promise<void>;
  /** A pool like `blue` in all else, of a fixed size, with `logicalName` kept and `replaces` set. */
  clonePool(blue: Pool, as: NodeTarget & { name: string; size: number }, request: Request): Promise<void>;
  /** Without bounds, it freezes the pool at the size that it has. */
  setAutoscaling(pool: Pool, bounds: Autoscaling | undefined, request: Request): Promise<void>;
  /** Only ever asked to grow a pool whose size is fixed. */
  resizePool(pool: Pool, size: number, request: Request): Promise<void>;
  deletePool(pool: Pool, request: Request): Promise<void>;
}

/** Another operation is under way, or requests are being throttled. Nothing was done. */
export class Busy extends Error {
  readonly retryAfterMs: number | undefined;

  constructor(message: string, retryAfterMs?: number) {
    super(message);
    this.retryAfterMs = retryAfterMs;
  }
}

/** The provider will not do it, however often it is asked. Nothing was done. */
export class Rejected extends Error {
  readonly kind: Problem['kind'];

  constructor({ kind, message }: Problem) {
    super(message);
    this.kind = kind;
  }
}
