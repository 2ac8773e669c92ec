// While a pool's autoscaling is frozen, its bounds are recorded at the provider, so that they outlast Sluice's store.
import type { Autoscaling } from './contract/pools.ts';

/** Valid as a tag in every cloud. */
export const savedBoundsTag = 'sluice-autoscaling';

/** Such as `1-5`. */
export const formatBounds = ({ min, max }: Autoscaling): string => `${min}-${max}`;

export function parseBounds(text: string | undefined): Autoscaling | undefined {
  const [, min, max] = /^(\d+)-(\d+)$/.exec(text ?? '') ?? [];
  return max === undefined ? undefined : { min: Number(min), max: Number(max) };
}
