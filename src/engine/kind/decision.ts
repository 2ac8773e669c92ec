import type { Impact } from '../../calendar/calendar.ts';
import type { Reason } from '../../model/reporting/reason.ts';
import type { Disruption, Unit, Work } from '../../model/resources/delivery.ts';

export type Outcome<Action> =
  /** Do this next. The engine may decline, and then asks again later. With `creates`, nothing that exists is touched. */
  | { outcome: 'act'; action: Action; why: Reason; creates?: boolean }
  /** Something is under way. The driver is asked again when it wakes the job, and at `why.until`. */
  | { outcome: 'wait'; why: Reason }
  /**
   * The cluster has the target. `unhealthy` is for a cluster that was done before and has since gone wrong. An
   * `objection` keeps the whole scope from beginning a next pass that cannot be undone. `drifted` says that someone
   * has changed what was delivered, so that the cluster's health proves nothing about the revision. Nor does it with
   * `unproven`, which says that nothing has run the revision there.
   */
  | {
      outcome: 'done';
      unhealthy?: Reason;
      drifted?: boolean;
      unproven?: Work['unproven'];
      remark?: Reason;
      objection?: Reason;
    }
  /** It cannot go on until someone fixes something. It keeps its slot and does not count as a failure. */
  | { outcome: 'stalled'; why: Reason }
  /** With `stays`, the cluster is left as it is for a person to retry or roll back, whatever `onFailure` says. */
  | { outcome: 'failed'; why: Reason; stays?: boolean };

/** What a driver makes of one observation of one cluster. It is stored before any action is taken. */
export type Decision<Action = unknown, Checkpoint = unknown> = Outcome<Action> & {
  /** Whether the work could be left as it is now, before any action, or be turned toward another revision. */
  safePoint: boolean;
  /** When to decide again at the latest, where that is no time to show. Default `why.until`. */
  wakeAt?: number;
  disruption?: Disruption;
  /** The present step may take the cluster's API server away. See planned-outage.ts. */
  restartsApiServer?: boolean;
  /** The cluster counts toward the soak although it is not done. */
  soaking?: boolean;
  /** Which exclusions hold the action, where that is not the same for every cluster and step. */
  impact?: Impact;
  /** Work in two halves: `Between` them, the action waits until the rest of the stage has done the first. */
  half?: Work['half'];
  /** Gates are checked although the work is not done. An action waits until each has passed since this time. */
  gatedSince?: number;
  /** Names a soak of the cluster's own that is under way. `complete` cuts it short, as the job's `completed`. */
  soak?: string;
  /** For a permanent change: something is under way that a rollback would undo. */
  undoable?: boolean;
  /** The cluster had something before Sluice came, to which the driver can return as `baselineRevision`. */
  hasBaseline?: boolean;
  units?: Unit[];
  /** Replaces the stored one. Left out, the stored one stays. */
  checkpoint?: Checkpoint;
};
