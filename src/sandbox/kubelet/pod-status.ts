import type { KubeObject } from '../../model/kubernetes/objects.ts';
import { parseDuration } from '../../model/values/duration.ts';

interface Container {
  name: string;
  image: string;
  restartPolicy?: string;
}

export type Pod = KubeObject<
  { nodeName?: string; restartPolicy?: string; containers: Container[]; initContainers?: Container[] },
  { phase?: string; startTime?: string; conditions?: { type: string; status: string }[] }
>;

const sidecarsOf = ({ spec }: Pod): Container[] =>
  spec?.initContainers?.filter(({ restartPolicy }) => restartPolicy === 'Always') ?? [];

export interface Fate {
  readonly phase: 'Running' | 'Succeeded' | 'Failed';
  readonly ready: boolean;
  /** When it will be otherwise. */
  readonly changesAt?: number;
}

/**
 * No container runs, so an image's tag says how it behaves: `broken` anywhere in it crashes from the start, and
 * `crash-after-30s` once that time is up, and `crash-on-1.34` on a kubelet of that minor. A pod that is not restarted, as of a Job, ends at once.
 */
export function fateOf(pod: Pod, startedAt: number, now: number, kubelet = ''): Fate {
  const images = [...sidecarsOf(pod), ...(pod.spec?.containers ?? [])].map(({ image }) => image);
  // `auto` is no image: it stands for the proxy that Istio's injector should have put in its place.
  const tags = images.map((image) => (image === 'auto' ? 'broken' : (/:([^:/@]+)(@.*)?$/.exec(image)?.[1] ?? '')));
  const lifetimes = tags.map((tag) => {
    const lifetime = /crash-after-(\d{1,4}[smh])/.exec(tag)?.[1];
    const minor = /crash-on-(1\.\d+)/.exec(tag)?.[1];
    return tag.includes('broken') || kubelet.startsWith(`v${minor}.`)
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

/** The status that a kubelet would report. */
export function statusOf(pod: Pod, { phase, ready }: Fate, startTime: string, now: string): object {
  const state =
    phase === 'Running'
      ? ready
        ? { running: { startedAt: startTime } }
        : { waiting: { reason: 'CrashLoopBackOff', message: 'back-off restarting failed container' } }
      : { terminated: { exitCode: phase === 'Failed' ? 1 : 0, startedAt: startTime, finishedAt: now } };
  const condition = (type: string, holds: boolean) => ({
    type,
    status: holds ? 'True' : 'False',
    lastTransitionTime: now,
  });
  const containerStatus = ({ name, image }: Container) => ({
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
