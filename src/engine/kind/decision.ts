import type { Impact } from '../../calendar/calendar.ts';
import type { FailedContainer } from '../../model/kubernetes/failed-container.ts';
import type { Reason } from '../../model/reporting/reason.ts';
import type { BarrierState, DeliveryWork, Disruption, Drift, Unit } from '../../model/resources/delivery.ts';
import type { UpgradePath } from '../../model/resources/kubernetes-terms.ts';

export type Outcome<Action> =
  /** Do this next. The engine may decline, and then asks again later. With `creates`, nothing that exists is touched. */
  | { outcome: 'act'; action: Action; why: Reason; creates?: boolean }
  /** Something is under way. The driver is asked again when its watch wakes the Delivery, and at `why.until`. */
  | { outcome: 'wait'; why: Reason }
  /**
   * The cluster has the target. `unhealthy` is for a cluster that was done before and has since gone wrong. A
   * `finalizeBlocker` keeps the whole scope from beginning a next phase that cannot be undone. `drifted` says that
   * someone has changed what was delivered, and `unproven` that nothing has run the revision there. In both cases the
   * cluster's health proves nothing about the revision.
   */
  | {
      outcome: 'done';
      unhealthy?: Reason;
      drifted?: boolean;
      unproven?: DeliveryWork['unproven'];
      remark?: Reason;
      finalizeBlocker?: Reason;
      /** Identifies all that the cluster was given, whatever the revision. A kind that gives none always soaks. */
      digest?: string;
    }
  /** The work cannot go on until someone fixes something. It keeps its slot and does not count as a failure. */
  | { outcome: 'stalled'; why: Reason }
  /**
   * The revision has failed here. With `stays`, the cluster is left as it is for a person, whatever `onFailure` says.
   */
  | { outcome: 'failed'; why: Reason; stays?: boolean };

/** What a driver makes of one observation of one cluster. It is stored before any action is taken. */
export type Decision<Action = unknown, Checkpoint = unknown> = Outcome<Action> & {
  /** Whether the work could be left as it is now, before any action, or be turned toward another revision. */
  safePoint: boolean;
  /** When to decide again at the latest, if that time is not to be shown to users. The default is `why.until`. */
  wakeAt?: number;
  /** Another change has what this one needs. The driver is asked again whenever a Delivery of the cluster is written. */
  awaitsOtherChange?: boolean;
  disruption?: Disruption;
  /** The present step may take the cluster's API server away. See clusters/planned-outage.ts. */
  restartsApiServer?: boolean;
  /** The cluster counts toward the soak although it is not done. */
  soaking?: boolean;
  /** The impact of the present step, which decides the exclusions that hold it under the `impactPerStep` policy. */
  impact?: Impact;
  /**
   * Under the `barrier` policy, an action at `Reached` waits until the rest of the stage has reached the barrier too.
   */
  barrier?: BarrierState;
  /** How far the work has come with upgrading Kubernetes. A step waits for the changes that exclude its version. */
  kubernetes?: UpgradePath;
  /** Gates are checked although the work is not done. An action waits until each has passed since this time. */
  gatedSince?: number;
  /**
   * Names a soak within the cluster's own work. `sluice complete` cuts it short, by setting the request's `completed`.
   */
  soak?: string;
  /** How long the rest of the work will spend in soaks of its own. The first such answer is kept, for forecasts. */
  soaksMs?: number;
  /** Under the rollback policy `UnfinishedWork`, this says that a rollback would have something to undo. */
  undoable?: boolean;
  /** The cluster had something before Sluice came, to which the driver can return as `baselineRevision`. */
  hasBaseline?: boolean;
  /**
   * What someone has changed outside Sluice, for the audit log. Without `isComplete` the driver could not look at
   * everything, so drift that it found before may still be there.
   */
  drift?: { found: readonly Drift[]; isComplete: boolean };
  units?: Unit[];
  /** The containers that keep the work from being healthy. The worker stores their logs. */
  failedContainers?: readonly FailedContainer[];
  /** The driver's new checkpoint. If it is left out, the stored one stays. */
  checkpoint?: Checkpoint;
};
