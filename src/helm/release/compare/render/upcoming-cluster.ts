import { failureReply, jsonOf, jsonReply, type Reply } from '../../../../kube/client/faults.ts';
import { withoutQuery } from '../../../../kube/client/repeated-writes.ts';
import { definitionsIn } from '../../../../kube/crds/definition.ts';
import { groupOf, pluralOf } from '../../../../model/kubernetes/objects.ts';
import type { RenderedObject } from '../../../manifest.ts';
import type { RelayInterceptor } from '../../../relay/relay.ts';
import { isRecordPath } from '../../../storage/records.ts';

export interface UpcomingKind {
  readonly apiVersion: string;
  readonly kind: string;
  readonly plural?: string;
  readonly scope?: string;
}

export const kindsDefinedBy = (objects: readonly RenderedObject[]): UpcomingKind[] =>
  definitionsIn(objects).flatMap(({ spec }) =>
    spec.versions
      .filter(({ served }) => served)
      .map(({ name }) => ({ apiVersion: `${spec.group}/${name}`, ...spec.names, scope: Object(spec).scope })),
  );

/** The aggregated discovery document, as far as it is amended. */
interface DiscoveryDocument {
  items?: { metadata: { name?: string }; versions: { version: string; resources?: { resource: string }[] }[] }[];
}

/**
 * Shows a dry run of helm the cluster as the real run will find it: with the CRDs that are applied just before, and at
 * the version of Kubernetes that it will have. It lets no write through.
 */
export class UpcomingCluster {
  /** The kinds that helm is told of, whether or not they are served yet. */
  readonly kinds: UpcomingKind[];
  /** The values of the Secrets that helm has read, both encoded and decoded. */
  readonly secretValues = new Set<string>();
  readonly #version: string | undefined;

  constructor(kinds: readonly UpcomingKind[], version: string | undefined) {
    this.kinds = [...kinds];
    this.#version = version;
  }

  readonly intercept: RelayInterceptor = async (request, { send }) => {
    if (request.method !== 'GET') return failureReply(403, 'Forbidden', 'a plan writes nothing');
    const [path, reply] = [withoutQuery(request.path), await send(request)];
    if (reply.status !== 200) return reply;
    if (path === '/version' && this.#version) return jsonReply(200, versionInfoOf(this.#version));
    if (path === '/apis' && this.kinds.length > 0) return this.#withKinds(reply);
    if (/^\/api\/v1\/(namespaces\/[^/]+\/)?secrets(\/|$)/.test(path) && !isRecordPath(path)) this.#noteSecrets(reply);
    return reply;
  };

  #withKinds(reply: Reply): Reply {
    const document = jsonOf<DiscoveryDocument>(reply);
    const groups = document.items ?? [];
    for (const { apiVersion, kind, plural = pluralOf(kind), scope = 'Namespaced' } of this.kinds) {
      const [name, version] = [groupOf(apiVersion), apiVersion.slice(apiVersion.indexOf('/') + 1)];
      const { versions } = itemOrNew(groups, ({ metadata }) => metadata.name === name, {
        metadata: { name },
        versions: [],
      });
      const served = itemOrNew(versions, (each) => each.version === version, { version });
      const entry = { resource: plural, responseKind: { group: name, version, kind }, scope, verbs: ['get'] };
      served.resources ??= [];
      itemOrNew(served.resources, ({ resource }) => resource === plural, entry);
    }
    // The content type tells the client which form of the document this is.
    return { ...jsonReply(200, document), headers: { 'content-type': reply.headers['content-type'] } };
  }

  #noteSecrets(reply: Reply): void {
    const body = jsonOf<{ items?: unknown[] | null }>(reply);
    for (const { type, data } of (body.items ?? [body]).map((each) => Object(each))) {
      for (const encoded of type === 'helm.sh/release.v1' ? [] : Object.values<string>(data ?? {}))
        this.secretValues.add(encoded).add(Buffer.from(encoded, 'base64').toString());
    }
  }
}

function itemOrNew<Item>(items: Item[], isIt: (item: Item) => boolean, created: NoInfer<Item>): Item {
  const found = items.find(isIt);
  if (!found) items.push(created);
  return found ?? created;
}

function versionInfoOf(version: string) {
  const [major, minor, patch = '0'] = version.match(/\d+/g) ?? [];
  return { major, minor, gitVersion: `v${major}.${minor}.${patch}` };
}
