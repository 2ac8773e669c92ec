import type { Health } from '../../../model/kubernetes/health.ts';
import type { Finding, Reason } from '../../../model/reporting/reason.ts';
import type { ObservedObject } from '../../objects/spec/observed.ts';
import type { ReleaseName } from '../../spec/release-name.ts';
import type { ReleaseVersion } from '../../storage/records.ts';
import type { DesiredRelease } from './resolved.ts';
import type { StartedStep } from './version-steps.ts';

/** The newest version of a release, with what its record and its objects show. */
export interface LatestVersion extends ReleaseVersion {
  /** The chart as `helm list` shows it. */
  readonly chart: string;
  /** The values of `WrittenVersion.mark` that would identify this version. */
  readonly marks: readonly string[];
  readonly serverSide: boolean;
  /** helm wrote the version in an install, and not in an upgrade or a rollback. */
  readonly isFromInstall?: boolean;
  readonly hasTestsToPass?: boolean;
  /** The namespace of the release's objects, as its record has it. */
  readonly installedIn?: string;
  readonly hasDesiredChart: boolean;
  readonly hasDesiredValues: boolean;
  readonly health: Health;
  readonly objects: readonly ObservedObject[];
}

export interface ObservedRelease extends ReleaseName {
  /** Unset for a release that Sluice has written to, and that is no longer wanted. */
  readonly desired?: DesiredRelease;
  /**
   * Set while `maxVersionStep` keeps the release from its revision's version. At a `Step`, `desired` is that step. A
   * release is `Held` while others take a step or lack one.
   */
  readonly versionStep?:
    | { is: 'Step'; version: string; to: string; isDowngrade: boolean }
    | { is: 'Held' }
    | { is: 'Missing'; why: Reason };
  /** Set if the release has `maxVersionStep`, and its revision's version is the next step. */
  readonly lastStep?: StartedStep;
  readonly history: readonly ReleaseVersion[];
  readonly latest?: LatestVersion;
}

export interface ReleaseObservation {
  /** The wanted releases in their order, and then the others in the order of their removal. */
  readonly releases: readonly ObservedRelease[];
  /** The objects that `StepProgress.obstacles` names. */
  readonly obstacles?: readonly ObservedObject[];
  /** The data that the next action would lose. */
  readonly findings?: readonly Finding[];
}
