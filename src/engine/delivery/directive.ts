import type { Impact } from '../../calendar/calendar.ts';
import type { Reason } from '../../model/reporting/reason.ts';
import type { DeliveryState, DeliveryTarget } from '../../model/resources/delivery.ts';
import type { Gate } from '../../model/resources/gate.ts';

/** What a Delivery shows in place of its own progress. Without `why`, the cause is the cluster's own to tell. */
export interface DisplayedState {
  state: DeliveryState;
  why?: Reason;
}

export interface Drive {
  do: 'drive';
  target: DeliveryTarget;
  /** The revision has yet to pass the cluster's stage, so lasting ill health is a failure. */
  onTrial: boolean;
  /** To be checked once it is finished. */
  gates: readonly Gate[];
  /** When the soaks ended that wait for the cluster to be read once more. */
  soakEnds?: readonly string[];
  /** An action that is declined gives up the slot, unless the work gives way to another target. */
  act: 'Freely' | 'OnlyToCreate' | 'UntilSafePointThenHold' | 'UntilSafePointThenGiveWay' | 'Never';
  notice?: DisplayedState;
  /** The edit whose progress the Delivery shows. `target` is the cluster's revision all the same. */
  edit?: number;
  /** The edit that a failure counts against. Default the revision. */
  blames?: number;
  /** Even if it may act freely, it holds at a safe point before a step with one of these impacts. */
  excluded?: readonly Impact[];
  /** And before the second half of its work. */
  peersBehind?: boolean;
}

/** Store the target and take a slot. With `needsSlot`, only when one is free. */
export interface Admit {
  do: 'admit';
  target: DeliveryTarget;
  /** Set if `target` is to deliver this edit or to take it back, and the cluster keeps its revision. */
  edit?: number;
  needsSlot: boolean;
  /** It is outside its window, and may only be given what it lacks. */
  exempt?: boolean;
}

/** Ask the driver whether the cluster can take a revision that it has yet to begin. */
export interface Precheck {
  do: 'vet';
  target: DeliveryTarget;
  notice: DisplayedState;
  /** It is to be announced `ms` ahead, for a rollout that starts at `start`. */
  announce?: { ms: number; start?: number };
}

/** What is to be done about one cluster under one change. */
export type Directive =
  /** The change has nothing to do with the cluster. */
  | { do: 'forget' }
  /** Leave the cluster alone. `skip` is set while its stage is counting down `skipUnavailableAfter`. */
  | { do: 'rest'; notice: DisplayedState; edit?: number; skip?: { revision: number; from: number; afterMs: number } }
  /** Ask the driver what it would do. */
  | { do: 'preview'; target: DeliveryTarget }
  | Precheck
  | Admit
  | Drive;
