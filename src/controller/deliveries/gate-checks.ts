import { gateRecordsFor, isDue, recordGateCheck } from '../../engine/records/gates.ts';
import type { FailedContainer } from '../../model/kubernetes/failed-container.ts';
import type { GateRecord } from '../../model/resources/delivery.ts';
import type { GateOutcome } from '../../model/resources/gate.ts';
import { digestOfJson } from '../../model/values/digest.ts';
import type { Clock } from '../../system/time/clock.ts';
import type { Worker } from '../../worker/contract.ts';
import type { Assignment } from './assignments.ts';

export interface GateCheckOptions {
  ownerOf(cluster: string): Worker;
  readonly clock: Clock;
}

const heldBack: GateOutcome = { result: 'Inconclusive', message: 'no Job runs while all changes are paused' };

export interface GateResults {
  /** The records of all the cluster's gates. */
  readonly records: GateRecord[];
  readonly failedContainers: readonly FailedContainer[];
}

/**
 * Checks the gates that are due, or whose answer is older than `since` or than the end of a soak. A soak may be shorter
 * than a gate's interval, and a metric that was read as the soak began is still about the version before. A Job is not
 * run again at the end of a soak: it has tested the new version itself.
 */
export async function checkDueGates(
  { request, directive, status, gates: { all, cluster, isAllPaused } }: Assignment,
  { ownerOf, clock }: GateCheckOptions,
  since?: number,
): Promise<GateResults> {
  const failedContainers: FailedContainer[] = [];
  const soakEnds = ((directive.do === 'drive' && directive.soakEnds) || []).map(Date.parse);
  const freshSince = soakEnds.length > 0 ? Math.max(since ?? 0, ...soakEnds) : since;
  const checks = gateRecordsFor(all, status.work?.gates, clock.now()).map(async (record, index) => {
    const gate = all[index];
    if (!gate || !isDue(record, clock.now(), gate.job ? since : freshSince)) return record;
    const id = digestOfJson([
      request.change,
      cluster.name,
      status.wanted,
      status.work?.start,
      record.question,
      record.checks,
    ]);
    const outcome = gate.job && isAllPaused ? heldBack : await ownerOf(cluster.name).checkGate({ gate, cluster, id });
    failedContainers.push(...(outcome.failedContainers ?? []));
    return recordGateCheck(gate, record, outcome, clock.now());
  });
  return { records: await Promise.all(checks), failedContainers };
}
