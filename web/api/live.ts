import type { Query } from '@tanstack/react-query';
import { EventSourceParserStream } from 'eventsource-parser/stream';
import type { ResponseOf } from '../../src/server/api/client.ts';
import { Cell } from '../cell.ts';
import { serverTime, setClock } from '../clock.ts';
import { isRefusal, openEvents } from './client.ts';
import { reads } from './reads.ts';

/** Three of the server's heartbeats. */
const silenceMs = 15_000;
const reconnectMs = 2000;
/** Time alone changes some answers, as when a window opens. */
const oldestMs = 30_000;
/** The server also drives the fleet, so a page leaves it this many times as long as it took to answer. */
const restFactor = 3;

export interface Freshness {
  readonly state: 'Connecting' | 'Live' | 'Stale';
  /** When the page was last known to be right. */
  readonly at?: number;
  readonly problem?: string;
}

export const freshness = new Cell<Freshness>({ state: 'Connecting' });

/** A read that contacts a cluster is made only when someone asks for it. */
export const onDemand = { meta: { onDemand: true } };
const isFollowed = ({ meta }: Query): boolean => !meta?.onDemand;

export const readAgain = (): Promise<void> => reads.invalidateQueries({ predicate: isFollowed });

const sleep = (ms: number) => new Promise((resolve) => setTimeout(resolve, ms));

/** A refusal is an answer, which the page shows in its place. */
const failedRead = (): Error | undefined =>
  reads
    .getQueryCache()
    .findAll({ type: 'active', predicate: isFollowed })
    .flatMap(({ state }) => state.error ?? [])
    .find((error) => !isRefusal(error));

/** Keeps what the page has read current, and `freshness` true, until `signal` aborts. */
export class Follower {
  readonly #signal: AbortSignal;
  /** Why there is no stream. */
  #broken: Error | undefined;
  #isBehind = false;
  #isReading = false;
  #readAt = 0;

  constructor(signal: AbortSignal) {
    this.#signal = signal;
  }

  async run(): Promise<void> {
    freshness.set({ state: 'Connecting' });
    for (; !this.#signal.aborted; await sleep(reconnectMs)) {
      this.#broken = await this.#listen().then(
        () => new Error('Sluice has closed the connection'),
        (error: Error) => error,
      );
      this.#report();
    }
  }

  async #listen(): Promise<void> {
    const silence = new AbortController();
    const wait = () => setTimeout(() => silence.abort(), silenceMs);
    let timer = wait();
    try {
      const { body } = await openEvents(AbortSignal.any([this.#signal, silence.signal]));
      const events = body?.pipeThrough(new TextDecoderStream()).pipeThrough(new EventSourceParserStream());
      const write = ({ data }: { data: string }) => {
        clearTimeout(timer);
        timer = wait();
        this.#hear(JSON.parse(data));
      };
      await events?.pipeTo(new WritableStream({ write })).catch((cause) => {
        throw new Error(silence.signal.aborted ? 'Sluice has fallen silent' : 'The connection was lost', { cause });
      });
    } finally {
      clearTimeout(timer);
    }
  }

  #hear({ type, time }: ResponseOf<'GET /events'>): void {
    setClock(time);
    this.#broken = undefined;
    this.#isBehind ||= type !== 'heartbeat' || failedRead() !== undefined || Date.now() - this.#readAt > oldestMs;
    if (this.#isReading) return;
    if (this.#isBehind) void this.#catchUp();
    else this.#report();
  }

  async #catchUp(): Promise<void> {
    this.#isReading = true;
    while (this.#isBehind && !this.#signal.aborted) {
      // A first read that is under way is not begun again, and may have missed the change.
      this.#isBehind = reads.isFetching({ predicate: isFollowed }) > 0;
      this.#readAt = Date.now();
      await readAgain();
      this.#report();
      await sleep(Math.min(silenceMs, restFactor * (Date.now() - this.#readAt)));
    }
    this.#isReading = false;
  }

  #report(): void {
    if (this.#signal.aborted) return;
    const problem = (this.#broken ?? failedRead())?.message;
    freshness.set(problem ? { state: 'Stale', at: freshness.get().at, problem } : { state: 'Live', at: serverTime() });
  }
}
