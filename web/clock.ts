import { Cell, useCell } from './cell.ts';

/** The server's word takes a while to arrive. */
const toleranceMs = 2000;

let skewMs = 0;

/** By the server's clock, so that a countdown is right on a screen whose own clock is not. */
export const serverTime = (): number => Date.now() + skewMs;

const second = new Cell(serverTime());
setInterval(() => second.set(serverTime()), 1000);

export function setClock(time: string): void {
  const ahead = Date.parse(time) - Date.now();
  if (Math.abs(ahead - skewMs) > toleranceMs) skewMs = ahead;
}

/** Renders its component again every second. */
export function useNow(): number {
  useCell(second);
  return serverTime();
}
