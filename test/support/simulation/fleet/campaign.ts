import { forms } from './faults/index.ts';
import { play } from './play.ts';

export { Failure, play } from './play.ts';

function addTo(totals, counts) {
  for (const [name, count] of Object.entries(counts)) totals[name] = (totals[name] ?? 0) + count;
}

/** Adds up what the runs of many seeds have done. */
export class Campaign {
  runs = 0;
  /** The changes that were not done everywhere when the faults stopped, and said why. */
  explained = 0;
  writes = {};
  /** How often each form of each fault has struck. */
  injected = Object.fromEntries(forms.map(({ name }) => [name, 0]));
  /** How often each rule was put to the test. */
  checks = {};

  /** Gives the run's trace, or throws a Failure. */
  async play(seed) {
    const { injected, checks, writes, halted, trace } = await play(seed);
    this.runs++;
    this.explained += halted.length;
    addTo(this.writes, writes);
    addTo(this.injected, injected);
    addTo(this.checks, checks);
    return trace;
  }
}
