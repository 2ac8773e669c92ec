import type { Link } from './connections.ts';
import type { ServedKind } from './discovery.ts';
import { type Health, healthy, type Judged, judgeFor, progressing } from './health.ts';
import type { Source } from './informer.ts';
import { type KubeCondition, type KubeObject, objectKey, pathOf, pods } from './objects.ts';

/** An object as a manifest names it. The namespace is ignored for kinds that have none. */
export interface Declared {
  readonly apiVersion: string;
  readonly kind: string;
  readonly namespace: string;
  readonly name: string;
  /** It is removed by itself once it has done its work, as a Job with a TTL is. */
  readonly transient: boolean;
}

interface Located {
  readonly declared: Declared;
  readonly served: ServedKind | undefined;
  readonly address: { namespace?: string; name: string };
}

export interface HealthQuery {
  readonly link: Link;
  readonly objects: readonly Declared[];
  /** Changes whenever the objects may have been written. */
  readonly version: string;
  readonly settled: boolean;
  readonly wake: () => void;
  readonly signal: AbortSignal;
}

/**
 * Judges a set of objects from watches. A watch lags, and right after a write would still show the healthy state
 * from before it. So each object is first read directly, and its watched copy counts only once it has caught up.
 */
export class HealthWatch {
  readonly #follower: string;
  readonly #labelSelector: string;
  #link: Link | undefined;
  #version = '';
  readonly #floors = new Map<string, { uid?: string; generation: number }>();

  /** `labelSelector` must match the objects; it keeps the watches small. */
  constructor(follower: string, labelSelector: string) {
    this.#follower = follower;
    this.#labelSelector = labelSelector;
  }

  async judge(query: HealthQuery): Promise<Health> {
    const { link, version, wake, signal } = query;
    if (version !== this.#version) this.#floors.clear();
    this.#version = version;
    this.#link = link;
    const located: Located[] = [];
    for (const declared of query.objects.filter(({ apiVersion, kind }) => judgeFor(apiVersion, kind))) {
      const served = await link.discovery.find(declared.apiVersion, declared.kind, signal);
      const address = { namespace: served?.namespaced ? declared.namespace : undefined, name: declared.name };
      located.push({ declared, served, address });
    }
    const interests = located.flatMap(({ served, address }) => {
      const concerns = ({ metadata }: KubeObject): boolean => objectKey(metadata) === objectKey(address);
      return served ? [{ source: this.#sourceOf(served), concerns }] : [];
    });
    await link.watches.follow(this.#follower, interests, wake);
    const verdicts: { health: Health; object?: Judged }[] = [];
    for (const each of located) verdicts.push(await this.#judgeOne(each, query));
    const worst =
      verdicts.find(({ health }) => health.state === 'Failed') ??
      verdicts.find(({ health }) => health.state !== 'Healthy');
    return worst ? withPodTrouble(worst.health, worst.object, query) : healthy;
  }

  stop(): void {
    this.#link?.watches.unfollow(this.#follower);
  }

  #sourceOf(served: ServedKind): Source {
    return { path: pathOf(served), labelSelector: this.#labelSelector };
  }

  async #judgeOne(
    { declared, served, address }: Located,
    query: HealthQuery,
  ): Promise<{ health: Health; object?: Judged }> {
    const title = `${declared.kind} ${objectKey(address)}`;
    const object = served && (await this.#read(served, address, query));
    if (!object) return { health: declared.transient ? healthy : progressing(`${title} does not exist`) };
    const standard = { settled: query.settled, reportsReady: served.reportsReady };
    const health = judgeFor(declared.apiVersion, declared.kind)?.(object, standard) ?? healthy;
    return {
      object,
      health: health.state === 'Healthy' ? health : { ...health, message: `${title}: ${health.message}` },
    };
  }

  async #read(
    served: ServedKind,
    address: Located['address'],
    { link, signal }: HealthQuery,
  ): Promise<Judged | undefined> {
    const path = pathOf(served, address);
    const floor = this.#floors.get(path);
    const watched = link.watches.get(this.#sourceOf(served), address) as Judged | undefined;
    if (
      floor &&
      watched &&
      watched.metadata.uid === floor.uid &&
      (watched.metadata.generation ?? 0) >= floor.generation
    ) {
      return watched;
    }
    const actual = await link.client.find<Judged>(path, { signal });
    if (actual) this.#floors.set(path, { uid: actual.metadata.uid, generation: actual.metadata.generation ?? 0 });
    return actual;
  }
}

interface ContainerStatus {
  state?: { waiting?: { reason?: string } };
}

type Pod = KubeObject<
  unknown,
  { conditions?: KubeCondition[]; initContainerStatuses?: ContainerStatus[]; containerStatuses?: ContainerStatus[] }
>;

export function troubleOfPod({ metadata, status }: Pod): string | undefined {
  const unscheduled = status?.conditions?.find((each) => each.type === 'PodScheduled' && each.status === 'False');
  const stuck = [...(status?.initContainerStatuses ?? []), ...(status?.containerStatuses ?? [])]
    .map(({ state }) => state?.waiting?.reason)
    .find((reason) => reason && reason !== 'ContainerCreating' && reason !== 'PodInitializing');
  const trouble = stuck ?? unscheduled?.message;
  return trouble && !metadata.deletionTimestamp ? `pod ${metadata.name}: ${trouble}` : undefined;
}

/** Adds what a person would look up next. The verdict stands even if the pods cannot be read. */
async function withPodTrouble(
  health: Health,
  workload: Judged | undefined,
  { link, signal }: HealthQuery,
): Promise<Health> {
  const labels = Object.entries(workload?.spec?.selector?.matchLabels ?? {});
  if (health.state === 'Healthy' || !workload?.metadata.namespace || labels.length === 0) return health;
  const query = { labelSelector: labels.map(([key, value]) => `${key}=${value}`).join(','), limit: '50' };
  const page = await link.client
    .call<{ items: Pod[] }>('GET', pathOf(pods, { namespace: workload.metadata.namespace }), { query, signal })
    .catch(() => undefined);
  const trouble = page?.items.map(troubleOfPod).find(Boolean);
  return trouble ? { ...health, message: `${health.message} (${trouble})` } : health;
}
