import { setImmediate as nextTurn } from 'node:timers/promises';
import pLimit, { type LimitFunction } from 'p-limit';
import type { Dispatcher } from 'undici';
import type { KubeList, KubeObject } from '../../model/kubernetes/objects.ts';
import { Unreachable } from '../../model/reporting/errors.ts';
import { withDeadline } from '../../system/time/deadline.ts';
import { type ApiStatus, apiStatusOf, failedWebhookIn, invalidFieldsIn, jsonOf } from './faults.ts';
import { forEachLine } from './lines.ts';
import type { ApiRequest } from './repeated-writes.ts';
import { Retrier, type RetryPolicy } from './retrier.ts';
import type { Transport } from './transport.ts';

/** The API server answered, and refused. */
export class ApiError extends Error {
  readonly status: number;
  /** The paths of the fields that the server found invalid, such as `spec.ports[0].name`. */
  readonly fields: readonly string[];

  constructor(status: number, message: string, fields: readonly string[] = []) {
    super(message);
    this.status = status;
    this.fields = fields;
  }
}

/** A write was refused because the API server could not call a webhook. */
export class WebhookFailed extends ApiError {}

export const hasStatus = (error: unknown, ...statuses: number[]): boolean =>
  error instanceof ApiError && statuses.includes(error.status);

export interface CallOptions {
  readonly signal?: AbortSignal;
  readonly query?: Record<string, string | undefined>;
  readonly body?: unknown;
  readonly contentType?: string;
  readonly accept?: string;
  /** Leaves out all but the metadata of each object. */
  readonly metadataOnly?: boolean;
  readonly timeoutMs?: number;
  /** A 429 is a valid answer to this request, as it is to an eviction. It is not waited out, and throws an ApiError. */
  readonly expects429?: boolean;
}

export type WatchEvent<Item> =
  | { type: 'ADDED' | 'MODIFIED' | 'DELETED' | 'BOOKMARK'; object: Item }
  | { type: 'ERROR'; object: { code: number; message: string } };

interface RequestTarget {
  readonly method: string;
  readonly path: string;
  readonly accept: string;
  readonly queue?: LimitFunction;
}

export interface KubeClientOptions {
  /** Past this many at once, a `find` or `list` is queued within its deadline. Other calls are never queued. */
  readonly maxConcurrentReads?: number;
  /** Writes are retried by this policy, which also limits their time. By default each write is sent once. */
  readonly retries?: RetryPolicy;
}

const defaultTimeoutMs = 20_000;
const pageSize = '500';

/** Makes JSON calls to one API server. Each call has a deadline, and throws either ApiError or Unreachable. */
export class KubeClient {
  readonly transport: Transport;
  readonly retrier: Retrier | undefined;
  #reads: LimitFunction;

  constructor(transport: Transport, { maxConcurrentReads = Infinity, retries }: KubeClientOptions = {}) {
    this.transport = transport;
    this.retrier = retries && new Retrier(transport, retries);
    this.#reads = pLimit(maxConcurrentReads);
  }

  /** Returns a client for the same server, with the same queue of reads, that retries writes by another policy. */
  withRetries(retries: RetryPolicy): KubeClient {
    const client = new KubeClient(this.transport, { retries });
    client.#reads = this.#reads;
    return client;
  }

  call<Result>(method: string, path: string, options: CallOptions = {}): Promise<Result> {
    if (method !== 'GET' && this.retrier) return this.#write(this.retrier, { method, path }, options);
    return this.#json({ method, path }, options);
  }

  text(path: string, options: CallOptions = {}): Promise<string> {
    return this.#exchange({ method: 'GET', path, accept: 'text/plain' }, options, ({ body }) => body.text());
  }

