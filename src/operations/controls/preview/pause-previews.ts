// Says beforehand what pausing or resuming a cluster, or everything, would do.
import { listNames, shortTime } from '../../../model/reporting/wording.ts';
import { pauseAllName, pauseType } from '../../../model/resources/pause.ts';
import { describeStep, type ResumedStep, stepsOf } from '../../plan/resumed-steps.ts';
import { requireRole } from '../../runtime/access.ts';
import { type Runtime, readCache, requireCluster } from '../../runtime/runtime.ts';
import type { FleetWideReport } from '../report.ts';

export async function describePauseAll({ store }: Runtime): Promise<FleetWideReport> {
  return {
    message:
      'Sluice starts no new write to any cluster, and no rollout advances, until someone resumes. That includes rollbacks and kill switches.',
    warnings: (await store.list(pauseType)).length > 0 ? ['Everything is paused already.'] : [],
  };
}

export async function describeResumeAll(runtime: Runtime): Promise<FleetWideReport> {
  const pauses = (await runtime.store.list(pauseType)).map(({ metadata }) => metadata.name);
  if (pauses.length === 0) return { message: 'Nothing changes, because there is no pause of everything.' };
  const others = pauses.filter((name) => name !== pauseAllName).map((name) => `Pause/${name}`);
  if (others.length > 0) {
    const message = `Everything stays paused by ${others.join(', ')}. To resume, delete each of those Pause resources at its source.`;
    return { message };
  }
  const cache = await readCache(runtime, 'none');
  const paused = Object.entries({
    change: cache
      .views()
      .filter((view) => view.scopeStatesWithoutClusters().some(({ history }) => history.current?.spec.paused))
      .map(({ id }) => id),
    cluster: cache.clusters.members().flatMap(({ name, paused }) => (paused ? name : [])),
  });
  return {
    message: 'Rollouts, rollbacks and kill switches continue.',
    warnings: paused.flatMap(([noun, names]) =>
      names.length > 0
        ? `These ${noun}s were paused individually, and stay paused: ${listNames(names, names.length)}.`
        : [],
    ),
  };
}

function describeWait({ reason, until }: ResumedStep): string {
  if (until) return ` That waits until ${shortTime(until)}.`;
  return reason ? ' That has yet to wait for something else.' : '';
}

/** Unlike `previewResumption`, this reads only the stored state, and so answers at once. */
export async function describeClusterResumption(runtime: Runtime, cluster: string): Promise<FleetWideReport> {
  requireRole(runtime, 'operator');
  const cache = await readCache(runtime);
  if (!requireCluster(cache, cluster).member.paused) return { message: 'The cluster is not paused.' };
  const steps = cache.views().flatMap((view) => {
    const { own, edits } = stepsOf(view, cluster, runtime.clock.now());
    return [...(own ? [own] : []), ...edits];
  });
  const sentences = [
    ...(steps.length > 0
      ? steps.map((step) => describeStep(step) + describeWait(step))
      : ['No revision is due on this cluster.']),
    'Drift is repaired for the addons that are set to repair it.',
  ];
  return {
    message: sentences.join(' '),
    warnings: cache.pauseAll() ? ['Everything is paused, so nothing moves until that pause ends.'] : [],
  };
}
