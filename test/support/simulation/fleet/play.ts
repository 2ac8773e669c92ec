import { attend, expectRecovery, expectRest, expectSameOutcome } from './ending.ts';
import { minutes } from './files.ts';
import { Operator } from './operator.ts';
import { scenarioOf } from './scenario.ts';
import { World } from './world.ts';

export const replayCommand = (seed) => `npm run simulate -- --seed ${seed} --runs 1 --trace`;

/** `cause` is a Violation, or whatever else was thrown. */
export class Failure extends Error {
  #trace;

  constructor(seed, trace, cause) {
    super(`seed ${seed}: ${cause.message}\nTo replay it: ${replayCommand(seed)}`, { cause });
    this.#trace = trace;
  }

  /** The trace is private because a test runner would print all of a public field. */
  get trace() {
    return this.#trace;
  }
}

export async function begin(fleet) {
  const world = new World(fleet);
  await world.referee.start();
  return { world, operator: new Operator(world) };
}

/**
 * Returns a fleet of one cluster that waits for nothing. All clusters begin and must end alike, so that one shows where
 * a fault-free run ends.
 */
const inBrief = (fleet) => ({ ...fleet, clusters: [{ ...fleet.clusters[0], hasWindows: false }], stages: { all: {} } });

async function happen(run, { what: { name, inject }, pauseMs, ...event }, injected) {
  await run.world.run(pauseMs);
  run.world.note(`EVENT ${name} ${JSON.stringify(event)}`);
  let hasStruck = false;
  const struck = () => {
    if (hasStruck) return;
    hasStruck = true;
    run.world.note(`STRUCK ${name}`);
    injected[name] = (injected[name] ?? 0) + 1;
  };
  await inject(run, { ...event, struck });
}

/**
 * Plays the events, and returns how often each fault struck. A fault in `certain` that found nothing to disturb is
 * tried again on new work.
 */
async function suffer(run, { fleet, flaws, events, certain }) {
  const { world, operator } = run;
  const injected = {};
  for (const [id, flaw] of Object.entries(flaws)) operator.write(id, flaw);
  await operator.applyAll();
  for (const event of events) await happen(run, event, injected);
  for (const count of [0, 1, 2]) {
    const cluster = fleet.clusters[count % fleet.clusters.length].name;
    for (const what of certain.filter(({ name }) => !injected[name])) {
      await operator.releaseAll();
      const change = what.name.includes('provider') ? 'upgrade/k8s' : 'addon/base';
      await operator.edit(change);
      await operator.approveAll();
      await happen(run, { what, cluster, count, change, ms: minutes(2), pauseMs: 1000 }, injected);
      await world.run(minutes(2));
    }
  }
  return injected;
}

/** Plays the scenario of one seed under the referee, and then its last files without any fault. */
export async function play(seed) {
  const scenario = scenarioOf(seed);
  const [run, calm] = [await begin(scenario.fleet), await begin(inBrief(scenario.fleet))];
  const { world } = run;
  try {
    world.note(JSON.stringify(scenario.fleet));
    const injected = await suffer(run, scenario);
    world.note('FAULTS STOP');
    const halted = await expectRest(world);
    world.note('RECOVERY');
    await expectRecovery(run);
    calm.operator.versions = run.operator.versions;
    calm.world.fleet.inputs = world.fleet.inputs;
    await calm.operator.applyAll();
    await attend(calm);
    expectSameOutcome(world, calm.world);
    return { injected, checks: world.referee.checks, writes: world.writes, halted, trace: world.trace };
  } catch (error) {
    throw new Failure(seed, calm.world.referee.violations.length > 0 ? calm.world.trace : world.trace, error);
  } finally {
    await Promise.all([world.close(), calm.world.close()]);
  }
}
