import type { ReleaseDecision } from '../../../helm/release/decide/decide.ts';
import type { ReleaseReconciler } from '../../../helm/release/reconciler.ts';
import type { ReconcilerAction } from '../../../helm/release/spec/actions.ts';
import type { ReleaseCheckpoint } from '../../../helm/release/spec/checkpoint.ts';
import type { ResolvedRelease } from '../../../helm/release/spec/resolved.ts';
import type { Health } from '../../../model/kubernetes/health.ts';
import type { Reason } from '../../../model/reporting/reason.ts';
import type { CallContext, ComparisonRequest, DeliveryRequest } from '../../driver.ts';
import type { MeshFinding } from '../decide/check/check.ts';
import type { MeshWorkload } from '../decide/istio/workloads.ts';
import type { Mesh, MeshPod } from './objects.ts';
import type { MeshMigrationSpec } from './schema.ts';

/** Two revisions of Istio. */
export interface MigrationRoute {
  readonly from: string;
  readonly to: string;
}

export interface MeshContent extends MigrationRoute {
  /** The releases of the new control plane. */
  readonly releases: readonly ResolvedRelease[];
  readonly oldRelease?: MeshMigrationSpec['from']['release'];
  /** The version of Istio that the charts install. */
  readonly version?: string;
}

/** `null` stands for a label that is absent. */
export type LabelValues = Readonly<Record<string, string | null>>;

/** An edit of the labels that choose a revision: an object's own, or those of a workload's pods. */
export interface LabelSwitch {
  /** `Tag` and `Validator` are webhook configurations, whose `clientConfig` follows the label. */
  readonly kind: 'Namespace' | 'Gateway' | 'Tag' | 'Validator' | 'Deployment' | 'StatefulSet' | 'DaemonSet' | 'CronJob';
  readonly namespace?: string;
  readonly name: string;
  readonly uid?: string;
  readonly before: LabelValues;
  readonly after: LabelValues;
}

export interface SwitchRecord extends LabelSwitch {
  /** It has been seen to take effect, so whoever undoes it does so on purpose. */
  readonly isMade?: boolean;
}

export interface Wave {
  /** Also what its workloads' templates are annotated with, so that restarting one again changes nothing. */
  readonly at: string;
  readonly of: 'Workloads' | 'Gateways' | 'Labels';
  readonly title: string;
  readonly switches: readonly string[];
  readonly restarts: readonly string[];
  /** Gateway API gateways, which istiod rolls as soon as a switch is made. */
  readonly rolls: readonly string[];
  readonly isSent?: boolean;
  /** The most pods seen moved, and since when. */
  readonly progress?: { readonly pods: number; readonly at: number };
  readonly settledAt?: number;
}

/** The waves of one direction. */
export interface WaveRun {
  readonly goal: string;
  /** The revision and the attempt. With another, its switches are made again. */
  readonly effort: string;
  /** How many workloads the shares of the waves are of. */
  readonly total: number;
  /** Only the last keeps its lists. */
  readonly waves: readonly Wave[];
  /** What the waves before this index restarted may be restarted again. */
  readonly firstValid: number;
  readonly wasPutBack?: boolean;
  /** Workloads whose new proxies did not become ready, and that get another restart after a fix. */
  readonly again?: readonly string[];
  /** Workloads that were down before they moved, and so need not be up afterwards. */
  readonly downBefore: readonly string[];
}

export interface MeshCheckpoint {
  /** Set from the first write until the cluster is finalized or rolled back. */
  readonly route?: MigrationRoute;
  readonly releases?: ReleaseCheckpoint;
  /** What was there. Each is stored before it is made. */
  readonly switches?: readonly SwitchRecord[];
  readonly run?: WaveRun;
  readonly troubledSince?: number;
  readonly helmFailedAt?: number;
  readonly movedAt?: number;
  readonly finalizing?: 'Defaults' | 'Removal';
  /** All that is kept once it is over. */
  readonly remark?: Reason;
  readonly wentBack?: boolean;
}

export interface MeshObservation {
  readonly mesh: Mesh;
  readonly workloads: readonly MeshWorkload[];
  healthOf(workload: MeshWorkload): Health;
  /** The last reason for which a StatefulSet or DaemonSet could not create a pod since then. */
  creationFailureOf(workload: MeshWorkload, since: string): string | undefined;
  /** Of the cluster and its fleet. The check is costly, and so is made only when it is asked for. */
  findings(): readonly MeshFinding[];
  /** Why a dry-run pod did not get a proxy of the revision that the cluster is heading for. */
  readonly injectionProblem?: string;
  /** What the addon driver makes of the new control plane's charts. */
  readonly releases?: ReleaseDecision;
  readonly hasOldRelease?: boolean;
}

export type MeshAction =
  | { verb: 'helm'; action: ReconcilerAction }
  | { verb: 'wave'; goal: string; stamp: string; switches: readonly LabelSwitch[]; restarts: readonly MeshWorkload[] }
  /** Writes nothing. It takes the cluster's turn to disrupt again, which a stall had given up. */
  | { verb: 'resume' }
  | { verb: 'unstick'; pods: readonly MeshPod[] }
  | { verb: 'defaults'; route: MigrationRoute; switches: readonly LabelSwitch[]; createsTag: boolean }
  | { verb: 'uninstall'; route: MigrationRoute; release: NonNullable<MeshContent['oldRelease']> };

export interface MeshServices extends CallContext {
  readonly reconciler: ReleaseReconciler;
}

export type MeshRequest = DeliveryRequest<MeshMigrationSpec, MeshContent, MeshCheckpoint>;
export type MeshComparisonRequest = ComparisonRequest<MeshMigrationSpec, MeshContent, MeshCheckpoint>;
