// These types describe what a change asks of the release reconciler.

import { z } from 'zod';
import type { FailedContainer } from '../../../model/kubernetes/failed-container.ts';
import type { KubeObject } from '../../../model/kubernetes/objects.ts';
import type { Reason } from '../../../model/reporting/reason.ts';
import type { ChangeId } from '../../../model/resources/change.ts';
import type { FleetMember } from '../../../model/resources/cluster.ts';
import type { DeliveryTarget } from '../../../model/resources/delivery.ts';
import type { HealthRule } from '../../../model/resources/health-rule.ts';
import type { SecretReader } from '../../../model/resources/secret.ts';
import type { DriftExclusion } from '../../objects/spec/drift-exclusion.ts';
import type { Manifest, ObjectName } from '../../objects/spec/manifest.ts';
import type { ObservedObject } from '../../objects/spec/observed.ts';
import type { ReleaseName } from '../../spec/release-name.ts';
import type { HelmChartSpec } from './chart.ts';
import type { ReleaseCheckpoint } from './checkpoint.ts';
import type { ResolvedRelease } from './resolved.ts';

/** The Blockers that a change may acknowledge. After any other Blocker, helm would fail anyway. */
export const releaseBlockers = z.enum([
  'AccountNamespace',
  'CrdDropsFields',
  'CrdDropsVersion',
  'DryRunRefused',
  'ManagedElsewhere',
  'NotProven',
  'ObjectExists',
  'RecordElsewhere',
  'ScaleDownDeletesClaims',
  'ValuesDropped',
  'VersionStepMissing',
]);

/** How releases are managed. The settings come from the change as it is now, and are not part of a revision. */
export interface ReleaseSettings {
  /** How long a hook may run, and how long objects may be unhealthy without progress. */
  readonly timeoutMs: number;
  /** The default is `Report`. */
  readonly drift?: 'Report' | 'Correct';
  readonly driftExclusions?: readonly DriftExclusion[];
  readonly health?: readonly HealthRule[];
  /** Objects that exist and have no owner may be adopted. */
  readonly takeOwnership?: boolean;
  /** What becomes of a release that is no longer wanted. By default only an adopted release is left running. */
  readonly onWithdraw?: 'Uninstall' | 'Leave';
  readonly deleteData?: boolean;
  readonly acknowledge?: readonly string[];
  /** The charts that the change names now. An uninstall gets no new revision, so it reads `disableHooks` from these. */
  readonly helmCharts?: readonly HelmChartSpec[];
}

/** What a change of any kind asks for on one cluster, and what it has there. It is plain data. */
export interface ReleaseClaims {
  readonly change: ChangeId;
  /** The releases that the change asks for now. */
  readonly releases: readonly ReleaseName[];
  /** Releases that the change does not compete for, but takes once they are free. They are handed over, not uninstalled. */
  readonly awaitedReleases?: readonly ReleaseName[];
  /** The releases that the change has written or adopted on the cluster, by `releaseKey`. */
  readonly heldReleases: readonly string[];
  /** Set for a change that also applies objects outside its releases. */
  readonly objects?: {
    /** The value that the change gives `appliedByLabel`. */
    readonly label: string;
    /** The objects that the change asks for now. Their names may have placeholders. */
    readonly declared: readonly ObjectName[];
    /** The objects that the change has applied on the cluster. */
    readonly inventory: readonly ObjectName[];
  };
}

/** A change that may compete for a release or an object. */
export interface ReleaseClaimant extends ReleaseClaims {
  /** Returns the releases of the change's newest revision, unless the cluster has that revision already. */
  upcomingReleases(): Promise<readonly ResolvedRelease[]>;
}

/**
 * The objects that a change applies outside its releases. The reconciler does not write them, but must know them:
 * an object can move between a chart and these, and a webhook or a CRD among them affects the releases.
 */
export interface OwnedObjects {
  /** The value that the change gives `appliedByLabel`. */
  readonly label: string;
  /** The objects that the change has applied on the cluster. */
  readonly inventory: readonly ObjectName[];
  /** Returns the manifests that the cluster is to have. Throws if they do not render for it. */
  wanted(): Manifest[];
  /** Returns the manifests that the cluster was last given. Throws if they no longer render for it. */
  previous(): Manifest[];
  /** Returns whether the change deletes this object once it no longer wants it. */
  wouldPrune(object: ObservedObject): boolean;
}

/** One change on one cluster, with all that decides which releases and objects it may write. */
export interface ReleaseOwner {
  readonly change: ChangeId;
  readonly cluster: FleetMember;
  readonly settings: ReleaseSettings;
  /** Where no claimant holds a release, the first that asks for it gets it. The owner is among them while it selects the cluster. */
  readonly claimants: readonly ReleaseClaimant[];
  readonly checkpoint?: ReleaseCheckpoint;
  readonly ownedObjects?: OwnedObjects;
}

/** Asks that one cluster have a list of releases. Any other release in the checkpoint is withdrawn. */
export interface ReleaseRequest extends ReleaseOwner {
  /** Names the request's watches. It must stay the same until `forget`. */
  readonly id: string;
  /** The releases are installed in order, each once the one before is healthy. */
  readonly releases: readonly ResolvedRelease[];
  /** The releases of a revision that is being taken back. They are uninstalled in reverse order. */
  readonly leaving?: readonly ResolvedRelease[];
  /** Gives the Secrets that the values are rendered from. */
  readonly secrets: SecretReader;
  /** A new target starts the attempts and the timeouts anew. With the intent `Restore`, releases are rolled back. */
  readonly target: DeliveryTarget;
  /** Set while an edit of a Secret or a label is delivered or taken back. */
  readonly edit?: DeliveryTarget;
  /** The releases have been delivered, so from now on a difference is drift and bad health is only reported. */
  readonly finished: boolean;
  /** The revision has yet to pass the cluster's stage. */
  readonly onTrial: boolean;
  /** The cluster was unreachable or paused until now, so the timeouts start anew. */
  readonly wasAway?: boolean;
  /** The revision to which a failure would roll the cluster back. */
  readonly lastGood?: number;
  readonly now: number;
  /** Returns whether an object is to stay, although helm would delete it with its release. */
  keeps?(path: string, live: KubeObject): boolean;
  /** Is told what an action is waiting for, and gets `undefined` when the action goes on. */
  onWait?(why: Reason | undefined): void;
  /** Is told of the failed containers of a hook or a test, before helm deletes them. Each call replaces the one before. */
  onFailedContainers?(containers: readonly FailedContainer[]): Promise<void>;
}

/**
 * Returns whether the cluster is going back, or has gone back, from a revision or an edit. Its CRDs then stay as they
 * are.
 */
export const isRollback = ({ target, edit }: Pick<ReleaseRequest, 'target' | 'edit'>): boolean =>
  target.intent === 'Restore' || edit?.intent === 'Restore';
