import { KubeClient } from '../../kube/client/client.ts';
import type { Transport } from '../../kube/client/transport.ts';

const kindExtension = 'x-kubernetes-group-version-kind';

interface Document {
  readonly openapi: string;
  readonly info: unknown;
  readonly paths?: Record<string, { patch?: { parameters?: { name?: string }[]; [kindExtension]?: unknown } }>;
}

interface Abridged {
  /** It names the hash of the whole document. */
  readonly query: string;
  readonly text: Promise<string>;
}

/** For each cluster, by the path of the document. */
const known = new WeakMap<Transport, Map<string, Abridged>>();

/**
 * For every object of a chart, helm parses the OpenAPI document of its group, of up to 2 MB, and that takes most of
 * its time. All that it looks up there is whether the server validates the fields of that kind, so it is given only
 * that part. Undefined for any other request, and after a failure, which helm is to meet for itself.
 */
export async function abridgedOpenApiDocument(transport: Transport, url: string): Promise<string | undefined> {
  const [, path, query] = /^(\/openapi\/v3\/[^?]+)\?(?:.*&)?(hash=\w+)/.exec(url) ?? [];
  if (!path || !query) return undefined;
  const documents = known.get(transport) ?? new Map<string, Abridged>();
  known.set(transport, documents);
  if (documents.get(path)?.query !== query)
    documents.set(path, {
      query,
      text: new KubeClient(transport).call<Document>('GET', `${path}?${query}`).then(abridge),
    });
  try {
    return await documents.get(path)?.text;
  } catch {
    documents.delete(path);
    return undefined;
  }
}

function abridge({ openapi, info, paths = {} }: Document): string {
  const patches = Object.entries(paths).flatMap(([path, { patch }]) => {
    const parameters = patch?.parameters
      ?.filter(({ name }) => name === 'fieldValidation')
      .map(({ name }) => ({ name, in: 'query' }));
    return patch ? [[path, { patch: { parameters, [kindExtension]: patch[kindExtension] } }]] : [];
  });
  return JSON.stringify({ openapi, info, paths: Object.fromEntries(patches) });
}
