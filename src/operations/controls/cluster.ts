import { z } from 'zod';
import { describeLeftRunning } from '../../changes/addon/decide/withdrawal.ts';
import { addonType } from '../../changes/addon/spec/schema.ts';
import { selects } from '../../model/expressions/selector.ts';
import { InvalidInput } from '../../model/reporting/errors.ts';
import { shortTime } from '../../model/reporting/wording.ts';
import { type Cluster, clusterType } from '../../model/resources/cluster.ts';
import { labelOfCluster } from '../../model/resources/delivery.ts';
import { toTimestamp } from '../../model/resources/resource.ts';
import {
  killSwitch,
  pauseAnnotation,
  pauseReasonAnnotation,
  pauseUntilAnnotation,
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

export interface SwitchRequest {
  readonly cluster: string;
  readonly reason?: string;
}

export const switchReport = z.object({ cluster: z.string(), message: z.string() });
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
  const { cluster, reason } = request;
  const lengthMs = durationArgument('--for', request.for);
  if (lengthMs === 0) throw new InvalidInput('--for must be longer than zero');
  if ((reason?.length ?? 0) > longestReason)
    throw new InvalidInput(`--reason must be at most ${longestReason} characters`);
  const now = runtime.clock.now();
  const until = lengthMs === undefined ? undefined : toTimestamp(now + lengthMs);
  const parts = {
    [pauseAnnotation]: 'true',
    ...(until && { [pauseUntilAnnotation]: until }),
    ...(reason && { [pauseReasonAnnotation]: reason }),
  };
  await annotate(runtime, { ...request, action: 'ClusterPaused' }, (annotations) =>
    withSwitch(annotations, pauseAnnotation, parts, toTimestamp(now)),
  );
  const end = until ? `until ${shortTime(until)}` : `until you run: sluice cluster resume ${cluster}`;
  return { cluster, message: `Paused. Sluice starts no new write to this cluster ${end}` };
}

export async function resumeCluster(runtime: Runtime, request: SwitchRequest): Promise<SwitchReport> {
  const before = await annotate(runtime, { ...request, action: 'ClusterResumed' }, (annotations) =>
    annotations[pauseAnnotation] === 'true' ? withoutSwitch(annotations, pauseAnnotation) : annotations,
  );
  const wasPaused = before.metadata.annotations?.[pauseAnnotation] === 'true';
  const message = wasPaused ? `Resumed.${fileRemark(before, pauseAnnotation)}` : 'The cluster was not paused.';
  return { cluster: request.cluster, message };
}

type AddonSwitchRequest = SwitchRequest & { readonly addon: string };

function switchFor({ addon }: AddonSwitchRequest): { id: string; key: string } {
  const name = addon.replace(/^addon\//, '');
  return { id: `addon/${name}`, key: killSwitch(addonType.plural, name) };
}

export async function disableAddon(runtime: Runtime, request: AddonSwitchRequest): Promise<SwitchReport> {
  const { cluster } = request;
  const { id, key } = switchFor(request);
  const cache = await readCache(runtime, labelOfCluster(cluster));
  requireCluster(cache, cluster);
  const { change, deliveries } = viewOf(runtime, cache, id);
  await annotate(runtime, { ...request, action: 'AddonDisabled', object: id }, (annotations) =>
    switchesSetByCommand(annotations).has(key) && annotations[key] === 'false'
      ? annotations
      : withSwitch(annotations, key, { [key]: 'false' }, toTimestamp(runtime.clock.now())),
  );
  const dependents = cache.dependencyGraph().dependents(id);
  const isHeld = cache.pauseAll() || cache.clusters.get(cluster)?.member.paused;
  const sentences = [
    `Kill switch set. ${id} is withdrawn from this cluster ${isHeld ? 'as soon as the pause ends' : 'at once'}.`,
    ...(change ? describeLeftRunning(change.spec, deliveries.get(cluster)?.status?.checkpoint) : []),
    ...(dependents.length > 0
      ? [
          `The changes that depend on ${id} stay installed, but get no updates on this cluster: ${dependents.join(', ')}.`,
        ]
      : []),
  ];
  return { cluster, message: sentences.join(' ') };
}

/** Removes a kill switch. That adds no addon to a cluster that its selector leaves out. */
export async function enableAddon(runtime: Runtime, request: AddonSwitchRequest): Promise<SwitchReport> {
  const { cluster } = request;
  const { id, key } = switchFor(request);
  const cache = await readCache(runtime, 'none');
  requireCluster(cache, cluster);
  const known = cache.clusters.get(cluster);
  // A switch can outlive its addon, and must still come off.
  const isSet = known?.resource.metadata.annotations?.[key] === 'false';
  const { change } = isSet ? cache.view(id) : viewOf(runtime, cache, id);
  const before = await annotate(runtime, { ...request, action: 'AddonEnabled', object: id }, (annotations) =>
    annotations[key] === 'false' ? withoutSwitch(annotations, key) : annotations,
  );
  const isSelected = change && known && selects(change.spec.clusterSelector, known.member);
  const state = isSet
    ? `Kill switch cleared for ${id}.${fileRemark(before, key)}`
    : `The kill switch for ${id} was not set.`;
  return {
    cluster,
    message: isSelected
      ? state
      : `${state} The addon's clusterSelector does not match this cluster, so nothing is installed.`,
  };
}
