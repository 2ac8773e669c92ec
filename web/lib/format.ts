const numberFormat = new Intl.NumberFormat('en');

export const formatNumber = (count: number): string => numberFormat.format(count);

/** Formats a count with its noun, such as `1 cluster` or `1,200 clusters`. */
export const formatCount = (count: number, noun: string): string =>
  `${formatNumber(count)} ${noun}${count === 1 ? '' : 's'}`;

/** Turns `AwaitingApproval` into `Awaiting approval`. Any state or code works, including those of a newer server. */
export function humanize(code: string): string {
  const words = code.replaceAll('_', ' ').replace(/(?<=[a-z])(?=[A-Z])/g, ' ');
  return words.charAt(0).toUpperCase() + words.slice(1).toLowerCase();
}
