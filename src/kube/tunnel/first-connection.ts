import type { Duplex } from 'node:stream';
import { startTimeout, withDeadline } from '../../system/time/deadline.ts';

export type Dial = (signal: AbortSignal) => Promise<Duplex>;

const headStartMs = 1000;
const timeoutMs = 6000;

/**
 * Returns the first connection that one of `dials` opens, or rejects with the error of the first. Each starts when the
 * one before has failed or has had a head start, so a silent tunnel delays a working one only by that much.
 */
export function firstConnection(dials: readonly Dial[], signal: AbortSignal): Promise<Duplex> {
  const [dial, ...others] = dials;
  if (!dial) return Promise.reject(new Error('there is no tunnel'));
  const first = withDeadline(timeoutMs, signal, (bounded) =>
    dial(bounded).then((connection) => (bounded.aborted ? connection.destroy() : connection)),
  );
  if (others.length === 0) return first;
  return new Promise((resolve, reject) => {
    let winner: Duplex | undefined;
    let rest: Promise<void> | undefined;
    const offer = (connection: Duplex): void => {
      endHeadStart();
      winner ??= connection;
      if (connection === winner) resolve(connection);
      else connection.destroy();
    };
    const tryOthers = (): Promise<void> => {
      endHeadStart();
      rest ??= winner ? Promise.resolve() : firstConnection(others, signal).then(offer, () => {});
      return rest;
    };
    const endHeadStart = startTimeout(headStartMs, tryOthers);
    first.then(offer, (error) => tryOthers().then(() => reject(error)));
  });
}
