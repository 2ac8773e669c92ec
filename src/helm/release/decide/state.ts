import type { Outcome } from '../../../engine/kind/decision.ts';
import type { FailedContainer } from '../../../model/kubernetes/failed-container.ts';
import type { Health } from '../../../model/kubernetes/health.ts';
import type { Finding, Reason } from '../../../model/reporting/reason.ts';
import type { Drift } from '../../../model/resources/delivery.ts';
import type { ObservedObject } from '../../objects/spec/observed.ts';
import type { ReleaseName } from '../../spec/release-name.ts';
import type { StepAction } from '../spec/actions.ts';
import type { ReleaseCheckpoint, StepProgress } from '../spec/checkpoint.ts';
import type { LatestVersion } from '../spec/observation.ts';
import type { ReleaseRequest } from '../spec/request.ts';

/**
 * What was observed of one release, or of one group of objects, compared with what is wanted. `drifts` lists what
 * `drift` describes, for the audit log.
 */
export type ObservedState = StateOfStep & { drifts?: readonly Drift[] };

type StateOfStep =
  /** An action is needed. `drift` is set if that action only undoes a change that someone else made. */
  | { state: 'OutOfSync'; action: StepAction; description: string; drift?: string }
  /** Only health is left to judge. `drift` describes edits of objects that are reported and not repaired. */
  | { state: 'InSync'; health: Health; drift?: string }
  /** Someone else's helm is writing to the release. */
  | { state: 'Locked'; release: ReleaseName; latest: LatestVersion }
  /** Someone has changed what was delivered, it is no longer healthy or in place, and Sluice is not to correct it. */
  | { state: 'Drifted'; drift: string }
  /** Another change or another tool has it, or it was there before and may not be adopted. */
  | { state: 'Unmanaged'; why: Reason }
  /** Objects have been deleted, and are not gone yet. */
  | { state: 'Terminating'; message: string }
  /** There is nothing to write and nothing to judge. */
  | { state: 'Ignored' };

export type StateOf<Name extends ObservedState['state']> = ObservedState & { state: Name };

/** One target with one set of inputs. */
export interface ReleaseGoal {
  /** Changes with the target and with anything that it is rendered from. */
  readonly key: string;
  /** The goal has been reached once, so whatever differs now is drift. */
  readonly isSettled: boolean;
}

/** What the decision on one step is made from. */
export interface ReleaseStepContext {
  readonly request: ReleaseRequest;
  /** Names the release or the objects at the start of a message. */
  readonly title: string;
  readonly progress: StepProgress;
  readonly obstacles: readonly ObservedObject[];
  /** The data that the step's action would lose. */
  readonly findings: readonly Finding[];
  readonly now: number;
}

/** The decision on a step that is not complete, with what is to be stored about it. */
export interface ReleaseStepResult {
  readonly outcome: Outcome<StepAction>;
  readonly progress: StepProgress;
  /** When to decide again, where no watch would fire. */
  readonly wakeAt?: number;
  readonly failedContainers?: readonly FailedContainer[];
  readonly repairs?: ReleaseCheckpoint['repairs'];
}
