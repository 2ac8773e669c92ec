import { z } from 'zod';
import { parseChangeId } from '../../changes/kind.ts';
import { difference } from '../../model/reporting/difference.ts';
import { finding } from '../../model/reporting/reason.ts';
import { pauseAnnotation, withoutSwitch } from '../../model/resources/switches.ts';
import { openDrivers } from '../runtime/drivers.ts';
import { dryRunOf } from '../runtime/dry-run.ts';
import { type Runtime, requireCluster } from '../runtime/runtime.ts';
import { type CompareOptions, compareCluster, reportedDifference } from './comparison.ts';
import { findUnreachable } from './reachability.ts';
import { resumedStep, stepsOf } from './resumed-steps.ts';

export const resumptionReport = z.object({
  cluster: z.string(),
  steps: z.array(resumedStep).describe('With a reason, it will still wait for that.'),
  differences: z.array(difference),
  findings: z.array(finding),
});
export type ResumptionReport = z.infer<typeof resumptionReport>;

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
