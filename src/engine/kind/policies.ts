// What a kind of change may ask of the engine beyond a plain rollout. Each policy works alone, for any kind.
import type { Calendar, Impact } from '../../calendar/calendar.ts';
import type { Reason } from '../../model/reporting/reason.ts';

/** The optional policies of a scope. Find the references to a field to see the rule that applies it. */
export interface ScopePolicies {
  /** The driver checks every cluster first, and the rollout starts only once all of them have passed that check. */
  readonly precheck?: boolean;
  /** The rollout starts after a notice period, and each cluster is announced before its work. */
  readonly schedule?: Schedule;
  /** The rollout does not start while this is set. Prechecks run all the same. */
  readonly withheld?: Withholding;
  /** The scope may have no clusters. No other scope then waits for it, and its empty stages are not reported. */
  readonly optional?: boolean;
  /** Work stops where its driver reports the barrier, until every cluster of the stage has come as far. */
  readonly barrier?: boolean;
  /** What a rollback takes back. The default is `OneRevision`. */
  readonly rollback?: RollbackPolicy;
  /** With `false`, a cluster whose labels no longer match keeps what it has. By default the change is withdrawn. */
  readonly prune?: boolean;
  /**
   * Each decision names the impact of its own step, so that an exclusion can hold some steps and not others. Work may
   * start whenever the calendar allows the `least` of them.
   */
  readonly impactPerStep?: { readonly least: Impact };
  /** New clusters need the change to become ready, and so may be given it outside a window too. */
  readonly onboards?: boolean;
  /** The change holds a cluster's node lock from its first write there until its work has finished. */
  readonly locksNodes?: boolean;
  /** A finished revision gives up what it has installed, so its ranges of Kubernetes versions hold no later upgrade. */
  readonly handsOver?: boolean;
  /** An upgrade of Kubernetes goes on although the ranges of the other changes allow no order. */
  readonly ignoresKubeVersions?: boolean;
}

export interface Schedule {
  /** The MaintenancePolicy whose calendar is passed to `earliestStart`. */
  readonly policy?: string;
  /** Returns when the rollout may start if its notice was given at the time `given`. */
  earliestStart(given: number, calendar: Calendar): number;
  /** How long before its work each cluster is announced. */
  readonly announceMs: number;
}

export interface Withholding {
  readonly why: Reason;
  /**
   * A rollout that is under way is rolled back, and starts anew once it is no longer withheld. The schedule
   * of the other scopes does not wait for a deferred one.
   */
  readonly deferred?: boolean;
}

export type RollbackPolicy =
  /** Each cluster returns to its last good revision, or to the one that `rollback --to` names. */
  | { readonly undoes: 'OneRevision' }
  /** The whole scope returns to what it had before its first reversible revision, and `retry` starts it anew. */
  | { readonly undoes: 'WholeScope' }
  /**
   * Finished work stays, and only what a decision marks as `undoable` is taken back. `retry` then delivers the same
   * content as a new revision. `limit` is the sentence that tells users what cannot be undone.
   */
  | { readonly undoes: 'UnfinishedWork'; readonly limit: string };

export const rollsBackWholeScope = ({ rollback }: ScopePolicies): boolean => rollback?.undoes === 'WholeScope';

export const keepsFinishedWork = ({ rollback }: ScopePolicies): boolean => rollback?.undoes === 'UnfinishedWork';

/**
 * What a change needs from the changes that it comes `after`. With `AnyRevision` their newest revision must have
 * passed its last stage. With `ProvenArtifacts` the very versions that this change delivers must have passed there too.
 */
export type PromotionPolicy = 'AnyRevision' | 'ProvenArtifacts';
