import type { Impact } from '../../../calendar/calendar.ts';
import type { Finding, Reason } from '../../../model/reporting/reason.ts';
import type { Amount } from '../../../model/values/amount.ts';
import type { DrainMemory, Eviction } from '../../../nodes/drain/decide/types.ts';
import type { DesiredMarks } from '../../../nodes/marks/decide/upgrade-marks.ts';
import type { Snapshot } from '../../../nodes/scheduling/snapshot/snapshot.ts';
import type { ProviderProblem } from '../../../providers/contract/operations.ts';
import type { Autoscaling, NativeSettings, NodeTarget, Pool } from '../../../providers/contract/pools.ts';
import type { Inventory } from '../../../providers/contract/provider.ts';
import type { ComparisonRequest, DeliveryRequest } from '../../driver.ts';
import type { BlueGreenSpec, UpgradeSpec } from '../spec/schema.ts';

export type RequestedVersion = Pick<UpgradeSpec, 'version' | 'channel'>;

/** What a wish came to in one location. */
export interface PinnedVersions {
  /** Unset if it is not offered, or depends on the cluster. */
  readonly version?: string;
  /** The newest of each minor, for crossing it or for staying in it. */
  readonly steps: readonly string[];
  readonly images: Readonly<Record<string, string>>;
}

export interface UpgradeContent {
  readonly wish: RequestedVersion;
  /** By location. A cluster from another one resolves the wish when its turn comes. */
  readonly pinned: Readonly<Record<string, PinnedVersions>>;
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

export interface RollingOperation extends PoolUpgrade {
  readonly strategy: 'Rolling';
}

export type BlueGreenPhase =
  'Provisioning' | 'Draining' | 'BatchSoak' | 'FinalSoak' | 'Deleting' | 'Returning' | 'Evacuating' | 'Discarding';

/** `pool` is blue. The last three phases are those of a rollback. */
export interface BlueGreenOperation extends PoolUpgrade {
  readonly strategy: 'BlueGreen';
  readonly green: string;
  /** Blue's, at the start. */
  readonly size: number;
  readonly autoscaling?: Autoscaling;
  /** For when its entry in the spec has since been given another strategy. */
  readonly settings?: BlueGreenSpec;
  readonly phase: BlueGreenPhase;
  /** When the phase began. */
  readonly since: number;
  readonly batch: readonly string[];
  readonly quarantined: readonly string[];
  /** Green could not be provisioned. This is reported once blue is as it was. */
  readonly failure?: Reason;
}

export interface NativeOperation extends PoolUpgrade, Pick<BlueGreenOperation, 'settings' | 'since'> {
  readonly strategy: 'NativeBlueGreen';
  readonly phase: Extract<BlueGreenPhase, 'Provisioning' | 'Draining' | 'FinalSoak' | 'Deleting' | 'Returning'>;
}

export type PoolOperation = RollingOperation | BlueGreenOperation | NativeOperation;

/** What has come of asking the provider for one thing. */
export interface CallRecord {
  readonly accepted?: { readonly count: number; readonly at: number };
  readonly busy?: { readonly until: number; readonly message: string };
  readonly rejected?: ProviderProblem;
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
    readonly pinned: PinnedVersions;
  };
  /** Kept for a retry, which would otherwise be excused the harm that made the last attempt fail. */
  readonly ailingAtFirst?: readonly string[];
  readonly steadyPodsAtFirst?: Readonly<Record<string, number>>;
  /** When the last step ended. Gates must have passed since, before the next. */
  readonly settledAt?: number;
  readonly asks: Readonly<Record<string, CallRecord>>;
  readonly hasBegunPools?: boolean;
  /** The newest revision for which Sluice changed anything here. */
  readonly wroteFor?: number;
  /** The version that the control plane is on its way to. */
  readonly controlPlane?: string;
  /** By logical name. They outlast a revision, so that a pool under way keeps its strategy and version. */
  readonly pools: Readonly<Record<string, PoolOperation>>;
  readonly drain: DrainMemory;
  /** What the control plane had when the work was done. */
  readonly reached?: string;
}

export interface UpgradeObservation {
  /** Unset for a cluster that has no provider, is finished, or whose provider is busy. */
  readonly inventory?: Inventory;
  readonly busy?: string;
  readonly pinned?: PinnedVersions;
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
  | { verb: 'startNative'; pool: Pool; to: NodeTarget & NativeSettings }
  | { verb: 'completeNative' | 'rollBackNative'; pool: Pool }
  | { verb: 'deletePool'; pool: Pool };

export type UpgradeAction =
  | (ProviderCall & { ask: string })
  | { verb: 'mark'; nodes: readonly DesiredMarks[] }
  | { verb: 'evict'; evictions: readonly Eviction[] }
  /** Only the checkpoint changes, but the engine has its say as for any write. */
  | { verb: 'begin' };

export type UpgradeRequest = DeliveryRequest<UpgradeSpec, UpgradeContent, UpgradeCheckpoint>;
export type UpgradeComparisonRequest = ComparisonRequest<UpgradeSpec, UpgradeContent, UpgradeCheckpoint>;
