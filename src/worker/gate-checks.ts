import type { DeliveryContext } from '../engine/cache/change-view.ts';
import { gateRecordsFor, isDue, recordGateCheck } from '../engine/records/gates.ts';
import type { Member } from '../model/resources/cluster.ts';
import type { GateRecord } from '../model/resources/delivery.ts';
import type { Gate, GateOutcome } from '../model/resources/gate.ts';
import { digestOfJson } from '../model/values/digest.ts';
import type { Clock } from '../system/clock.ts';

/** `run.id` is the same for every call about one check. It throws only if the signal aborts. */
export type CheckGate = (gate: Gate, cluster: Member, run: { id: string; signal: AbortSignal }) => Promise<GateOutcome>;

export interface GateWork {
  readonly checkGate: CheckGate;
  readonly clock: Clock;
  readonly signal: AbortSignal;
}

const heldBack: GateOutcome = { result: 'Inconclusive', message: 'no Job runs while everything is paused' };

/** A cluster's gate records, with the checks made that are due or older than `since`. */
export function checkDueGates(
  { cluster, placement, status }: DeliveryContext,
  { checkGate, clock, signal }: GateWork,
  since?: number,
): Promise<GateRecord[]> {
  const { scopeState, stage } = placement;
  const checks = gateRecordsFor(stage.gates, status.work?.gates, clock.now()).map(async (record, index) => {
    const gate = stage.gates[index];
    if (!gate || !isDue(record, clock.now(), since)) return record;
    const id = digestOfJson([
      scopeState.change,
      cluster.member.name,
      status.wanted,
      status.work?.start,
      record.question,
      record.checks,
    ]);
    const outcome =
      gate.job && scopeState.environment.pauseAll() ? heldBack : await checkGate(gate, cluster.member, { id, signal });
    return recordGateCheck(gate, record, outcome, clock.now());
  });
  return Promise.all(checks);
}