  /** Reads a stream of any length, such as a log, and returns only its last bytes. */
  tail(path: string, maxBytes: number, options: CallOptions = {}): Promise<Buffer> {
    return this.#exchange({ method: 'GET', path, accept: '*/*' }, options, async ({ body }) => {
      let kept = Buffer.alloc(0);
      for await (const chunk of body) kept = Buffer.concat([kept, chunk]).subarray(-maxBytes);
      return kept;
    });
  }

  /** Reads one object. Returns undefined only if the server says that there is no such object. */
  async find<Result>(path: string, options: CallOptions = {}): Promise<Result | undefined> {
    try {
      return await this.#json<Result>({ method: 'GET', path, queue: this.#reads }, options);
    } catch (error) {
      if (hasStatus(error, 404)) return undefined;
      throw error;
    }
  }

  async list<Item>(path: string, options: CallOptions = {}): Promise<{ items: Item[]; resourceVersion: string }> {
    const items: Item[] = [];
    let page: KubeList<Item> | undefined;
    do {
      const query = { ...options.query, limit: pageSize, continue: page?.metadata.continue };
      page = await this.#json<KubeList<Item>>({ method: 'GET', path, queue: this.#reads }, { ...options, query });
      items.push(...(page.items ?? []));
    } while (page.metadata.continue);
    return { items, resourceVersion: page.metadata.resourceVersion };
  }

  /** Applies an object server-side, and takes over any fields that others have set. */
  apply<Result = KubeObject>(
    path: string,
    object: unknown,
    signal?: AbortSignal,
    { manager = 'sluice', dryRun = false } = {},
  ): Promise<Result> {
    const query = { fieldManager: manager, force: 'true', dryRun: dryRun ? 'All' : undefined };
    return this.call('PATCH', path, { body: object, contentType: 'application/apply-patch+yaml', query, signal });
  }

  /** Resolves when the server ends the watch. */
  watch<Item>(path: string, options: CallOptions, onEvent: (event: WatchEvent<Item>) => void): Promise<void> {
    const target = { method: 'GET', path, accept: acceptHeader(options, 'PartialObjectMetadata') };
    return this.#exchange(target, { ...options, query: { ...options.query, watch: 'true' } }, ({ body }) =>
      forEachLine(body, (line) => onEvent(JSON.parse(line))),
    );
  }

  async #write<Result>(retrier: Retrier, target: Omit<RequestTarget, 'accept'>, options: CallOptions): Promise<Result> {
    const { signal, accept = 'application/json' } = options;
    try {
      await this.transport.signIn(signal);
      const reply = await retrier.send(requestOf({ ...target, accept }, options), signal);
      if (reply.status < 300) return jsonOf(reply);
      const status = apiStatusOf(reply);
      const { message = '' } = status;
      if (reply.status === 500 && failedWebhookIn(message)) throw new WebhookFailed(500, message);
      throw this.#refusal(reply.status, status, options);
    } catch (error) {
      throw this.#failure(error, signal);
    }
  }

  #json<Result>(target: Omit<RequestTarget, 'accept'>, options: CallOptions): Promise<Result> {
    const accept = options.accept ?? acceptHeader(options, 'PartialObjectMetadataList');
    return this.#exchange({ ...target, accept }, options, ({ body }) => body.json() as Promise<Result>);
  }

  async #exchange<Result>(
    target: RequestTarget,
    options: CallOptions,
    read: (response: Dispatcher.ResponseData) => Promise<Result>,
  ): Promise<Result> {
    const { queue } = target;
    const { signal, timeoutMs = defaultTimeoutMs } = options;
    const request = requestOf(target, options);
    const send = async (bounded: AbortSignal): Promise<Result> => {
      bounded.throwIfAborted();
      const response = await this.transport.send({ ...request, signal: bounded });
      if (response.statusCode < 300) return read(response);
      throw this.#refusal(response.statusCode, Object(await response.body.json().catch(() => undefined)), options);
    };
    try {
      await this.transport.signIn(signal);
      return await withDeadline(timeoutMs, signal, (bounded) =>
        // A socket is free one tick of the event loop after its answer. A queued call that started sooner would open
        // another.
        queue ? queue(() => send(bounded).finally(nextTurn)) : send(bounded),
      );
    } catch (error) {
      throw this.#failure(error, signal);
    }
  }

  #failure(error: unknown, signal: AbortSignal | undefined): unknown {
    if (signal?.aborted) return signal.reason;
    return error instanceof ApiError || error instanceof Unreachable ? error : this.transport.unreachable(error);
  }

  #refusal(statusCode: number, status: ApiStatus, { expects429 }: CallOptions): Error {
    const message = status.message ?? `status ${statusCode}`;
    const { origin } = this.transport;
    const cause = new ApiError(statusCode, message, invalidFieldsIn(status));
    if (statusCode === 401) return new Unreachable(`${origin} refused the credentials: ${message}`, { cause });
    if (isOutage(statusCode) && !(expects429 && statusCode === 429))
      return new Unreachable(`${origin} is unavailable: ${message}`);
    return cause;
  }
}

function requestOf({ method, path, accept }: RequestTarget, options: CallOptions): ApiRequest {
  const { query, body, contentType = 'application/json', expects429 } = options;
  const parameters = Object.entries(query ?? {}).filter((entry): entry is [string, string] => entry[1] !== undefined);
  return {
    method,
    path: parameters.length > 0 ? `${path}?${new URLSearchParams(parameters)}` : path,
    headers: body === undefined ? { accept } : { accept, 'content-type': contentType },
    body: body === undefined ? undefined : Buffer.from(JSON.stringify(body)),
    expects429,
  };
}

/** These statuses describe the server's state, and not the request. */
const isOutage = (status: number): boolean => [401, 429, 502, 503, 504].includes(status);

const acceptHeader = ({ metadataOnly }: CallOptions, kind: string): string =>
  metadataOnly ? `application/json;as=${kind};g=meta.k8s.io;v=v1` : 'application/json';

/** Returns undefined if the cluster forbids the read. Use it for reads that the credential need not be allowed. */
export function unlessForbidden<Result>(reading: Promise<Result>): Promise<Result | undefined> {
  return reading.catch((error) => (hasStatus(error, 403) ? undefined : Promise.reject(error)));
}
