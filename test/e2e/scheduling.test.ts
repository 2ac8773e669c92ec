import { expect, test } from 'vitest';
import { differential } from '../support/addon/differential.ts';

test('the model agrees with kube-scheduler and the taint-eviction controller on 25 generated cases', async () => {
  const compare = await differential();
  const { disagreements, placed, refused, deleted, spared } = await compare(
    Array.from({ length: 25 }, (_, seed) => seed),
  );
  expect(disagreements).toEqual([]);
  expect(Math.min(placed, refused, deleted, spared)).toBeGreaterThan(5);
});
