// While an upgrade has a pool's autoscaling turned off, its bounds are saved at the provider, so that they outlast
// Sluice's store.
import type { Autoscaling } from './contract/pools.ts';

/** This key is valid as a tag in every cloud. */
export const savedBoundsTag = 'sluice-autoscaling';

/** Returns text such as `1-5`. */
export const formatBounds = ({ min, max }: Autoscaling): string => `${min}-${max}`;

export function parseBounds(text: string | undefined): Autoscaling | undefined {
  const [, min, max] = /^(\d+)-(\d+)$/.exec(text ?? '') ?? [];
  return max === undefined ? undefined : { min: Number(min), max: Number(max) };
}
