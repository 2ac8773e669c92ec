import type { Impact } from '../../calendar/calendar.ts';
import type { Finding, Reason } from '../../model/reporting/reason.ts';
import type { Amount } from '../../model/values/amount.ts';
import type { DrainMemory, Eviction } from '../../nodes/scheduling/drain/types.ts';
import type { Snapshot } from '../../nodes/scheduling/snapshot.ts';
import type { Autoscaling, Inventory, NativePace, NodeTarget, Pool, Problem } from '../../providers/contract.ts';
import type { ComparisonRequest, DeliveryRequest } from '../driver.ts';
import type { BlueGreenSpec, UpgradeSpec } from './schema.ts';
import type { NodeWish } from './steps/marks.ts';

export type Wish = Pick<UpgradeSpec, 'version' | 'channel'>;

/** What a wish came to in one location. */
export interface Pinned {
  /** Unset if it is not offered, or depends on the cluster. */
  readonly version?: string;
  /** The newest of each minor, for crossing it or for staying in it. */
  readonly steps: readonly string[];
  readonly images: Readonly<Record<string, string>>;
}

export interface UpgradeContent {
  readonly wish: Wish;
  /** By location. A cluster from another one resolves the wish when its turn comes. */
  readonly pinned: Readonly<Record<string, Pinned>>;
  /** The locations whose offer could not be read. They get only what is pinned for another. */
  readonly unread?: readonly string[];
  /** The version of each cluster that answered when the revision was made. */
  readonly before: Readonly<Record<string, string>>;
}

interface PoolUpgrade extends NodeTarget {
  /** The provider's name of the pool as it was found. */
  readonly pool: string;
  readonly impact: Impact;
}

export interface Rolling extends PoolUpgrade {
  readonly strategy: 'Rolling';
}

export type Phase =
  'Provisioning' | 'Draining' | 'BatchSoak' | 'FinalSoak' | 'Deleting' | 'Returning' | 'Evacuating' | 'Discarding';

/** `pool` is blue. The last three phases are those of a rollback. */
export interface BlueGreen extends PoolUpgrade {
  readonly strategy: 'BlueGreen';
  readonly green: string;
  /** Blue's, at the start. */
  readonly size: number;
  readonly autoscaling?: Autoscaling;
  /** For when its entry in the spec has since been given another strategy. */
  readonly settings?: BlueGreenSpec;
  readonly phase: Phase;
  /** When the phase began. */
  readonly since: number;
  readonly batch: readonly string[];
  readonly quarantined: readonly string[];
  /** Green could not be provisioned. This is reported once blue is as it was. */
  readonly failure?: Reason;
}

export interface Native extends PoolUpgrade, Pick<BlueGreen, 'settings' | 'since'> {
  readonly strategy: 'NativeBlueGreen';
  readonly phase: Extract<Phase, 'Provisioning' | 'Draining' | 'FinalSoak' | 'Deleting' | 'Returning'>;
}

export type Operation = Rolling | BlueGreen | Native;

/** What has come of asking the provider for one thing. */
export interface Ask {
  readonly accepted?: { readonly count: number; readonly at: number };
  readonly busy?: { readonly until: number; readonly message: string };
  readonly rejected?: Problem;
}

export interface UpgradeCheckpoint {
  /** The target that `asks` and `drain` are about. */
  readonly effort: string;
  /** Set once the preflight of `revision` has passed. */
  readonly start?: {
    readonly revision: number;
    readonly at: number;
    readonly ailing: readonly string[];
    readonly steadyPods?: Readonly<Record<string, number>>;
    readonly pinned: Pinned;
  };
  /** Kept for a retry, which would otherwise be excused the harm that made the last attempt fail. */
  readonly ailingAtFirst?: readonly string[];
  readonly steadyPodsAtFirst?: Readonly<Record<string, number>>;
  /** When the last step ended. Gates must have passed since, before the next. */
  readonly settledAt?: number;
  readonly asks: Readonly<Record<string, Ask>>;
  readonly hasBegunPools?: boolean;
  /** The newest revision for which Sluice changed anything here. */
  readonly wroteFor?: number;
  /** The version that the control plane is on its way to. */
  readonly controlPlane?: string;
  /** By logical name. They outlast a revision, so that a pool under way keeps its strategy and version. */
  readonly pools: Readonly<Record<string, Operation>>;
  readonly drain: DrainMemory;
  /** What the control plane had when the work was done. */
  readonly reached?: string;
}

export interface UpgradeObservation {
  /** Unset for a cluster that has no provider, is finished, or whose provider is busy. */
  readonly inventory?: Inventory;
  readonly busy?: string;
  readonly pinned?: Pinned;
  /** Unset while its control plane is being replaced, and may not answer. */
  readonly cluster?: { readonly version: string; readonly snapshot: Snapshot };
  /** What preflight has read of APIs, releases and offers. Only until it has passed. */
  readonly findings?: readonly Finding[];
  /** Since when this process has been free to work. No time limit runs from earlier. */
  readonly activeSince: number;
  /** When what no watch tells of is to be read again. */
  readonly rereadAt?: number;
}

export type ProviderCall =
  | { verb: 'upgradeControlPlane'; version: string }
  | { verb: 'upgradePool'; pool: Pool; to: NodeTarget & { maxSurge?: Amount; maxUnavailable?: Amount } }
  | { verb: 'clonePool'; pool: Pool; as: NodeTarget & { name: string; size: number } }
  | { verb: 'setAutoscaling'; pool: Pool; bounds?: Autoscaling }
  | { verb: 'resizePool'; pool: Pool; size: number }
  | { verb: 'startNative'; pool: Pool; to: NodeTarget & NativePace }
  | { verb: 'completeNative' | 'rollBackNative'; pool: Pool }
  | { verb: 'deletePool'; pool: Pool };

export type UpgradeAction =
  | (ProviderCall & { ask: string })
  | { verb: 'mark'; nodes: readonly NodeWish[] }
  | { verb: 'evict'; evictions: readonly Eviction[] }
  /** Only the checkpoint changes, but the engine has its say as for any write. */
  | { verb: 'begin' };

export type UpgradeRequest = DeliveryRequest<UpgradeSpec, UpgradeContent, UpgradeCheckpoint>;
export type UpgradeCase = ComparisonRequest<UpgradeSpec, UpgradeContent, UpgradeCheckpoint>;
