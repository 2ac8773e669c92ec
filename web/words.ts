const numbers = new Intl.NumberFormat('en');

export const figure = (count: number): string => numbers.format(count);

export const counted = (count: number, noun: string): string => `${figure(count)} ${noun}${count === 1 ? '' : 's'}`;

/** `AwaitingApproval` as `Awaiting approval`. It knows no state or code by name, and so takes new ones. */
export function spelledOut(code: string): string {
  const words = code.replaceAll('_', ' ').replace(/(?<=[a-z])(?=[A-Z])/g, ' ');
  return words.charAt(0).toUpperCase() + words.slice(1).toLowerCase();
}

export const minute = 60_000;
export const hour = 60 * minute;
export const day = 24 * hour;

/** The two largest units, such as `2d 4h` or `1m 5s`. */
export function lengthOfTime(ms: number): string {
  const total = Math.max(0, Math.ceil(ms / 1000)) * 1000;
  const parts = [
    [total / day, 'd'],
    [(total % day) / hour, 'h'],
    [(total % hour) / minute, 'm'],
    [(total % minute) / 1000, 's'],
  ] as const;
  const first = parts.findIndex(([amount]) => amount >= 1);
  const shown = parts.slice(first, first + 2).filter(([amount]) => amount >= 1);
  return shown.map(([amount, unit]) => `${Math.floor(amount)}${unit}`).join(' ') || '0s';
}

/** Revision 0 stands for what a cluster had before the change, and is not shown as a number. */
export const isRevision = (revision = 0): boolean => revision > 0;

/** `1.2.3` of `podinfo-1.2.3`, where the name is shown already. Undefined for what has no number, as manifests do. */
export const bareVersion = (version = ''): string | undefined => /v?\d+\.\d+.*/.exec(version)?.[0];
