import { type ClientHttp2Stream, constants, type OutgoingHttpHeaders } from 'node:http2';
import type { Dispatcher } from 'undici';
import type { Http2Connection } from './connection.ts';

/** The requests that a Transport makes, whose headers are a mapping and whose bodies are in memory. */
export interface PlainRequest {
  readonly method: string;
  readonly path: string;
  readonly headers?: OutgoingHttpHeaders;
  readonly body?: string | Uint8Array;
}

/** One request over HTTP/2, whose answer goes to a handler of undici's. */
export class Exchange implements Dispatcher.DispatchController {
  aborted = false;
  paused = false;
  reason: Error | null = null;
  readonly #request: PlainRequest;
  readonly #handler: Dispatcher.DispatchHandler;
  #stream: ClientHttp2Stream | undefined;
  #isComplete = false;

  constructor(request: PlainRequest, handler: Dispatcher.DispatchHandler) {
    this.#request = request;
    this.#handler = handler;
  }

  /** Sends the request. Calls `onRefused` in place of the handler if the server says that it has not processed it. */
  send(connection: Http2Connection, onRefused?: () => void): void {
    const { method, path, headers, body } = this.#request;
    const length = body === undefined ? undefined : Buffer.byteLength(body);
    const stream = connection.request({ ...headers, 'content-length': length, ':method': method, ':path': path }, body);
    this.#stream = stream;
    let isAnswered = false;
    let failure: Error | undefined;
    stream.once('response', ({ ':status': status = 0, ...fields }) => {
      isAnswered = true;
      // Node reports the headers a tick late, so an earlier listener could get the body before them.
      stream.on('data', (chunk: Buffer) => this.aborted || this.#handler.onResponseData?.(this, chunk));
      if (!this.aborted) this.#handler.onResponseStart?.(this, status, fields);
    });
    stream.on('error', (error) => {
      failure = error;
    });
    stream.once('end', () => {
      // Node also ends a stream that was reset, or whose connection was lost, and a part must not pass for the whole.
      if (!isAnswered || stream.rstCode || stream.destroyed || this.aborted) return;
      this.#isComplete = true;
      this.#handler.onResponseEnd?.(this, {});
    });
    stream.once('close', () => {
      if (this.#isComplete || this.aborted) return;
      if (stream.rstCode === constants.NGHTTP2_REFUSED_STREAM && !isAnswered && onRefused) onRefused();
      else this.abort(failure ?? connection.failure);
    });
  }

  abort(reason: Error): void {
    if (this.aborted || this.#isComplete) return;
    this.aborted = true;
    this.reason = reason;
    this.#stream?.close(constants.NGHTTP2_CANCEL);
    this.#stream?.destroy();
    this.#handler.onResponseError?.(this, reason);
  }

  pause(): void {
    this.paused = true;
    this.#stream?.pause();
  }

  resume(): void {
    this.paused = false;
    this.#stream?.resume();
  }
}
