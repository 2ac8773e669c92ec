import { Conflict } from './contract.ts';

const attempts = 20;

/** Repeats a read-decide-write step until its compare-and-swap wins. */
export async function retryOnConflict<Result>(step: () => Promise<Result>): Promise<Result> {
  for (let attempt = 1; ; attempt++) {
    try {
      return await step();
    } catch (error) {
      if (!(error instanceof Conflict) || attempt === attempts) throw error;
    }
  }
}

/** Use this in the `catch` of a write that is no longer needed once another writer has won. */
export function ignoreConflict(error: unknown): undefined {
  if (!(error instanceof Conflict)) throw error;
  return undefined;
}
