import { KubeClient } from '../../kube/client/client.ts';
import type { Transport } from '../../kube/client/transport.ts';

const kindExtension = 'x-kubernetes-group-version-kind';

interface OpenApiDocument {
  readonly openapi: string;
  readonly info: unknown;
  readonly paths?: Record<string, { patch?: { parameters?: { name?: string }[]; [kindExtension]?: unknown } }>;
}

interface AbridgedDocument {
  /** The query names the hash of the whole document. */
  readonly query: string;
  readonly text: Promise<string>;
}

/** The abridged documents of each cluster, by their paths. */
const known = new WeakMap<Transport, Map<string, AbridgedDocument>>();

/**
 * For every object of a chart, helm parses the OpenAPI document of its group, of up to 2 MB, and that takes most of its
 * time. All that it looks up there is whether the server validates the fields of that kind, so it is given only that
 * part. Returns undefined for any other request, and after a failure, so that helm sends the request itself.
 */
export async function abridgedOpenApiDocument(transport: Transport, url: string): Promise<string | undefined> {
  const [, path, query] = /^(\/openapi\/v3\/[^?]+)\?(?:.*&)?(hash=\w+)/.exec(url) ?? [];
  if (!path || !query) return undefined;
  const documents = known.get(transport) ?? new Map<string, AbridgedDocument>();
  known.set(transport, documents);
  if (documents.get(path)?.query !== query)
    documents.set(path, {
      query,
      text: new KubeClient(transport).call<OpenApiDocument>('GET', `${path}?${query}`).then(abridge),
    });
  try {
    return await documents.get(path)?.text;
  } catch {
    documents.delete(path);
    return undefined;
  }
}

function abridge({ openapi, info, paths = {} }: OpenApiDocument): string {
  const patches = Object.entries(paths).flatMap(([path, { patch }]) => {
    const parameters = patch?.parameters
      ?.filter(({ name }) => name === 'fieldValidation')
      .map(({ name }) => ({ name, in: 'query' }));
    return patch ? [[path, { patch: { parameters, [kindExtension]: patch[kindExtension] } }]] : [];
  });
  return JSON.stringify({ openapi, info, paths: Object.fromEntries(patches) });
}
