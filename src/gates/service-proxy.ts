import type { KubeSession } from '../kube/connections.ts';
import { messageOf } from '../model/reporting/errors.ts';
import { serviceOfHost } from '../model/resources/gate.ts';
import { readStream } from '../system/files/read-text.ts';
import { type HttpRequest, type HttpResponse, mostMebibytes, redirects, responseOf } from './http-client.ts';

/** Sends a GET request to a Service through its cluster's API server. Throws unless the Service itself has answered. */
export async function getFromService(
  { url, headers }: Pick<HttpRequest, 'url' | 'headers'>,
  { kube, signal }: KubeSession,
): Promise<HttpResponse> {
  const service = serviceOfHost(url.hostname);
  if (!service) throw new Error(`${url.hostname} does not name a Service`);
  const port = url.port || (url.protocol === 'https:' ? '443' : '80');
  const proxy = `/api/v1/namespaces/${service.namespace}/services/${url.protocol}${service.name}:${port}/proxy`;
  try {
    const path = proxy + url.pathname + url.search;
    const sent = await kube.client.transport.send({ method: 'GET', path, headers, once: true, signal });
    const response = responseOf(sent, await readStream(sent.body, mostMebibytes * 2 ** 20));
    const { kind, apiVersion, message } = Object(response.json);
    // The API server and the agent answer with a Status when they cannot reach the Service, or may not.
    if (kind === 'Status' && apiVersion === 'v1' && response.status >= 400) throw new Error(message);
    if (redirects.includes(response.status)) throw new Error('it redirects; give the URL that it redirects to');
    return response;
  } catch (error) {
    throw new Error(`cannot read ${url.origin} in the cluster: ${messageOf(error)}`);
  }
}
