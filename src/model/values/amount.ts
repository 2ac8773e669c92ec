import { z } from 'zod';

/** A count, or a percentage of a total that is known only later, like a Kubernetes IntOrString. */
export type Amount = number | string;

function amountFrom(least: 0 | 1) {
  const error = `must be a whole number from ${least}, or a share from ${least}% to 100%`;
  const share = least === 0 ? /^((100|[1-9]?\d)%|\d{1,9})$/ : /^((100|[1-9]\d?)%|[1-9]\d{0,8})$/;
  return z.union([z.int({ error }).min(least, error), z.string().regex(share, error)], { error });
}

export const amount = amountFrom(0);
export const positiveAmount = amountFrom(1);

export function resolveAmount(value: Amount, total: number, round: (exact: number) => number): number {
  return String(value).endsWith('%') ? round((Number.parseInt(String(value), 10) * total) / 100) : Number(value);
}
