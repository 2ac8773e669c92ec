import { type ClientHttp2Session, type ClientHttp2Stream, connect, type OutgoingHttpHeaders } from 'node:http2';
import type { Socket } from 'node:net';
import { startTimeout } from '../../../system/time/deadline.ts';

export interface Http2Timing {
  /** A ping is sent when the server owes an answer, and has sent nothing for this long. */
  readonly quietMs: number;
  /** The connection counts as dead if the server then sends nothing for this long. */
  readonly pingTimeoutMs: number;
  /** A connection without requests is closed after this time. */
  readonly idleMs: number;
}

/** With the protocol's default of 64 KiB, a large list would take a round trip for each 64 KiB. */
const windowBytes = 4 * 2 ** 20;

/** Node counts the bodies that wait to be sent toward this limit, and past it would refuse the server's answers. */
const maxSessionMebibytes = 1024;

/** One HTTP/2 connection, which notices when the other side has gone silent. */
export class Http2Connection {
  /** Resolves once the server has said how many streams it takes, and rejects if the connection ends before that. */
  readonly ready: Promise<void>;
  readonly ended: Promise<void>;
  readonly #socket: Socket;
  readonly #session: ClientHttp2Session;
  readonly #timing: Http2Timing;
  #failure: Error | undefined;
  #maxStreams = 0;
  #streams = 0;
  /** The number of answers that have not begun yet, of which the server's settings are the first. */
  #unanswered = 1;
  #cancelCheck: (() => void) | undefined;
  #idleTimer: NodeJS.Timeout | undefined;

  constructor(origin: string, socket: Socket, timing: Http2Timing) {
    this.#socket = socket;
    this.#timing = timing;
    const session = connect(origin, {
      createConnection: () => socket,
      settings: { enablePush: false, initialWindowSize: windowBytes },
      maxSessionMemory: maxSessionMebibytes,
    });
    this.#session = session;
    session.on('error', (error) => {
      this.#failure ??= error;
    });
    session.on('remoteSettings', ({ maxConcurrentStreams = Infinity }) => {
      this.#maxStreams = maxConcurrentStreams;
    });
    this.ended = new Promise((resolve) => socket.once('close', () => resolve()));
    this.ready = new Promise((resolve, reject) => {
      session.once('remoteSettings', () => {
        this.#unanswered--;
        session.setLocalWindowSize(windowBytes);
        this.#noteIdle();
        resolve();
      });
      session.once('close', () => reject(this.failure));
    });
    session.once('close', () => this.#release());
    this.#checkLiveness();
  }

  /** Why the connection has ended. */
  get failure(): Error {
    return this.#failure ?? new Error('other side closed');
  }

  /** This is false once either side has begun to close the connection, or while it has all the streams that it may. */
  get hasRoom(): boolean {
    return !this.#session.closed && !this.#session.destroyed && this.#streams < this.#maxStreams;
  }

  request(headers: OutgoingHttpHeaders, body: string | Uint8Array | undefined): ClientHttp2Stream {
    const stream = this.#session.request(headers, { endStream: body === undefined });
    if (this.#streams++ === 0) this.#session.ref();
    clearTimeout(this.#idleTimer);
    this.#unanswered++;
    this.#checkLiveness();
    let isAnswered = false;
    stream.once('response', () => {
      isAnswered = true;
      this.#unanswered--;
    });
    stream.once('close', () => {
      if (!isAnswered) this.#unanswered--;
      if (--this.#streams > 0) return;
      // An idle connection is not checked, so it is kept only if its last request got an answer.
      if (isAnswered) this.#noteIdle();
      else this.destroy(new Error('the last request got no answer'));
    });
    if (body !== undefined) stream.end(body);
    return stream;
  }

  /** Lets the requests under way finish. */
  close(): void {
    this.#session.close();
  }

  destroy(cause: Error): void {
    this.#failure ??= cause;
    this.#session.destroy(cause);
    this.#release();
  }

  /**
   * A firewall may drop a connection without a word to either side. All requests share this one, so none would get an
   * answer until the kernel gave up, many minutes later. Any byte counts as a sign of life, because the answer to a
   * ping may be stuck behind a large body.
   */
  #checkLiveness(): void {
    if (this.#cancelCheck) return;
    const { quietMs, pingTimeoutMs } = this.#timing;
    const bytesRead = this.#socket.bytesRead;
    const afterSilence = (ms: number, act: () => void): void => {
      this.#cancelCheck = startTimeout(ms, () => {
        if (this.#socket.bytesRead === bytesRead) return act();
        this.#cancelCheck = undefined;
        if (this.#unanswered > 0) this.#checkLiveness();
      });
    };
    afterSilence(quietMs, () => {
      if (!this.#session.destroyed) this.#session.ping(() => {});
      afterSilence(pingTimeoutMs, () => this.destroy(new Error('no answer to a ping')));
    });
  }

  /** An idle connection does not keep the process alive. */
  #noteIdle(): void {
    if (this.#session.destroyed) return;
    this.#session.unref();
    this.#cancelCheck?.();
    this.#cancelCheck = undefined;
    this.#idleTimer = setTimeout(() => this.destroy(new Error('the connection was idle')), this.#timing.idleMs).unref();
  }

  /** Node would keep the socket until the other side has closed it too, which a silent server never does. */
  #release(): void {
    this.#cancelCheck?.();
    clearTimeout(this.#idleTimer);
    this.#socket.destroy();
  }
}
