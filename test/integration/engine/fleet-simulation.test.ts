import { expect, test } from 'vitest';
import { Failure, play } from '../../support/simulation/fleet/play.ts';
import { SeedRunner } from '../../support/simulation/fleet/seed-runner.ts';

/** Small fleets. Each remainder by four is certain to get its share of the faults. */
const seeds = [52, 21, 22, 15];

/** These play the replicas of a hub. */
const hubSeeds = [6, 7, 8, 5];

const rules = [
  'a cluster has one owner at a time',
  'a cluster without an owner does not soak',
  'the replicas end with even shares',
  'intent is stored before acting',
  'an effect is had once',
  'a pause stops writes',
  'Observe writes nothing',
  'maxConcurrency holds',
  'no more clusters are disrupted than maxConcurrency',
  'admission ends past maxFailures',
  'stages open in order',
  'no edit reaches a later stage first',
  'an edit carries no revision along',
  'approval comes first',
  'a pass waits out its hold',
  'a soak lasts its time, observed',
  'a stage passes only when its clusters really are healthy',
  'work gives way only at a safe point',
  'nothing is rolled back without cause',
  'work starts inside a window',
  'work pauses when its window closes',
  'an exclusion stops work',
  'one disruption per cluster',
  'one change at a time holds the nodes',
  'a dependency comes first',
  'pods leave a node only by eviction',
  'no proxy loses its control plane',
  'Kubernetes is never downgraded',
  'Sluice undoes only what it did',
  'retries are bounded',
  'an invalid request is refused whole',
  'every wait has a reason',
  'everything ends or names its blocker',
  'then nothing more is written',
  'a fix gets through',
  'no cordon, mark, pool, slot or lock is left',
  "the end state is a fault-free run's",
];

test('generated fleets suffer every fault, break no rule, and replay from their seeds', { timeout: 0 }, async () => {
  const runner = new SeedRunner();
  const traces = [];
  for (const seed of seeds) traces.push(await runner.play(seed));
  for (const seed of hubSeeds) traces.push(await runner.play(seed, { onHub: true }));

  // The runs are worth little unless each fault strikes, and brings the controller to each kind of decision.
  expect(Object.keys(runner.injected).filter((fault) => runner.injected[fault] === 0)).toEqual([]);
  expect(rules.filter((rule) => !runner.checks[rule])).toEqual([]);

  expect((await play(seeds[0])).trace).toEqual(traces[0]);
  expect((await play(hubSeeds[0], { onHub: true })).trace).toEqual(traces[seeds.length]);
  expect(traces[1]).not.toEqual(traces[0]);
});

test.for([
  [114, 'a newer edit that takes over a cluster in mid-rollback keeps its slot'],
  [1125, 'a change that is applied again does not queue behind its own withdrawal'],
])('seed %i: %s', async ([seed]) => {
  await expect(play(seed)).resolves.toMatchObject({ checks: expect.anything() });
});

test('a failure gives the command that replays it', () => {
  const { message } = new Failure(7, [], new Error('broken'));
  expect(message).toContain('npm run simulate -- --seed 7 --runs 1');
});
