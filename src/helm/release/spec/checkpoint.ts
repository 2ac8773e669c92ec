// What the reconciler records about one cluster. It is stored in a Delivery, so its fields cannot be renamed.

import type { JobRun } from '../../../model/kubernetes/health.ts';
import type { Reason } from '../../../model/reporting/reason.ts';
import type { ObjectName } from '../../objects/spec/manifest.ts';
import type { HelmOptions } from '../../spec/options.ts';
import type { StartedStep } from './version-steps.ts';

/** A version of a release that Sluice wrote, set out to write, or adopted. */
export interface WrittenVersion {
  readonly version: number;
  /** Identifies the write. The number alone proves nothing, since someone else may have taken it first. */
  readonly mark: string;
  /** The digest of the `DesiredRelease`. */
  readonly digest: string;
  readonly chart?: string;
  /** The digest of the patches, if there were any. A release record does not show them. */
  readonly patches?: string;
}

/** What Sluice has done to one release. */
export interface ManagedRelease {
  /** The version that was deployed when Sluice adopted the release. */
  readonly baseline?: number;
  /** The oldest write comes first. */
  readonly writes: readonly WrittenVersion[];
  readonly uninstalling?: boolean;
  /** The version that Sluice set out to uninstall had failed. Its record no longer says so. */
  readonly hadFailed?: boolean;
  /** The UID of a record whose uninstall was taken back. Its objects have to be written again. */
  readonly reinstated?: string;
  /** The options that the release was last given. An uninstall needs them when no revision has the release any more. */
  readonly options?: HelmOptions;
  /** The release was installed over objects that were there before Sluice. */
  readonly hasAdoptedObjects?: boolean;
}

/** A wait that is under way. */
export interface StoredWait {
  /** Identifies what is waited for. */
  readonly what: string;
  readonly since: number;
  /** The furthest that each awaited object has come, by its title. */
  readonly progress?: Readonly<Record<string, number>>;
}

/** The attempts and the wait of the step that is under way. */
export interface StepProgress {
  /** The key of the goal that the step belongs to. */
  readonly key: string;
  readonly step?: string;
  /** How often the step has been begun. */
  readonly tries: number;
  /** How many attempts at applying or deleting objects ran to their end. The others were interrupted. */
  readonly completedTries?: number;
  /** Why helm or the API server refused the last attempt. */
  readonly error?: string;
  /** What held the last attempt up for the whole timeout, through no fault of the revision. */
  readonly holdup?: Reason;
  /** The objects over which helm refused the step, because they were not the release's. */
  readonly obstacles?: readonly ObjectName[];
  /** The titles of the objects that were not deleted, because they own data. */
  readonly kept?: readonly string[];
  readonly waiting?: StoredWait;
  /** The stuck pods that have been deleted. Each is deleted only once. */
  readonly deletedPods?: readonly string[];
}

/** A run of a Job, with the key of the goal for which the Job was created. */
export type RecordedJobRun = JobRun & { readonly key: string };

export interface ReleaseCheckpoint {
  /** The keys are those of `releaseKey`. */
  readonly releases: Readonly<Record<string, ManagedRelease>>;
  readonly effort?: StepProgress;
  /** The steps of `maxVersionStep` that are under way, by `releaseKey`. */
  readonly startedSteps?: Readonly<Record<string, StartedStep>>;
  /** The last goal that was reached, and when. While the goal has this key, whatever differs is drift. */
  readonly settled?: { readonly key: string; readonly attempt: number; readonly at?: number };
  /** When work on the goal with this key began, which DaemonSets ran then, and on which nodes their pods were in trouble. */
  readonly before?: {
    readonly key: string;
    readonly revision: number;
    readonly at: number;
    readonly daemonSets?: readonly string[];
    readonly troubledNodes?: Readonly<Record<string, readonly string[]>>;
  };
  /** The runs of the Jobs that have a TTL, by title. */
  readonly runs?: Readonly<Record<string, RecordedJobRun>>;
  /** The latest repairs, each with a digest of what had drifted. */
  readonly repairs?: readonly { readonly of: string; readonly at: number }[];
  /** When the cluster was last observed, with a digest of the result. */
  readonly observed?: { readonly at: number; readonly what: string };
}

export const wasAdopted = ({ baseline, hasAdoptedObjects = false }: ManagedRelease): boolean =>
  baseline !== undefined || hasAdoptedObjects;
