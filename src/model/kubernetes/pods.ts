import { conditionOf, isReady } from './conditions.ts';
import { controllerOf, type Pod } from './schemas.ts';

export const isInTerminalPhase = ({ status }: { status?: { phase?: string } }): boolean =>
  status?.phase === 'Succeeded' || status?.phase === 'Failed';

export const isTerminating = ({ metadata }: Pod): boolean => metadata.deletionTimestamp !== undefined;

/** Returns whether the pod is neither finished nor terminating. */
export const isLive = (pod: Pod): boolean => !isInTerminalPhase(pod) && !isTerminating(pod);

/** Returns whether a disruption budget counts the pod as healthy. */
export const isServing = (pod: Pod): boolean => isLive(pod) && isReady(pod);

/** A mirror pod is the API's copy of a static pod. Deleting the copy does not stop the pod. */
export const isMirror = ({ metadata }: Pod): boolean =>
  metadata.annotations?.['kubernetes.io/config.mirror'] !== undefined;

export const isDaemon = (pod: Pod): boolean => controllerOf(pod)?.kind === 'DaemonSet';

/** Returns whether the pod belongs to its node, and so is not replaced on another. */
export const isNodeBound = (pod: Pod): boolean => isDaemon(pod) || isMirror(pod);

/** Returns what the scheduler last said of a pod that it has found no node for. */
export function unschedulableMessage(pod: Pod): string | undefined {
  const condition = conditionOf(pod, 'PodScheduled');
  return !pod.spec.nodeName && condition?.reason === 'Unschedulable' ? (condition.message ?? '') : undefined;
}

/**
 * Returns whether a pod was created with its `nodeName`. Only `managedFields` or kubectl's last-applied annotation can
 * tell, since the scheduler's binding appears in neither.
 */
export function wasCreatedWithNodeName({ metadata: { managedFields, annotations } }: Pod): boolean {
  const applied = annotations?.['kubectl.kubernetes.io/last-applied-configuration'];
  return (applied?.includes('"nodeName":') ?? false) || JSON.stringify(managedFields ?? []).includes('"f:nodeName"');
}
