import { parseDuration } from '../../model/values/duration.ts';
import type { ContainerWithImage, PodWithImages } from './pod.ts';

const sidecarsOf = ({ spec }: PodWithImages): ContainerWithImage[] =>
  spec?.initContainers?.filter(({ restartPolicy }) => restartPolicy === 'Always') ?? [];

export interface SimulatedPodState {
  readonly phase: 'Running' | 'Succeeded' | 'Failed';
  readonly ready: boolean;
  /** The time at which the pod will crash, if that is still to come. */
  readonly changesAt?: number;
}

/**
 * Returns the state of a pod at `now`. No container runs, so the tags of the pod's images decide. A tag with `broken`
 * crashes from the start, one with `crash-after-30s` crashes once that time is up, and one with `crash-on-1.34` crashes
 * on a kubelet of that minor version. A pod that is not restarted, such as a Job's, ends at once.
 */
export function simulatePod(
  pod: PodWithImages,
  startedAt: number,
  now: number,
  kubeletVersion = '',
): SimulatedPodState {
  const images = [...sidecarsOf(pod), ...(pod.spec?.containers ?? [])].map(({ image }) => image);
  // The image `auto` is a placeholder that Istio's injector should have replaced with its proxy.
  const tags = images.map((image) => (image === 'auto' ? 'broken' : (/:([^:/@]+)(@.*)?$/.exec(image)?.[1] ?? '')));
  const lifetimes = tags.map((tag) => {
    const lifetime = /crash-after-(\d{1,4}[smh])/.exec(tag)?.[1];
    const minor = /crash-on-(1\.\d+)/.exec(tag)?.[1];
    return tag.includes('broken') || kubeletVersion.startsWith(`v${minor}.`)
      ? 0
      : lifetime
        ? parseDuration(lifetime)
        : Infinity;
  });
  const crashesAt = startedAt + Math.min(...lifetimes);
  const hasCrashed = crashesAt <= now;
  if ((pod.spec?.restartPolicy ?? 'Always') !== 'Always')
    return { phase: hasCrashed ? 'Failed' : 'Succeeded', ready: false };
  return {
    phase: 'Running',
    ready: !hasCrashed,
    changesAt: hasCrashed || crashesAt === Infinity ? undefined : crashesAt,
  };
}

/** Returns the status that a kubelet would report for a pod in this state. */
export function podStatusOf(
  pod: PodWithImages,
  { phase, ready }: SimulatedPodState,
  startTime: string,
  now: string,
): object {
  const state =
    phase === 'Running'
      ? ready
        ? { running: { startedAt: startTime } }
        : { waiting: { reason: 'CrashLoopBackOff', message: 'back-off restarting failed container' } }
      : { terminated: { exitCode: phase === 'Failed' ? 1 : 0, startedAt: startTime, finishedAt: now } };
  const condition = (type: string, isTrue: boolean) => ({
    type,
    status: isTrue ? 'True' : 'False',
    lastTransitionTime: now,
  });
  const containerStatus = ({ name, image }: ContainerWithImage) => ({
    name,
    image,
    imageID: '',
    ready,
    started: ready,
    state,
    restartCount: phase === 'Running' && !ready ? 1 : 0,
  });
  return {
    phase,
    startTime,
    hostIP: '127.0.0.1',
    podIP: '127.0.0.1',
    conditions: [
      condition('PodScheduled', true),
      condition('Initialized', true),
      condition('ContainersReady', ready),
      condition('Ready', ready),
    ],
    initContainerStatuses: sidecarsOf(pod).map(containerStatus),
    containerStatuses: pod.spec?.containers.map(containerStatus),
  };
}
