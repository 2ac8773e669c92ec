import { z } from 'zod';
import { addonType } from '../../changes/addon/spec/schema.ts';
import { InvalidInput } from '../../model/reporting/errors.ts';
import { shortTime } from '../../model/reporting/wording.ts';
import { type Cluster, clusterType } from '../../model/resources/cluster.ts';
import { timestamp, toTimestamp } from '../../model/resources/resource.ts';
import { labelOfChange } from '../../model/resources/rollout.ts';
import {
  killSwitch,
  pauseAnnotation,
  pauseReasonAnnotation,
  pauseUntilAnnotation,
  returnAnnotation,
  switchesSetByCommand,
  withoutSwitch,
  withSwitch,
} from '../../model/resources/switches.ts';
import { sameJson } from '../../model/values/digest.ts';
import { durationArgument } from '../../model/values/duration.ts';
import { updateControls } from '../../store/audited-controls.ts';
import { retryOnConflict } from '../../store/retry.ts';
import { requireRole } from '../runtime/access.ts';
import { requireStored } from '../runtime/lookup.ts';
import { type Runtime, readCache, requireCluster, viewOf } from '../runtime/runtime.ts';
import type { DryRunRequest } from './control.ts';
import { describeSwitchOff, describeSwitchOn, withdrawalStart } from './preview/addon-return.ts';
import { describeClusterResumption } from './preview/pause-previews.ts';
import { advice } from './report.ts';

export interface SwitchRequest extends DryRunRequest {
  readonly cluster: string;
  readonly reason?: string;
}

export const switchReport = z.object({
  cluster: z.string(),
  dryRun: z.boolean().optional(),
  message: z.string(),
  ...advice,
  returnsAt: timestamp.optional().describe('The maintenance window for which an addon waits once it is enabled.'),
});
export type SwitchReport = z.infer<typeof switchReport>;

const longestReason = 500;

type Annotations = Record<string, string>;

/** Edits a Cluster's annotations, and audits that if they change. Returns the Cluster as it was before. */
async function annotate(
  runtime: Runtime,
  { cluster: name, reason, action, object }: SwitchRequest & { action: string; object?: string },
  edit: (annotations: Annotations) => Annotations,
): Promise<Cluster> {
  requireRole(runtime, 'operator');
  return retryOnConflict(async () => {
    const cluster = await requireStored(runtime, clusterType, name);
    const before = cluster.metadata.annotations ?? {};
    const annotations = edit(before);
    if (sameJson(annotations, before)) return cluster;
    const entry = { action, object: object ?? `cluster/${name}`, cluster: name, reason };
    await updateControls(runtime, cluster, { ...cluster, metadata: { ...cluster.metadata, annotations } }, entry);
    return cluster;
  });
}

/** Returns a reminder for an annotation that a file has set, since the next apply would set it again. */
const fileRemark = ({ metadata: { annotations } }: Cluster, key: string): string =>
  switchesSetByCommand(annotations).has(key)
    ? ''
    : ` If one of your files sets the annotation ${key}, remove it there too.`;

export async function pauseCluster(runtime: Runtime, request: SwitchRequest & { for?: string }): Promise<SwitchReport> {
  const { cluster, reason, dryRun } = request;
  const lengthMs = durationArgument('the length of the pause', request.for);
  if (lengthMs === 0) throw new InvalidInput('the length of the pause must be longer than zero');
  if ((reason?.length ?? 0) > longestReason)
    throw new InvalidInput(`the reason must be at most ${longestReason} characters`);
  const now = runtime.clock.now();
  const until = lengthMs === undefined ? undefined : toTimestamp(now + lengthMs);
  const end = until ? `until ${shortTime(until)}` : 'until it is resumed';
  const effect = `Sluice starts no new write to this cluster ${end}.`;
  if (dryRun) {
    requireRole(runtime, 'operator');
    await requireStored(runtime, clusterType, cluster);
    const message = `${effect} That includes rollbacks and kill switches. A stage that has yet to update the cluster waits until it is resumed or skipped.`;
    return { cluster, dryRun, message };
  }
  const parts = {
    [pauseAnnotation]: 'true',
    ...(until && { [pauseUntilAnnotation]: until }),
    ...(reason && { [pauseReasonAnnotation]: reason }),
  };
  await annotate(runtime, { ...request, action: 'ClusterPaused' }, (annotations) =>
    withSwitch(annotations, pauseAnnotation, parts, toTimestamp(now)),
  );
  return { cluster, message: `Paused. ${effect}`, hint: `To resume it: sluice cluster resume ${cluster}` };
}

