import { z } from 'zod';
import { parseChangeId } from '../../changes/kind.ts';
import type { ChangeView } from '../../engine/cache/change-view.ts';
import { nextMove } from '../../engine/delivery/admission.ts';
import { contextForRollout, type DeliveryContext } from '../../engine/delivery/context.ts';
import { isInFlight } from '../../engine/state/delivery-facts.ts';
import { difference } from '../../model/reporting/difference.ts';
import { finding, optionalReason } from '../../model/reporting/reason.ts';
import { pauseAnnotation, withoutSwitch } from '../../model/resources/switches.ts';
import { openDrivers } from '../runtime/drivers.ts';
import { dryRunOf } from '../runtime/dry-run.ts';
import { type Runtime, requireCluster } from '../runtime/runtime.ts';
import { type CompareOptions, compareCluster, reportedDifference } from './comparison.ts';
import { findUnreachable } from './reachability.ts';

const resumedStep = z.object({
  change: z.string(),
  intent: z.enum(['Deliver', 'Withdraw', 'Restore']),
  from: z.int().optional(),
  to: z.int(),
  summary: z.string().optional(),
  ...optionalReason,
});
export type ResumedStep = z.infer<typeof resumedStep>;

export const resumptionReport = z.object({
  cluster: z.string(),
  steps: z.array(resumedStep).describe('With a reason, it will still wait for that.'),
  differences: z.array(difference),
  findings: z.array(finding),
});
export type ResumptionReport = z.infer<typeof resumptionReport>;

/** Returns the next step of the change's revisions on the cluster, and the next step of each of its edits. */
function stepsOf(view: ChangeView, cluster: string, now: number): { own?: ResumedStep; edits: ResumedStep[] } {
  const whole = view.deliveryContext(cluster, now);
  if (!whole) return { edits: [] };
  const edits = whole.placement.scopeState.edits.flatMap(
    (scopeState) => stepOf(contextForRollout(scopeState, whole, now), now) ?? [],
  );
  return { own: stepOf(whole, now), edits };
}

function stepOf({ placement, facts, status, directive }: DeliveryContext, now: number): ResumedStep | undefined {
  if (directive.do === 'forget' || directive.do === 'preview') return undefined;
  const { change, history, edit } = placement.scopeState;
  const move = nextMove(placement, facts, now);
  const target = move?.target ?? (isInFlight(facts) ? facts.wanted : undefined);
  if (!target) return undefined;
  const summary = target.intent === 'Withdraw' ? undefined : (edit ?? history.rollout(target.revision))?.spec.summary;
  const { intent, revision } = target;
  const isUndoingEdit = edit !== undefined && intent === 'Restore';
  const [from, to] = isUndoingEdit ? [edit.spec.revision, status.applied ?? revision] : [status.applied, revision];
  return { change, intent, from, to, summary, ...move?.hold };
}

/** Returns what would happen to a cluster if its pause ended now. Writes nothing. */
export async function previewResumption(runtime: Runtime, cluster: string): Promise<ResumptionReport> {
  const { kinds, signal } = runtime;
  const { store, clock } = await dryRunOf(runtime);
  const { cache } = store;
  const now = clock.now();
  const paused = requireCluster(cache, cluster).resource;
  const annotations = withoutSwitch(paused.metadata.annotations, pauseAnnotation);
  await store.update({ ...paused, metadata: { ...paused.metadata, annotations } });

  const { content, secrets } = store;
  const { connections, driverFor } = openDrivers(runtime);
  try {
    const members = cache.clusters.members().filter(({ name }) => name === cluster);
    const unreachable = await findUnreachable(members, connections, signal);
    const report: ResumptionReport = { cluster, steps: [], differences: [], findings: [...unreachable] };
    for (const view of cache.views()) {
      const { own: next, edits } = stepsOf(view, cluster, now);
      report.steps.push(...(next ? [next] : []), ...edits);
      if (unreachable.length > 0) continue;
      const driver = await driverFor(parseChangeId(kinds, view.id).kind);
      const compareOptions: CompareOptions = {
        cache,
        kinds,
        driver,
        content,
        secrets,
        unreachable: new Set(),
        offline: false,
        now,
        signal,
      };
      const { differences, findings } = await compareCluster(view, { cluster, revision: next?.to }, compareOptions);
      report.differences.push(...differences.map(reportedDifference));
      report.findings.push(...findings.map(({ customKind: _, ...each }) => each));
    }
    return report;
  } finally {
    await connections.close();
  }
}
