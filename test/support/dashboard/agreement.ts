// Holds the data of the dashboard's pages to what `status`, `why` and `windows` report at the same moment.
import { expect } from 'vitest';
import { attention } from '../../../src/operations/overview/attention.ts';
import { matrix } from '../../../src/operations/overview/matrix.ts';
import { listRollouts, listStageClusters } from '../../../src/operations/overview/rollouts.ts';
import { storedTimetable } from '../../../src/operations/overview/timetable.ts';
import { status } from '../../../src/operations/status/status.ts';
import { why } from '../../../src/operations/status/why.ts';
import { listOpenings } from '../../../src/operations/windows/windows.ts';

const everything = { limit: 500 };
const hour = 3_600_000;

const keyOf = ({ change, scope, revision }) => `${change} ${scope} ${revision}`;
const iso = (time) => new Date(time).toISOString();
const asJson = (value) => JSON.parse(JSON.stringify(value));

function countsOf(clusters) {
  const counts = {};
  for (const { state } of clusters) counts[state] = (counts[state] ?? 0) + 1;
  return counts;
}

/** The first page and a change's page list the rollouts, stages and clusters of `status`, with the same words and times. */
async function checkRollouts({ runtime, rollouts, seen }) {
  const { items } = await listRollouts(runtime, everything);
  expect(items.map(keyOf).sort()).toEqual(rollouts.map(keyOf).sort());
  for (const { stages, ...rollout } of rollouts) {
    const shown = items.find((each) => keyOf(each) === keyOf(rollout));
    expect(shown).toMatchObject(asJson(rollout));
    seen.add(`rollout ${rollout.state}`);
    for (const [index, { clusters, ...stage }] of stages.entries()) {
      expect(shown.stages[index]).toMatchObject({ ...asJson(stage), count: clusters.length });
      expect(shown.stages[index].counts, `${keyOf(rollout)} ${stage.name}`).toEqual(countsOf(clusters));
      const { change, scope, revision } = rollout;
      const rows = await listStageClusters(runtime, {
        change,
        scope,
        revision,
        stage: stage.name,
        pass: stage.pass,
        ...everything,
      });
      expect(rows.items).toMatchObject(asJson(clusters));
      for (const { state } of clusters) seen.add(`cluster ${state}`);
    }
  }
}

/** The first page asks for exactly the approvals that `status` waits for, and has one need for each halt. */
async function checkAttention({ runtime, rollouts, seen }) {
  const { items } = await attention(runtime);
  const needs = (need) => items.filter((each) => each.need === need);
  // A stage that passed while it was empty asks for its approval once a cluster has joined it.
  const isAwaiting = ({ state, end, forecast, clusters }, rollout) =>
    end && !forecast
      ? clusters.some(({ reason }) => reason === 'AwaitingApproval')
      : state === 'AwaitingApproval' && ['Pending', 'Progressing'].includes(rollout.state);
  const awaited = rollouts.flatMap((each) =>
    each.stages.filter((stage) => isAwaiting(stage, each)).map(({ name }) => `${keyOf(each)} ${name}`),
  );
  expect(
    needs('AwaitingApproval')
      .map((each) => `${keyOf(each)} ${each.stage}`)
      .sort(),
  ).toEqual(awaited.sort());
  for (const halted of rollouts.filter(({ state }) => state === 'Halted'))
    expect(needs('Halted').filter((each) => keyOf(each) === keyOf(halted))).toHaveLength(1);
  for (const { need } of items) seen.add(`need ${need}`);
}

/** The fleet's page has a cell for each change that `why` explains, in the same state. */
async function checkMatrix({ runtime, whys }) {
  for (const { name, cells } of (await matrix(runtime, everything)).items) {
    const { changes } = whys.get(name);
    expect(Object.keys(cells).sort()).toEqual(changes.map(({ change }) => change).sort());
    for (const { change, state } of changes) expect(cells[change].state, `${change} on ${name}`).toBe(state);
  }
}

/** The timetable has the times of `status`, and the openings of `windows`, wherever its range lies. */
async function checkTimetable({ runtime, rollouts, seen }) {
  const now = runtime.clock.now();
  for (const from of [now - hour, now + 7.5 * hour]) {
    const timetable = await storedTimetable(runtime, { from: iso(from), until: iso(from + 5 * hour), ...everything });
    for (const { stages, ...rollout } of timetable.rollouts) {
      const reported = rollouts.find((each) => keyOf(each) === keyOf(rollout));
      expect(stages).toMatchObject(asJson(reported.stages.map(({ clusters: _, ...stage }) => stage)));
    }
    for (const { name: policy, openings, now: shown } of timetable.policies) {
      const { items } = await listOpenings(runtime, { policy, from: timetable.from }, 10);
      expect(openings).toEqual(items.filter(({ start }) => start < timetable.until));
      const [next] = (await listOpenings(runtime, { policy }, 1)).items;
      expect([shown.state === 'Open', shown.until]).toEqual(
        next.start === iso(now) ? [true, next.end] : [false, next.start],
      );
      seen.add(`policy ${shown.state}`);
    }
  }
}

/** A cluster's page ends each wait for a window at an opening of `windows`, and names an exclusion that holds now. */
async function checkWaits({ runtime, whys, seen }) {
  const [policy] = (await storedTimetable(runtime, everything)).policies;
  if (!policy) return;
  const starts = (await listOpenings(runtime, { policy: policy.name }, 500)).items.map(({ start }) => start);
  const waits = [...whys.values()].flatMap(({ changes }) => changes.flatMap((each) => each.waits));
  for (const { reason, until } of waits.filter((each) => ['OutsideWindow', 'InExclusion'].includes(each.reason))) {
    expect(starts).toContain(until);
    if (until === policy.now.until)
      expect(reason).toBe(policy.now.state === 'Excluded' ? 'InExclusion' : 'OutsideWindow');
    seen.add(`wait ${reason}`);
  }
}

/** Adds to `seen` the states that were compared, so that a test can tell whether it has covered enough of them. */
export async function expectPagesToAgree(runtime, seen) {
  const { rollouts } = await status(runtime);
  const whys = new Map();
  for (const { name } of (await matrix(runtime, everything)).items) whys.set(name, await why(runtime, name));
  for (const check of [checkRollouts, checkAttention, checkMatrix, checkTimetable, checkWaits])
    await check({ runtime, rollouts, whys, seen });
}
