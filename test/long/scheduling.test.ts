import { expect, test } from 'vitest';
import { schedulingComparison } from '../support/nodes/scheduling-comparison.ts';

const first = Number(process.env.SLUICE_SEED ?? 0);
const cases = Number(process.env.SLUICE_RUNS ?? 500);
const sideBySide = 50;

test(`the model agrees with kube-scheduler and the taint-eviction controller on ${cases} generated cases`, async () => {
  const compare = await schedulingComparison();
  const trials = [];
  for (let done = 0; done < cases; done += sideBySide) {
    const length = Math.min(sideBySide, cases - done);
    trials.push(await compare(Array.from({ length }, (_, index) => first + done + index)));
  }
  const total = (field) => trials.reduce((sum, trial) => sum + trial[field], 0);
  const reasons = [...new Set(trials.flatMap((trial) => [...trial.reasons]))].sort();
  const totals = Object.fromEntries(
    ['cases', 'placed', 'refused', 'deleted', 'delayed', 'spared'].map((each) => [each, total(each)]),
  );
  console.log(totals, reasons);

  expect(trials.flatMap(({ disagreements }) => disagreements)).toEqual([]);
  // Agreement means little unless the cases reach every answer.
  expect(Math.min(totals.placed, totals.refused, totals.deleted, totals.spared)).toBeGreaterThan(cases / 5);
  expect(reasons.length).toBeGreaterThanOrEqual(cases >= 150 ? 17 : 10);
});
