import { forms, hubForms } from './faults/index.ts';
import { play } from './play.ts';

export { Failure, play } from './play.ts';

function addTo(totals, counts) {
  for (const [name, count] of Object.entries(counts)) totals[name] = (totals[name] ?? 0) + count;
}

/** Plays seeds and adds up what their runs have done. */
export class SeedRunner {
  runs = 0;
  /** Counts the changes that were not done everywhere when the faults stopped, and that said why. */
  explained = 0;
  writes = {};
  /** Counts how often each form of each fault has struck. */
  injected = Object.fromEntries([...forms, ...hubForms].map(({ name }) => [name, 0]));
  /** Counts how often each rule was checked. */
  checks = {};

  /** Returns the run's trace, or throws a Failure. */
  async play(seed, options) {
    const { injected, checks, writes, halted, trace } = await play(seed, options);
    this.runs++;
    this.explained += halted.length;
    addTo(this.writes, writes);
    addTo(this.injected, injected);
    addTo(this.checks, checks);
    return trace;
  }
}
