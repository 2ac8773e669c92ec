import { ExternalStore, useExternalStore } from './external-store.ts';

/** A smaller change of the skew is ignored, because the server's timestamp takes a while to arrive. */
const toleranceMs = 2000;

let skewMs = 0;

/** Returns the time by the server's clock, so that a countdown is right even if the browser's clock is wrong. */
export const serverTime = (): number => Date.now() + skewMs;

const ticker = new ExternalStore(serverTime());
setInterval(() => ticker.set(serverTime()), 1000);

export function syncClock(time: string): void {
  const measuredSkewMs = Date.parse(time) - Date.now();
  if (Math.abs(measuredSkewMs - skewMs) > toleranceMs) skewMs = measuredSkewMs;
}

/** Returns the server's time, and renders the calling component again every second. */
export function useNow(): number {
  useExternalStore(ticker);
  return serverTime();
}
