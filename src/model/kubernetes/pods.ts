import { conditionOf, isReady } from './conditions.ts';
import { controllerOf, type Pod } from './schemas.ts';

export const isInTerminalPhase = ({ status }: { status?: { phase?: string } }): boolean =>
  status?.phase === 'Succeeded' || status?.phase === 'Failed';

export const isTerminating = ({ metadata }: Pod): boolean => metadata.deletionTimestamp !== undefined;

/** Neither finished nor on its way out. */
export const isLive = (pod: Pod): boolean => !isInTerminalPhase(pod) && !isTerminating(pod);

/** What a disruption budget counts as healthy. */
export const isServing = (pod: Pod): boolean => isLive(pod) && isReady(pod);

/** The API's copy of a static pod. Deleting it does not stop the pod. */
export const isMirror = ({ metadata }: Pod): boolean =>
  metadata.annotations?.['kubernetes.io/config.mirror'] !== undefined;

export const isDaemon = (pod: Pod): boolean => controllerOf(pod)?.kind === 'DaemonSet';

/** It belongs to its node, and is not replaced on another. */
export const isNodeBound = (pod: Pod): boolean => isDaemon(pod) || isMirror(pod);

/** What the scheduler last said of a pod that it has found no node for. */
export function unschedulableMessage(pod: Pod): string | undefined {
  const condition = conditionOf(pod, 'PodScheduled');
  return !pod.spec.nodeName && condition?.reason === 'Unschedulable' ? (condition.message ?? '') : undefined;
}

/**
 * Whether a pod was created with its `nodeName`, which only the record of who wrote what can tell.
 * The scheduler's binding leaves no such record.
 */
export function wasCreatedWithNodeName({ metadata: { managedFields, annotations } }: Pod): boolean {
  const applied = annotations?.['kubectl.kubernetes.io/last-applied-configuration'];
  return (applied?.includes('"nodeName":') ?? false) || JSON.stringify(managedFields ?? []).includes('"f:nodeName"');
}
