import type { Impact } from '../../calendar/calendar.ts';
import type { Reason } from '../../model/reporting/reason.ts';
import type { DeliveryState, DeliveryTarget } from '../../model/resources/delivery.ts';
import type { Gate } from '../../model/resources/gate.ts';

/** What a Delivery shows in place of its own progress. Without `why`, the reason comes from the Cluster's status. */
export interface DisplayedState {
  state: DeliveryState;
  why?: Reason;
}

/** Have the driver observe the cluster and work toward a target that has been stored. */
export interface Drive {
  do: 'drive';
  target: DeliveryTarget;
  /** The revision has yet to pass the cluster's stage, so lasting ill health is a failure. */
  onTrial: boolean;
  /** The gates to check once the work has finished. */
  gates: readonly Gate[];
  /** The ends of the soaks that wait for this cluster to be read once more. */
  soakEnds?: readonly string[];
  /**
   * Which actions may be taken. Work whose action is declined gives up its slot, unless it gives way to another target.
   */
  act: 'Freely' | 'OnlyToCreate' | 'UntilSafePointThenHold' | 'UntilSafePointThenGiveWay' | 'Never';
  notice?: DisplayedState;
  /** The edit whose progress the Delivery shows. `target` is the cluster's revision all the same. */
  edit?: number;
  /** The edit that a failure counts against. Without one, it counts against the revision. */
  blamedEdit?: number;
  /** Work stops at a safe point before a step with one of these impacts, even if it may otherwise act freely. */
  excludedImpacts?: readonly Impact[];
  /** Work stops at the barrier, because other clusters of the stage have yet to reach it. */
  peersBehind?: boolean;
  /** Work stops before it upgrades the control plane, because another change excludes the version. */
  holdsKubernetes?: boolean;
}

/** Store the target and take a slot. With `needsSlot`, the cluster waits until a slot is free. */
export interface Admit {
  do: 'admit';
  target: DeliveryTarget;
  /** This is set if `target` delivers this edit or takes it back. The cluster then keeps its revision. */
  edit?: number;
  needsSlot: boolean;
  /** The cluster is outside its window, and may only be given what it lacks. */
  exempt?: boolean;
  /** The work brings back a change that an operator has asked for at once. */
  returnsNow?: boolean;
}

/** Ask the driver whether the cluster can take a revision that it has yet to begin. */
export interface Precheck {
  do: 'precheck';
  /** This is false in a scope with a schedule and no precheck, whose clusters are only announced. */
  asksDriver: boolean;
  target: DeliveryTarget;
  notice: DisplayedState;
  /** The cluster is to be announced `ms` before its work, for a rollout that starts at `start`. */
  announce?: { ms: number; start?: number };
}

/** Ask the driver what it would do, and do nothing. */
export interface Preview {
  do: 'preview';
  target: DeliveryTarget;
}

/** What is to be done about one cluster under one change. */
export type Directive =
  /** The change has nothing to do with the cluster. */
  | { do: 'forget' }
  /** Leave the cluster alone. `skip` is set while its stage is counting down `skipUnavailableAfter`. */
  | { do: 'wait'; notice: DisplayedState; edit?: number; skip?: { revision: number; from: number; afterMs: number } }
  | Preview
  | Precheck
  | Admit
  | Drive;
