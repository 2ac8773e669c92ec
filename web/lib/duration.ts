export const minute = 60_000;
export const hour = 60 * minute;
export const day = 24 * hour;

/** Formats a duration in its two largest units, such as `2d 4h` or `1m 5s`. */
export function formatDuration(ms: number): string {
  const total = Math.max(0, Math.ceil(ms / 1000)) * 1000;
  const amounts = [
    [total / day, 'd'],
    [(total % day) / hour, 'h'],
    [(total % hour) / minute, 'm'],
    [(total % minute) / 1000, 's'],
  ] as const;
  const first = amounts.findIndex(([amount]) => amount >= 1);
  const shown = amounts.slice(first, first + 2).filter(([amount]) => amount >= 1);
  return shown.map(([amount, unit]) => `${Math.floor(amount)}${unit}`).join(' ') || '0s';
}