export async function resumeCluster(runtime: Runtime, request: SwitchRequest): Promise<SwitchReport> {
  const { cluster, dryRun } = request;
  if (dryRun) return { cluster, dryRun, ...(await describeClusterResumption(runtime, cluster)) };
  const before = await annotate(runtime, { ...request, action: 'ClusterResumed' }, (annotations) =>
    annotations[pauseAnnotation] === 'true' ? withoutSwitch(annotations, pauseAnnotation) : annotations,
  );
  const wasPaused = before.metadata.annotations?.[pauseAnnotation] === 'true';
  const message = wasPaused ? `Resumed.${fileRemark(before, pauseAnnotation)}` : 'The cluster was not paused.';
  return { cluster, message };
}

type AddonSwitchRequest = SwitchRequest & { readonly addon: string };

function switchFor({ addon }: AddonSwitchRequest): { id: string; key: string } {
  const name = addon.replace(/^addon\//, '');
  return { id: `addon/${name}`, key: killSwitch(addonType.plural, name) };
}

export async function disableAddon(runtime: Runtime, request: AddonSwitchRequest): Promise<SwitchReport> {
  requireRole(runtime, 'operator');
  const { cluster, dryRun } = request;
  const { id, key } = switchFor(request);
  const cache = await readCache(runtime, labelOfChange(id));
  requireCluster(cache, cluster);
  const { message, ...consequences } = describeSwitchOff(
    cache,
    viewOf(runtime, cache, id),
    cluster,
    runtime.clock.now(),
  );
  if (dryRun) return { cluster, dryRun, message, ...consequences };
  await annotate(runtime, { ...request, action: 'AddonDisabled', object: id }, (annotations) =>
    switchesSetByCommand(annotations).has(key) && annotations[key] === 'false'
      ? annotations
      : withSwitch(
          withoutSwitch(annotations, returnAnnotation(key)),
          key,
          { [key]: 'false' },
          toTimestamp(runtime.clock.now()),
        ),
  );
  return { cluster, message: `Kill switch set. ${message}`, ...consequences };
}

/**
 * Removes a kill switch. That adds no addon to a cluster that its selector leaves out. With `now` the addon returns
 * without waiting for a window, also if its switch was removed earlier.
 */
export async function enableAddon(
  runtime: Runtime,
  request: AddonSwitchRequest & { readonly now?: boolean },
): Promise<SwitchReport> {
  requireRole(runtime, 'operator');
  const { cluster, dryRun, now: atOnce = false } = request;
  if (atOnce && !dryRun && !request.reason?.trim())
    throw new InvalidInput('restoring an addon now requires a reason for the audit log', { hint: '; add --reason' });
  const { id, key } = switchFor(request);
  // Whether the addon can return depends on its dependencies, and on the other clusters of its stage.
  const cache = await readCache(runtime);
  // A switch can outlive its addon, and must still come off.
  const isSet = requireCluster(cache, cluster).resource.metadata.annotations?.[key] === 'false';
  const view = isSet ? cache.view(id) : viewOf(runtime, cache, id);
  const now = runtime.clock.now();
  const withdrawal = atOnce ? withdrawalStart(view, cluster, now) : undefined;
  const { message, ...consequences } = describeSwitchOn(cache, view, { cluster, atOnce, now });
  if (dryRun) return { cluster, dryRun, message, ...consequences };
  const reason = withdrawal ? `Restored now, whatever the windows and exclusions. ${request.reason}` : request.reason;
  const before = await annotate(runtime, { cluster, reason, action: 'AddonEnabled', object: id }, (annotations) => {
    const cleared = annotations[key] === 'false' ? withoutSwitch(annotations, key) : annotations;
    const returnKey = returnAnnotation(key);
    return withdrawal ? withSwitch(cleared, returnKey, { [returnKey]: withdrawal }, toTimestamp(now)) : cleared;
  });
  const state = isSet
    ? `Kill switch cleared for ${id}.${fileRemark(before, key)}`
    : `The kill switch for ${id} was not set.`;
  return { cluster, message: withdrawal && !isSet ? message : `${state} ${message}`, ...consequences };
}
