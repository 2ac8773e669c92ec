import type { Access } from '../kube/auth/kubeconfig.ts';
import type { Finding } from '../model/reporting/reason.ts';
import type { Connection } from '../model/resources/connection.ts';
import type { MaintenancePolicySpec } from '../model/resources/maintenance-policy.ts';
import type { Provider as ProviderSpec } from '../model/resources/provider.ts';
import type { Amount } from '../model/values/amount.ts';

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

/** How far the provider's own blue-green upgrade of a pool has come. */
export interface NativeSwap {
  readonly phase: 'Provisioning' | 'Draining' | 'Soaking' | 'Deleting' | 'RollingBack';
  /** It has failed or was cancelled, and can be started again or rolled back. */
  readonly isStopped: boolean;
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
  /** The bounds that it had when `setAutoscaling` froze it, as recorded at the provider. */
  readonly frozenAutoscaling?: Autoscaling;
  /** Its nodes, by their names or by a label. */
  readonly nodes: { readonly names: readonly string[] } | { readonly label: string; readonly value: string };
  /** The node labels whose value is the pool's name, and so will differ on a clone. */
  readonly nameLabels: readonly string[];
  /** The rules for the name of a clone, which is otherwise lowercase letters and digits. */
  readonly naming: { readonly longest: number; readonly separator: '-' | '' };
  /** The tool that would put it back if it were replaced, such as Terraform or Flux. */
  readonly managedBy?: string;
  /** The newest minor for which the provider builds its kind of image, where that has come to an end. */
  readonly lastMinor?: number;
  /** The provider's upgrade in place takes its nodes away without a drain. */
  readonly rollsUndrained?: boolean;
  readonly hasNativeBlueGreen?: boolean;
  readonly nativeSwap?: NativeSwap;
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

/** What is left out stays as the pool has it. */
export interface Pace {
  readonly maxSurge?: Amount;
  readonly maxUnavailable?: Amount;
}

export interface NativePace {
  readonly batchSize: Amount;
  readonly batchSoakMs: number;
}

export interface Request {
  /** The same whenever one step is repeated, for an API that takes an idempotency token. */
  readonly token: string;
  readonly signal: AbortSignal;
}

/** A blue-green upgrade within one pool, which the provider carries out. */
export interface NativeBlueGreen {
  /** Runs up to `Soaking`, and stays there for as long as the provider allows. It also takes up one that is stopped. */
  start(pool: Pool, to: NodeTarget & NativePace, request: Request): Promise<void>;
  /** Ends `Soaking`, so that blue is deleted. */
  complete(pool: Pool, request: Request): Promise<void>;
  /** In any phase before `Deleting`. It honours disruption budgets. */
  rollBack(pool: Pool, request: Request): Promise<void>;
}

/** The provider's own maintenance settings, held against a policy. */
export interface CalendarCheck {
  /** What the provider cannot express. */
  readonly findings: readonly Finding[];
  /** When the policy comes to another form. */
  readonly validUntil?: number;
  /** Set if they differ from the policy. */
  readonly repair?: () => Promise<void>;
}

/** The clusters of an account. */
export interface Discovered {
  readonly clusters: readonly {
    readonly name: string;
    /** What tells it from others of its name, such as its resource group. */
    readonly scope: string;
    readonly region: string;
    readonly tags: Readonly<Record<string, string>>;
    readonly provider: ProviderSpec;
  }[];
  /** Locations that may hold more. */
  readonly unanswered: readonly string[];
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
  /** The provider's own upgrade in place. */
  upgradePool(pool: Pool, to: NodeTarget & Pace, request: Request): Promise<void>;
  /** A pool like `blue` in all else, of a fixed size, with `logicalName` kept and `replaces` set. */
  clonePool(blue: Pool, as: NodeTarget & { name: string; size: number }, request: Request): Promise<void>;
  /**
   * Without bounds, it freezes the pool at the size that it has, and records its bounds at the provider, at the latest
   * in the same write. With bounds, it sets them, and removes the record in the same write or when it is called again.
   * A clone never has the record.
   */
  setAutoscaling(pool: Pool, bounds: Autoscaling | undefined, request: Request): Promise<void>;
  /** Only ever asked to grow a pool whose size is fixed. */
  resizePool(pool: Pool, size: number, request: Request): Promise<void>;
  deletePool(pool: Pool, request: Request): Promise<void>;
  /** For pools that say `hasNativeBlueGreen`. */
  readonly nativeBlueGreen?: NativeBlueGreen;
  /** The cluster's API server by the provider's word, and the process's identity in that cloud as a credential. */
  access?(connection: Connection, signal: AbortSignal): Promise<Access>;
  checkCalendar?(policy: MaintenancePolicySpec, now: number, signal: AbortSignal): Promise<CalendarCheck>;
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

/** The provider knows no such cluster, or does not let this identity do that. It lasts until someone puts it right. */
export class Denied extends Error {}
