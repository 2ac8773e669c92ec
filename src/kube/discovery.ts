import type { KubeClient } from './client.ts';
import {
  type ApiResource,
  customResourceDefinitions,
  groupOf,
  type KubeObject,
  pathOf,
  versionPath,
} from './objects.ts';

export interface ServedKind extends ApiResource {
  readonly namespaced: boolean;
  /** Its CRD shows a Ready condition in `kubectl get`, so an object without one has not been looked at yet. */
  readonly reportsReady: boolean;
}

interface ResourceList {
  resources: { name: string; kind: string; namespaced: boolean }[];
}

type Definition = KubeObject<{ versions: { name: string; additionalPrinterColumns?: { jsonPath: string }[] }[] }>;

/** Kubernetes keeps groups without a dot, and those under k8s.io, for itself. */
export function isCustomGroup(apiVersion: string): boolean {
  const group = groupOf(apiVersion);
  return group.includes('.') && !group.endsWith('.k8s.io');
}

/** Finds where a cluster serves a kind. Only answers are remembered, since a missing kind may be installed. */
export class Discovery {
  readonly #client: KubeClient;
  readonly #known = new Map<string, ServedKind>();
  readonly #asking = new Map<string, Promise<unknown>>();

  constructor(client: KubeClient) {
    this.#client = client;
  }

  async find(apiVersion: string, kind: string, signal?: AbortSignal): Promise<ServedKind | undefined> {
    const key = `${apiVersion}/${kind}`;
    // Another's question may be older than the kind, or be called off, so only its success is shared.
    if (this.#asking.has(key)) await this.#asking.get(key)?.catch(() => {});
    const known = this.#known.get(key);
    if (known) return known;
    const asking = this.#ask(apiVersion, kind, signal)
      .then((served) => {
        if (served) this.#known.set(key, served);
        return served;
      })
      .finally(() => this.#asking.delete(key));
    this.#asking.set(key, asking);
    return asking;
  }

  /** For a kind that has turned out to be served no longer. */
  forget(apiVersion: string, kind: string): void {
    this.#known.delete(`${apiVersion}/${kind}`);
  }

  async #ask(apiVersion: string, kind: string, signal?: AbortSignal): Promise<ServedKind | undefined> {
    const list = await this.#client.find<ResourceList>(versionPath(apiVersion), { signal });
    const entry = list?.resources.find((each) => each.kind === kind && !each.name.includes('/'));
    if (!entry) return undefined;
    const resource = { apiVersion, plural: entry.name };
    const reportsReady = isCustomGroup(apiVersion) && (await this.#printsReady(resource, signal));
    return { ...resource, namespaced: entry.namespaced, reportsReady };
  }

  async #printsReady({ apiVersion, plural }: ApiResource, signal?: AbortSignal): Promise<boolean> {
    const path = pathOf(customResourceDefinitions, { name: `${plural}.${groupOf(apiVersion)}` });
    const definition = await this.#client.find<Definition>(path, { signal });
    const version = definition?.spec?.versions.find(({ name }) => apiVersion.endsWith(`/${name}`));
    return (
      version?.additionalPrinterColumns?.some(({ jsonPath }) => /type\s*==\s*\\?['"]Ready/.test(jsonPath)) ?? false
    );
  }
}
