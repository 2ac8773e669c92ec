import { setFlagsFromString } from 'node:v8';

/**
 * Makes V8 collect garbage sooner, for a process that holds a whole fleet. On a machine with plenty of memory, V8 would
 * let the heap grow to four times the live data.
 */
export const limitHeapGrowth = (): void => setFlagsFromString('--heap-growing-percent=50');
