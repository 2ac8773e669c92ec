import { type Dispatcher, errors } from 'undici';
import { messageOf } from '../model/reporting/errors.ts';
import { digestOfJson } from '../model/values/digest.ts';
import { dispatcherFor } from '../system/network/dispatcher.ts';
import { trustingIntermediates } from '../system/network/tls.ts';
import { withDeadline } from '../system/time/deadline.ts';
import type { GateCredentials } from './credentials.ts';

export interface HttpRequest {
  readonly url: URL;
  readonly headers: Record<string, string>;
  readonly credentials: GateCredentials;
  readonly timeoutMs: number;
}

export interface HttpResponse {
  readonly status: number;
  readonly headers: ReadonlyMap<string, string>;
  readonly body: string;
  /** The parsed body, or null if the body is not JSON. */
  readonly json: unknown;
}

export const mostMebibytes = 4;
const mostRedirects = 5;
export const redirects = [301, 302, 303, 307, 308];

/** Sends GET requests to the servers that gates name. */
export class HttpClient {
  readonly #env: NodeJS.ProcessEnv;
  readonly #dispatchers = new Map<string, Dispatcher>();
  readonly #inFlight = new Map<string, Promise<HttpResponse>>();

  constructor(env: NodeJS.ProcessEnv) {
    this.#env = env;
  }

  /** Identical requests in flight are sent once. No caller can abort one, since others may be waiting for it. */
  get(request: HttpRequest): Promise<HttpResponse> {
    const key = digestOfJson(request);
    let response = this.#inFlight.get(key);
    if (!response) {
      response = withDeadline(request.timeoutMs, undefined, (signal) => this.#follow(request, signal))
        .catch((error) => Promise.reject(new Error(`cannot read ${request.url.origin}: ${causeOf(error)}`)))
        .finally(() => this.#inFlight.delete(key));
      this.#inFlight.set(key, response);
    }
    return response;
  }

  async close(): Promise<void> {
    await Promise.all([...this.#dispatchers.values()].map((dispatcher) => dispatcher.destroy()));
  }

  /**
   * Follows redirects within the origin only. Credentials must not leave it, and beyond it is often a login page that
   * answers 200.
   */
  async #follow(request: HttpRequest, signal: AbortSignal): Promise<HttpResponse> {
    let { url } = request;
    for (let hops = 0; hops <= mostRedirects; hops++) {
      const response = await this.#send({ ...request, url }, signal);
      const location = response.headers.get('location');
      if (location === undefined || !redirects.includes(response.status)) return response;
      url = new URL(location, url);
      if (url.origin !== request.url.origin) throw new Error(`it redirects to another origin, ${url.origin}`);
    }
    throw new Error(`it redirects more than ${mostRedirects} times`);
  }

  async #send({ url, headers, credentials }: HttpRequest, signal: AbortSignal): Promise<HttpResponse> {
    const response = await this.#dispatcher(credentials.tls).request({
      method: 'GET',
      origin: url.origin,
      path: url.pathname + url.search,
      headers: { 'user-agent': 'sluice', ...headers, authorization: credentials.authorization, ...credentials.headers },
      signal,
    });
    return responseOf(response, await response.body.text());
  }

  #dispatcher(tls: GateCredentials['tls']): Dispatcher {
    const key = digestOfJson(tls);
    let dispatcher = this.#dispatchers.get(key);
    if (!dispatcher) {
      const limits = { maxResponseSize: mostMebibytes * 2 ** 20, connections: 64, headersTimeout: 0, bodyTimeout: 0 };
      dispatcher = dispatcherFor(this.#env, { ...limits, connect: trustingIntermediates(tls) });
      this.#dispatchers.set(key, dispatcher);
    }
    return dispatcher;
  }
}

export function responseOf({ statusCode, headers }: Dispatcher.ResponseData, body: string): HttpResponse {
  const received = new Map(Object.entries(headers).map(([name, value]) => [name, String(value)]));
  return { status: statusCode, headers: received, body, json: jsonOf(body) };
}

function causeOf(error: unknown): string {
  if (error instanceof errors.ResponseExceededMaxSizeError) return `its answer is larger than ${mostMebibytes} MiB`;
  return messageOf(error instanceof AggregateError ? error.errors[0] : error);
}

function jsonOf(body: string): unknown {
  try {
    return JSON.parse(body);
  } catch {
    return null;
  }
}
