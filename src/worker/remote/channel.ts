import { createInterface } from 'node:readline';
import type { Duplex } from 'node:stream';
import { type BirpcReturn, createBirpc } from 'birpc';
import { MissingPermission, messageOf, Unreachable } from '../../model/reporting/errors.ts';
import { Conflict, type Membership } from '../../store/contract.ts';
import { disconnected, NoOwner } from '../contract.ts';

/** A channel is timed like a Lease, so that neither end trusts a silent peer for longer than its Lease would last. */
export type ChannelTiming = Pick<Membership, 'clock' | 'durationMs'>;

const pingShare = 1 / 6;
const silenceShare = 2 / 3;

export interface Channel<Remote extends object> {
  readonly remote: BirpcReturn<Remote, object>;
  readonly closed: AbortSignal;
  close(): void;
}

/** The errors that the other end tells apart. */
const errorKinds = { Unreachable, MissingPermission, Conflict, NoOwner };

interface Message {
  e?: unknown;
}

function serialize(message: Message): string {
  if (!message.e) return JSON.stringify(message);
  const [kind] = Object.entries(errorKinds).find(([, type]) => message.e instanceof type) ?? [];
  return JSON.stringify({ ...message, e: { kind, message: messageOf(message.e) } });
}

function deserialize(line: string): Message {
  const message: { e?: { kind?: keyof typeof errorKinds; message: string } } = JSON.parse(line);
  const { e: error } = message;
  return error ? { ...message, e: new (error.kind ? errorKinds[error.kind] : Error)(error.message) } : message;
}

/**
 * Carries calls in both directions over a stream, as one line of JSON each. An empty line is a ping. `events` are the
 * remote functions that give no answer. Once the channel has closed, calls throw NoOwner and events are dropped.
 */
export function openChannel<Remote extends object>(
  stream: Duplex,
  { local, events, clock, durationMs }: ChannelTiming & { local: object; events: (keyof Remote)[] },
): Channel<Remote> {
  const closing = new AbortController();
  const lines = createInterface({ input: stream });
  const send = (line: string): unknown => closing.signal.aborted || stream.write(`${line}\n`);
  let heardAt = clock.now();
  let cancelTimer = (): void => {};

  const remote = createBirpc<Remote, object>(local, {
    post: send,
    on: (receive) =>
      lines.on('line', (line) => {
        heardAt = clock.now();
        if (line && !closing.signal.aborted) Promise.resolve(receive(line)).catch(close);
      }),
    onRequest: (request, next) => (closing.signal.aborted ? Promise.reject(disconnected()) : next(request)),
    serialize,
    deserialize,
    eventNames: events,
    // A call may take as long as helm does. It ends when the channel closes.
    timeout: -1,
  });

  function close(): void {
    cancelTimer();
    closing.abort();
    remote.$rejectPendingCalls(({ reject }) => reject(disconnected()));
    stream.destroy();
  }

  function ping(): void {
    const silentAt = heardAt + durationMs * silenceShare;
    if (clock.now() >= silentAt) return void close();
    send('');
    cancelTimer = clock.at(Math.min(silentAt, clock.now() + durationMs * pingShare), ping);
  }

  stream.on('error', close).on('close', close);
  lines.on('error', close).on('close', close);
  ping();
  return { remote, closed: closing.signal, close };
}
