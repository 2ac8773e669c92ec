import type { Mistake } from '../model/validation/schema-errors.ts';
import { integerIn, type WrittenNumber } from './index.ts';

/**
 * kubectl sends an integer of 64 bits exactly, while Sluice holds numbers as doubles. Returns the integers of a
 * manifest that would reach the cluster with other digits. A CRD's bounds are doubles in the API server too.
 */
export function roundedIntegers(manifest: unknown, numbers: readonly WrittenNumber[]): Mistake[] {
  if (Object(manifest).kind === 'CustomResourceDefinition') return [];
  return numbers
    .filter(({ written, value }) => !Number.isSafeInteger(value) && isRounded(integerIn(written), value))
    .map(({ path }) => ({
      path,
      message: 'this integer is above 2^53, and Sluice would round it; quote it, or deliver the object in a chart',
    }));
}

const isRounded = (exact: bigint | undefined, value: number): boolean =>
  exact !== undefined && String(exact) !== String(value);
