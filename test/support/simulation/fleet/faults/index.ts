import { inputEdits, invalidRequests, repairs, specEdits } from './input.ts';
import { lostEvents, networkFaults, staleReads } from './network.ts';
import { clockJumps, crashes, lostReplies, otherWriters } from './process.ts';
import { comingAndGoing, leaseFaults, silentReplicas, skewedClocks } from './replicas.ts';
import { newObjects, storeFaults } from './state.ts';

/**
 * Lists every fault in each of its forms. A form is called with `{ simulation, operator }` and the event. The event has
 * a `cluster`, a `change`, a length in `ms`, a small `count`, and `struck`, which the form calls once it has made a
 * difference.
 */
export const faults = {
  'crash before or after any write': crashes,
  'write succeeds, reply lost': lostReplies,
  'stale or rewound reads': staleReads,
  'missed, duplicate or late events': lostEvents,
  'same name, new object': newObjects,
  'other writers; a paused leader returns': otherWriters,
  'spec edited, reverted or deleted mid-rollout': specEdits,
  'input edited': inputEdits,
  'fix submitted while unhealthy': repairs,
  'invalid request': invalidRequests,
  'partition, slowness, 429/5xx, expired credentials': networkFaults,
  'clock jumps': clockJumps,
  'full disk, lost or restored store, controller upgrade': storeFaults,
};

/** Lists the faults that only the replicas of a hub can have. */
export const hubFaults = {
  'a silent replica': silentReplicas,
  'a replica': comingAndGoing,
  'a Lease or an owner': leaseFaults,
  "one replica's clock jumps": skewedClocks,
};

const formsOf = (table) =>
  Object.entries(table).flatMap(([fault, all]) =>
    Object.entries(all).map(([form, inject]) => ({ name: `${fault}: ${form}`, inject })),
  );

export const [forms, hubForms] = [faults, hubFaults].map(formsOf);
