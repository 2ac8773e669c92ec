import { expect, test } from 'vitest';
import { expectPagesToAgree } from '../../support/dashboard/agreement.ts';
import { begin, playEvent } from '../../support/simulation/fleet/play.ts';
import { scenarioOf } from '../../support/simulation/fleet/scenario.ts';

const { SLUICE_SEED, SLUICE_RUNS = 1 } = process.env;
const seeds = SLUICE_SEED
  ? Array.from({ length: Number(SLUICE_RUNS) }, (_, index) => Number(SLUICE_SEED) + index)
  : [4, 6, 8, 24];

const states = [
  ...['Progressing', 'Paused', 'Halted', 'RolledBack', 'Done'].map((state) => `rollout ${state}`),
  ...['Waiting', 'Working', 'Stalled', 'Failed', 'RolledBack', 'Paused', 'Unreachable'].map(
    (state) => `cluster ${state}`,
  ),
  ...['need AwaitingApproval', 'need Halted', 'policy Open', 'policy Closed', 'policy Excluded'],
  ...['wait InExclusion', 'wait OutsideWindow'],
];

async function playAndCompare(seed, seen) {
  const { fleet, flaws, events } = scenarioOf(seed);
  const run = await begin(fleet);
  try {
    for (const [id, flaw] of Object.entries(flaws)) run.operator.write(id, flaw);
    await run.operator.applyAll();
    for (const [index, event] of events.entries()) {
      await playEvent(run, event, {});
      // Every other comparison comes before the controller has reacted to the event.
      if (index % 2 === 0) await run.simulation.run(0);
      await expectPagesToAgree(run.simulation.runtime, seen).catch((error) => {
        error.message = `SLUICE_SEED=${seed}, after event ${index} (${event.what.name}): ${error.message}`;
        throw error;
      });
    }
  } finally {
    await run.simulation.close();
  }
}

test('in generated fleets under faults, the pages agree with status, why and windows', { timeout: 0 }, async () => {
  const seen = new Set();
  for (const seed of seeds) await playAndCompare(seed, seen);

  // The comparison is worth little unless the fleets have been in these states.
  const wanted = SLUICE_SEED ? ['cluster Waiting'] : states;
  expect(wanted.filter((state) => !seen.has(state))).toEqual([]);
});
