import { setMaxListeners } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { createSecureContext } from 'node:tls';
import { Agent, type Dispatcher, ProxyAgent } from 'undici';
import { messageOf, Unreachable } from '../../model/reporting/errors.ts';
import { sameJson } from '../../model/values/digest.ts';
import { proxyFor } from '../../system/network/proxy-rules.ts';
import { trustingIntermediates } from '../../system/network/tls.ts';
import { withDeadline } from '../../system/time/deadline.ts';
import { credentialsFor, type KubeCredentials } from '../auth/credentials.ts';
import { type ExecPlugins, pluginTimeoutMs } from '../auth/exec-plugin.ts';
import type { Access } from '../auth/kubeconfig.ts';
import { poolThrough } from '../tunnel/pool.ts';
import { type ConnectionPool, Http2Pool } from './http2/pool.ts';

export interface RawRequest {
  readonly method: string;
  /** The path includes the query. */
  readonly path: string;
  readonly headers?: Record<string, string | string[] | undefined>;
  readonly body?: string | Buffer;
  /** If true, a 429 is returned to the caller and not retried. */
  readonly expects429?: boolean;
  /** The caller deals with all throttling itself. */
  readonly once?: boolean;
  /** The signal is the request's only deadline, so every caller must set one. */
  readonly signal: AbortSignal;
}

export interface TransportOptions {
  /** This is called before each request, and throws to prevent it. */
  beforeRequest?(): void;
  /** Uses HTTP/2, if the server offers it and no proxy lies between. */
  readonly prefersHttp2?: boolean;
}

const connectTimeoutMs = 10_000;
const maxThrottledTries = 8;

/** Sends authenticated HTTP requests to one API server, over connections that are kept and reused. */
export class Transport {
  /** The origin is safe to show in messages, since it lacks any credentials that the URL may hold. */
  readonly origin: string;
  readonly #access: Access;
  readonly #plugins: ExecPlugins;
  readonly #basePath: string;
  readonly #closing = new AbortController();
  readonly #options: TransportOptions;
  #pool: { dispatcher: ConnectionPool; tls: KubeCredentials['tls'] } | undefined;

  constructor(access: Access, plugins: ExecPlugins, options: TransportOptions = {}) {
    const { origin, pathname } = new URL(access.server);
    this.origin = access.tunnel?.name ?? origin;
    this.#basePath = pathname.replace(/\/$/, '');
    this.#access = access;
    this.#plugins = plugins;
    this.#options = options;
    setMaxListeners(0, this.#closing.signal);
  }

  /**
   * Fetches the credential before a call's deadline starts, so that a slow plugin or cloud is not taken for a slow
   * server.
   */
  async signIn(signal: AbortSignal | undefined): Promise<void> {
    if (!this.#access.user.exec && !this.#access.tokens) return;
    // A plugin has a timeout of its own, and may first have to wait for those of many other clusters.
    const timeoutMs = (this.#access.user.exec ? 120 : 2) * pluginTimeoutMs;
    await withDeadline(timeoutMs, signal, () => credentialsFor(this.#access, this.#plugins));
  }

  /** Waits out throttling as the server asks, and renews a refused credential once. The caller consumes the body. */
  async send({ expects429, once, ...request }: RawRequest): Promise<Dispatcher.ResponseData> {
    let hasRenewed = false;
    for (let tries = 1; ; tries++) {
      const credentials = await credentialsFor(this.#access, this.#plugins);
      this.#options.beforeRequest?.();
      const response = await this.#dispatcher(credentials.tls).request({
        ...request,
        origin: this.origin,
        path: this.#basePath + request.path,
        headers: { 'user-agent': 'sluice', ...request.headers, ...credentials.headers },
        headersTimeout: 0,
        bodyTimeout: 0,
      });
      if (expects429 && response.statusCode === 429) return response;
      const renews: boolean = response.statusCode === 401 && !hasRenewed && credentials.reject();
      const delayMs = renews ? 0 : throttleDelay(response, once ? maxThrottledTries : tries);
      if (delayMs === undefined) return response;
      hasRenewed ||= renews;
      await response.body.dump();
      await sleep(delayMs, undefined, { signal: request.signal });
    }
  }

  /** Wraps a failure to send or receive in an Unreachable that names the server. */
  unreachable(cause: unknown): Unreachable {
    const root = cause instanceof AggregateError ? cause.errors[0] : cause;
    return new Unreachable(`cannot reach ${this.origin}: ${messageOf(root)}`, { cause });
  }

  /** Ends every connection, and what is under way on it, with that cause. Later requests make new ones. */
  hangUp(cause: Error): void {
    void this.#pool?.dispatcher.destroy(cause);
    this.#pool = undefined;
  }

  async close(): Promise<void> {
    const destroyed = this.#pool?.dispatcher.destroy();
    // The pool does not know of a connection until it is made, and one that hangs would keep the process alive.
    this.#closing.abort();
    await destroyed;
  }

  #dispatcher(tls: KubeCredentials['tls']): ConnectionPool {
    if (this.#pool && sameJson(this.#pool.tls, tls)) return this.#pool.dispatcher;
    // Requests under way finish on the old certificate.
    void this.#pool?.dispatcher.close().catch(() => {});
    const { cluster, tunnel } = this.#access;
    const { signal } = this.#closing;
    if (tunnel) {
      this.#pool = { dispatcher: poolThrough(tunnel, signal), tls };
      return this.#pool.dispatcher;
    }
    const connect = {
      // The context is shared, or each connection would parse the certificates again.
      secureContext: createSecureContext(trustingIntermediates(tls)),
      servername: cluster['tls-server-name'] ?? undefined,
      rejectUnauthorized: !cluster['insecure-skip-tls-verify'],
      timeout: connectTimeoutMs,
      signal,
    };
    const uri = cluster['proxy-url'] || proxyFor(new URL(this.origin), process.env)?.href;
    const options = { keepAliveTimeout: 60_000 };
    const direct = (): ConnectionPool =>
      this.#options.prefersHttp2 && this.origin.startsWith('https:')
        ? new Http2Pool(this.origin, connect)
        : new Agent({ ...options, connect });
    const dispatcher = uri ? new ProxyAgent({ ...options, uri, requestTls: connect }) : direct();
    this.#pool = { dispatcher, tls };
    return dispatcher;
  }
}

function throttleDelay({ statusCode, headers }: Dispatcher.ResponseData, tries: number): number | undefined {
  const isThrottled = statusCode === 429 || (statusCode === 503 && Boolean(headers['retry-after']));
  if (!isThrottled || tries >= maxThrottledTries) return undefined;
  return retryAfterMs(headers) ?? 250 * 2 ** tries;
}

export function retryAfterMs(headers: NodeJS.Dict<string | string[]>): number | undefined {
  const retryAfter = String(headers['retry-after'] ?? '');
  const delayMs = /^\d+$/.test(retryAfter) ? Number(retryAfter) * 1000 : Date.parse(retryAfter) - Date.now();
  return Number.isNaN(delayMs) ? undefined : Math.max(delayMs, 0);
}
