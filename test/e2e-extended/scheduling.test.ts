import { expect, test } from 'vitest';
import { schedulingComparison } from '../support/nodes/scheduling-comparison.ts';

test('the model agrees with kube-scheduler and the taint-eviction controller on 25 generated cases', async () => {
  const compare = await schedulingComparison();
  const { disagreements, placed, refused, deleted, spared } = await compare(
    Array.from({ length: 25 }, (_, seed) => seed),
  );
  expect(disagreements).toEqual([]);
  expect(Math.min(placed, refused, deleted, spared)).toBeGreaterThan(5);
});
