import {
  type ApiResource,
  currentGroupOf,
  customResourceDefinitions,
  groupOf,
  isCustomGroup,
  type KubeObject,
  pathOf,
  versionPath,
} from '../../model/kubernetes/objects.ts';
import type { KubeClient } from '../client/client.ts';

export interface ServedKind extends ApiResource {
  readonly namespaced: boolean;
  /** The kind has a status subresource. */
  readonly hasStatus: boolean;
  /** The conditions that its CRD shows in `kubectl get`, and that its controller can thus be expected to write. */
  readonly printedConditions: readonly string[];
}

interface ResourceList {
  resources: { name: string; kind: string; namespaced: boolean }[];
}

interface ApiGroup {
  /** The most preferred version comes first. */
  versions: { groupVersion: string }[];
}

type Definition = KubeObject<{ versions: { name: string; additionalPrinterColumns?: { jsonPath: string }[] }[] }>;

/** Kubernetes removes no kind from a stable version of its own APIs, so one answer is kept for all the kinds in it. */
const isPermanent = (apiVersion: string): boolean => !isCustomGroup(apiVersion) && /(^|\/)v\d+$/.test(apiVersion);

function kindsIn(apiVersion: string, resources: ResourceList['resources']): Map<string, ServedKind> {
  const names = new Set(resources.map(({ name }) => name));
  const kinds = new Map<string, ServedKind>();
  for (const { name, kind, namespaced } of resources) {
    if (name.includes('/') || kinds.has(kind)) continue;
    const hasStatus = names.has(`${name}/status`);
    kinds.set(kind, { apiVersion, plural: name, namespaced, hasStatus, printedConditions: [] });
  }
  return kinds;
}

/** Finds where a cluster serves a kind. Only served kinds are cached, since a missing kind may be installed later. */
export class Discovery {
  readonly #client: KubeClient;
  readonly #known = new Map<string, ServedKind>();
  readonly #pending = new Map<string, Promise<unknown>>();

  constructor(client: KubeClient) {
    this.#client = client;
  }

  async find(apiVersion: string, kind: string, signal?: AbortSignal): Promise<ServedKind | undefined> {
    const key = `${apiVersion}/${kind}`;
    // Another caller's lookup may have begun before the kind existed, or be cancelled, so only its success is shared.
    if (this.#pending.has(key)) await this.#pending.get(key)?.catch(() => {});
    const known = this.#known.get(key);
    if (known) return known;
    const pending = this.#query(apiVersion, kind, signal)
      .then((served) => {
        if (served) this.#known.set(key, served);
        return served;
      })
      .finally(() => this.#pending.delete(key));
    this.#pending.set(key, pending);
    return pending;
  }

  /** Works like `find`, but falls back on another version of the kind, under which the same objects are served. */
  async findAtAnyVersion(apiVersion: string, kind: string, signal?: AbortSignal): Promise<ServedKind | undefined> {
    const exact = await this.find(apiVersion, kind, signal);
    const group = currentGroupOf(apiVersion, kind);
    if (exact || !group) return exact;
    const { versions = [] } = (await this.#client.find<ApiGroup>(`/apis/${group}`, { signal })) ?? {};
    for (const { groupVersion } of versions) {
      const served = await this.find(groupVersion, kind, signal);
      if (served) return served;
    }
    return undefined;
  }

  /** Call this when a kind turns out to be served no longer. */
  forget(apiVersion: string, kind: string): void {
    this.#known.delete(`${apiVersion}/${kind}`);
  }

  async #query(apiVersion: string, kind: string, signal?: AbortSignal): Promise<ServedKind | undefined> {
    const list = await this.#client.find<ResourceList>(versionPath(apiVersion), { signal });
    const kinds = kindsIn(apiVersion, list?.resources ?? []);
    if (isPermanent(apiVersion)) for (const [each, served] of kinds) this.#known.set(`${apiVersion}/${each}`, served);
    const served = kinds.get(kind);
    if (!served || !isCustomGroup(apiVersion)) return served;
    return { ...served, printedConditions: await this.#printedConditions(served, signal) };
  }

  async #printedConditions({ apiVersion, plural }: ApiResource, signal?: AbortSignal): Promise<string[]> {
    const path = pathOf(customResourceDefinitions, { name: `${plural}.${groupOf(apiVersion)}` });
    const definition = await this.#client.find<Definition>(path, { signal });
    const version = definition?.spec?.versions.find(({ name }) => apiVersion.endsWith(`/${name}`));
    const paths = version?.additionalPrinterColumns?.map(({ jsonPath }) => jsonPath) ?? [];
    return paths.flatMap((each) => /status\.conditions\[.*type\s*==\s*\\?['"]([\w.]+)/.exec(each)?.[1] ?? []);
  }
}
