import { setFlagsFromString } from 'node:v8';

/** For a process that holds a whole fleet. Where memory is plenty, V8 would let its heap grow to four times what is live. */
export const keepHeapTight = (): void => setFlagsFromString('--heap-growing-percent=50');
