import { approveUntilSettled, expectRecovery, expectSameOutcome, expectSettled } from './checks/end-state.ts';
import { minutes } from './files.ts';
import { FleetSimulation } from './fleet-simulation.ts';
import { Operator } from './operator.ts';
import { scenarioOf } from './scenario.ts';

const replayCommand = (seed, onHub) => `npm run simulate -- --seed ${seed} --runs 1${onHub ? ' --hub' : ''} --trace`;

/** `cause` is a Violation, or whatever else was thrown. */
export class Failure extends Error {
  #trace;

  constructor(seed, trace, cause, onHub = false) {
    super(`seed ${seed}: ${cause.message}\nTo replay it: ${replayCommand(seed, onHub)}`, { cause });
    this.#trace = trace;
  }

  /** The trace is private because a test runner would print all of a public field. */
  get trace() {
    return this.#trace;
  }
}

export async function begin(fleet) {
  const simulation = new FleetSimulation(fleet);
  await simulation.referee.start();
  return { simulation, operator: new Operator(simulation) };
}

/**
 * Returns a fleet of one cluster that waits for nothing. All clusters begin and must end alike, so that one shows where
 * a fault-free run ends.
 */
const singleClusterFleet = (fleet) => ({
  ...fleet,
  clusters: [{ ...fleet.clusters[0], hasWindows: false }],
  stages: { all: {} },
  hub: undefined,
});

export async function playEvent(run, { what: { name, inject }, pauseMs, ...event }, injected) {
  await run.simulation.run(pauseMs);
  run.simulation.note(`EVENT ${name} ${JSON.stringify(event)}`);
  let hasStruck = false;
  const struck = () => {
    if (hasStruck) return;
    hasStruck = true;
    run.simulation.note(`STRUCK ${name}`);
    injected[name] = (injected[name] ?? 0) + 1;
  };
  await inject(run, { ...event, struck });
}

/**
 * Plays the events, and returns how often each fault struck. A fault in `certain` that found nothing to disturb is
 * tried again on new work.
 */
async function injectFaults(run, { fleet, flaws, events, certain }) {
  const { simulation, operator } = run;
  const injected = {};
  for (const [id, flaw] of Object.entries(flaws)) operator.write(id, flaw);
  await operator.applyAll();
  for (const event of events) await playEvent(run, event, injected);
  for (const count of [0, 1, 2]) {
    const cluster = fleet.clusters[count % fleet.clusters.length].name;
    for (const what of certain.filter(({ name }) => !injected[name])) {
      await operator.releaseAll();
      const change = what.name.includes('provider') ? 'upgrade/k8s' : 'addon/base';
      await operator.edit(change);
      await operator.approveAll();
      await playEvent(run, { what, cluster, count, change, ms: minutes(2), pauseMs: 1000 }, injected);
      await simulation.run(minutes(2));
    }
  }
  return injected;
}

/** Plays the scenario of one seed under the referee, and then its last files without any fault. */
export async function play(seed, { onHub = false } = {}) {
  const scenario = scenarioOf(seed, { onHub });
  const [run, faultFree] = [await begin(scenario.fleet), await begin(singleClusterFleet(scenario.fleet))];
  const { simulation } = run;
  try {
    simulation.note(JSON.stringify(scenario.fleet));
    const injected = await injectFaults(run, scenario);
    simulation.note('FAULTS STOP');
    const halted = await expectSettled(simulation);
    simulation.note('RECOVERY');
    await expectRecovery(run);
    faultFree.operator.versions = run.operator.versions;
    faultFree.simulation.fleet.inputs = simulation.fleet.inputs;
    await faultFree.operator.applyAll();
    await approveUntilSettled(faultFree);
    expectSameOutcome(simulation, faultFree.simulation);
    return { injected, checks: simulation.referee.checks, writes: simulation.writes, halted, trace: simulation.trace };
  } catch (error) {
    throw new Failure(
      seed,
      faultFree.simulation.referee.violations.length > 0 ? faultFree.simulation.trace : simulation.trace,
      error,
      onHub,
    );
  } finally {
    await Promise.all([simulation.close(), faultFree.simulation.close()]);
  }
}
