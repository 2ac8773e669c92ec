import fc from 'fast-check';
import { expect, test } from 'vitest';
import { play, scenario } from '../../support/simulation/scenario.ts';

const seed = Number(process.env.SLUICE_SEED ?? 1);
const numRuns = Number(process.env.SLUICE_RUNS ?? 20);

test(`${numRuns} generated rollouts with crashes break no rule, and recover (seed ${seed})`, {
  timeout: 0,
}, async () => {
  const checked = new Set();
  const property = fc.asyncProperty(scenario, async (each) => {
    for (const rule of Object.keys(await play(each))) checked.add(rule);
  });
  await fc.assert(property, { seed, numRuns, endOnFailure: !process.env.SLUICE_SHRINK, path: process.env.SLUICE_PATH });

  // The scenarios are worth little unless they bring the controller to each kind of decision.
  expect([...checked]).toEqual(
    expect.arrayContaining([
      'maxConcurrency holds',
      'admission ends past maxFailures',
      'rollback goes last stage first',
      'a scope follows another',
      'a pass waits out its hold',
      'a soak lasts its time, observed',
      'no edit reaches a later stage first',
      'an edit carries no revision along',
    ]),
  );
});
