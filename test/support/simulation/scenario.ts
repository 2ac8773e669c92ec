import fc from 'fast-check';
import { expect } from 'vitest';
import { InvalidInput, Refused } from '../../../src/model/reporting/errors.ts';
import { pauseAll, resumeAll } from '../../../src/operations/controls/send.ts';
import { resource } from '../cli/workspace.ts';
import { Simulation, secret, sequenceOf } from './simulation.ts';
import { minutes, SimulatedCluster } from './widget.ts';

const stageNames = ['dev', 'int', 'ope'];
const maybe = (arbitrary, freq = 2) => fc.option(arbitrary, { nil: undefined, freq });
const rarely = (value) => fc.constantFrom(undefined, undefined, undefined, undefined, undefined, value);

const stage = fc.record({
  soak: maybe(fc.constantFrom('2m', '20m')),
  maxConcurrency: maybe(fc.constantFrom(1, 2, '50%')),
  maxFailures: fc.constantFrom(undefined, undefined, 1, '50%'),
  approval: rarely(true),
  allowEmpty: maybe(fc.constant(true)),
  skipUnavailableAfter: rarely('15m'),
  gates: rarely([{ name: 'probe', http: { url: 'http://127.0.0.1' }, interval: '5m', failureLimit: 1 }]),
});
const stages = fc.record({ dev: stage, int: stage, ope: stage });

const clusterFields = fc.record({
  labels: fc.record({ stage: fc.constantFrom(...stageNames), opted: rarely('in') }),
  annotations: rarely({ 'sluice.dev/pause': 'true' }),
  maintenancePolicy: rarely('mornings'),
  mode: fc.constantFrom(...Array(11).fill(undefined), 'Observe'),
});

const travel = fc.record({
  onFailure: fc.constantFrom(undefined, 'RollBackAll', 'Halt'),
  onNewRevision: rarely('Queue'),
  promoteThrough: rarely('int'),
});

const which = fc.nat(7);
const version = fc.constantFrom('good', 'good', 'broken', 'late', 'picky');
const flaw = fc.constantFrom('good', 'good', 'good', 'broken', 'late');
const control = fc.record({
  name: fc.constantFrom(
    'pause',
    'resume',
    'resume',
    'approve',
    'approve',
    'cancel',
    'retry',
    'retry',
    'rollback',
    'skip',
    'complete',
  ),
  cluster: maybe(which),
  force: rarely(true),
  to: rarely(1),
  revision: rarely(2),
});

const weighted = (kinds) =>
  fc.oneof(
    ...Object.entries(kinds).map(([kind, [weight, fields]]) => ({
      weight,
      arbitrary: fc.record({ kind: fc.constant(kind), ...fields }),
    })),
  );

/** Generates something that happens to a fleet, its timing, and how long the simulation then runs. */
const event = fc.record({
  what: weighted({
    edit: [5, { version, narrow: rarely(true) }],
    rotate: [4, { name: fc.constantFrom('shared', 'shared', 'own'), flaw, reverts: rarely(true) }],
    resize: [3, { which: maybe(which), flaw }],
    drift: [1, { which }],
    control: [8, { control }],
    travel: [1, { travel }],
    resequence: [1, { stages }],
    register: [3, { which, fields: clusterFields }],
    deregister: [1, { which }],
    reachability: [2, { which }],
    sickness: [1, { which }],
    rebuild: [1, { which }],
    gate: [1, { which, answer: fc.constantFrom('Passed', 'Failed', 'Inconclusive') }],
    pauseAll: [1, { on: fc.boolean() }],
    remove: [1, {}],
    outage: [4, { minutes: fc.constantFrom(0, 3, 30), sickens: maybe(which) }],
  }),
  /** The event happens while a driver is observing. */
  midway: fc.boolean(),
  fault: maybe(fc.record({ after: fc.nat(25), lands: fc.boolean(), kills: fc.boolean() })),
  minutes: fc.constantFrom(0, 1, 3, 10, 45, 120),
});

export const scenario = fc.record({
  regional: fc.constantFrom(false, false, true),
  adopted: fc.boolean(),
  placed: fc.array(fc.constantFrom(...stageNames), { minLength: 2, maxLength: 7 }),
  stages,
  travel,
  /** The first version runs this long before the first event. */
  head: fc.constantFrom('2m', '10m', '1h', '3h', '3h'),
  events: fc.array(event, { minLength: 3, maxLength: 14, size: 'max' }),
});

const mornings = resource('MaintenancePolicy', 'mornings', {
  timeZone: 'UTC',
  windows: [{ start: '02:00', duration: '4h', recurrence: 'FREQ=DAILY' }],
});

const nameOf = (index) => `c${index}`;

/** A cluster keeps its region, and so its scope. It keeps its size too, unless `labels` has one. */
function clusterAt(simulation, index, { labels, ...fields }) {
  const size = simulation.files.get(index)?.labels.size;
  const all = { ...fields, labels: { region: index % 2 ? 'west' : 'east', size, ...labels } };
  simulation.files.set(index, all);
  return simulation.cluster(nameOf(index), all);
}

/** Every cluster reads the Secret `shared` and its label `size`. Only c1 reads the Secret `own`. */
const inputs = {
  label: 'size',
  secrets: [{ name: 'shared' }, { name: 'own', selector: { cel: "cluster.name == 'c1'" } }],
};

function alter(simulation, index, change) {
  const cluster = simulation.clusters.get(nameOf(index));
  cluster?.change({ ...change(cluster), changedAt: simulation.clock.now() });
}

const eventPlayers = {
  edit(simulation, { version, narrow }) {
    const name = `${version}-${++simulation.edits}`;
    if (version === 'picky') simulation.clusters.get(nameOf(simulation.edits % 2)).rejects.add(name);
    return simulation.edit({ version: name, clusterSelector: narrow ? { matchLabels: { opted: 'in' } } : {} });
  },
  rotate(simulation, { name, flaw, reverts }) {
    const value = (reverts && simulation.earlier[name]) || `${flaw}-${++simulation.edits}`;
    simulation.earlier[name] = simulation.secrets[name];
    return simulation.apply(secret(name, value));
  },
  /** Relabels the cluster `which`, or every cluster in one commit if none is given. */
  resize(simulation, { which, flaw }) {
    const size = `${flaw}-${++simulation.edits}`;
    const files = [...simulation.files].filter(([index]) => (which ?? index) === index);
    const clusters = files.map(([index, file]) =>
      clusterAt(simulation, index, { ...file, labels: { ...file.labels, size } }),
    );
    return clusters.length > 0 && simulation.apply(...clusters);
  },
  drift: (simulation, { which }) => alter(simulation, which, ({ drifted }) => ({ drifted: !drifted })),
  control: (simulation, { control: { name, cluster, ...request } }) =>
    simulation.control(name, {
      ...request,
      cluster: cluster === undefined || !['skip', 'retry'].includes(name) ? undefined : nameOf(cluster),
    }),
  travel: (simulation, { travel }) => simulation.edit(travel),
  resequence: (simulation, { stages }) => simulation.apply(sequenceOf(stages)),
  register: (simulation, { which, fields }) => simulation.apply(clusterAt(simulation, which, fields)),
  deregister: (simulation, { which }) => simulation.delete('cluster', nameOf(which)),
  reachability: (simulation, { which }) => alter(simulation, which, ({ reachable }) => ({ reachable: !reachable })),
  sickness: (simulation, { which }) => alter(simulation, which, ({ sick }) => ({ sick: !sick })),
  gate: (simulation, { which, answer }) => alter(simulation, which, () => ({ gate: answer })),
  pauseAll: (simulation, { on }) => (on ? pauseAll : resumeAll)(simulation.runtime),
  remove: (simulation) => simulation.delete('widget', 'w'),
  outage(simulation, { minutes: length, sickens }) {
    simulation.kill();
    alter(simulation, sickens, () => ({ sick: true }));
    return simulation.down(minutes(length));
  },
  rebuild(simulation, { which }) {
    simulation.kill();
    const name = nameOf(which);
    if (simulation.clusters.has(name))
      simulation.clusters.set(name, new SimulatedCluster(`uid-${name}-${++simulation.edits}`));
  },
};

async function playEvent(simulation, what) {
  try {
    await eventPlayers[what.kind](simulation, what);
  } catch (error) {
    if (!(error instanceof Refused || error instanceof InvalidInput)) throw error;
  }
}

async function expectEveryWaitExplained(simulation) {
  for (const rollout of (await simulation.status()).rollouts) {
    const clusters = rollout.stages.flatMap((each) => each.clusters);
    const unexplained = [rollout, ...clusters].filter(
      ({ state, reason, message }) => !['Done', 'RolledBack'].includes(state) && !(reason && message),
    );
    expect(unexplained).toEqual([]);
  }
}

/** Once the faults stop and a good version is applied, it must reach every cluster, and then nothing more is written. */
async function expectRecovery(simulation) {
  simulation.fault = undefined;
  simulation.hooks.observing = undefined;
  await resumeAll(simulation.runtime);
  const members = [...simulation.clusters.keys()].map((name, position) => {
    simulation.clusters
      .get(name)
      .change({ reachable: true, sick: false, drifted: false, changedAt: simulation.clock.now() });
    return clusterAt(simulation, Number(name.slice(1)), {
      labels: { stage: stageNames[position % 3], size: 'mended' },
    });
  });
  const open = { allowEmpty: true, maxConcurrency: 2, soak: '2m' };
  const mended = [secret('shared', 'mended-1'), secret('own', 'mended-2')];
  await simulation.apply(...members, ...mended, sequenceOf({ dev: open, int: open, ope: open }));
  await simulation.edit({ version: 'final', clusterSelector: {}, promoteThrough: undefined, onNewRevision: undefined });
  await simulation.run('3h');
  expect(new Set(Object.values(simulation.versions()))).toEqual(new Set(['final']));
  expect(new Set(Object.values(simulation.configs('shared')))).toEqual(new Set(['mended-1']));
  expect(simulation.controller.outlook()).toBe('done');

  await eventPlayers.rotate(simulation, { name: 'shared', flaw: 'good' });
  await eventPlayers.resize(simulation, { flaw: 'good' });
  await simulation.run('2h');
  expect(new Set(Object.values(simulation.configs('shared')))).toEqual(new Set([simulation.secrets.shared]));
  expect(new Set(Object.values(simulation.configs('size')))).toEqual(new Set([`good-${simulation.edits}`]));
  expect(simulation.controller.outlook()).toBe('done');

  const { writes } = simulation;
  simulation.kill();
  await simulation.run('1h');
  expect(simulation.writes).toBe(writes);
}

/** Plays one scenario under the referee, and returns how often each rule was checked. */
export async function play({ regional, adopted, placed, stages, travel, head, events }) {
  const simulation = new Simulation();
  Object.assign(simulation, { edits: 0, files: new Map(), earlier: {} });
  try {
    await simulation.referee.start();
    const members = placed.map((stage, index) => clusterAt(simulation, index, { labels: { stage } }));
    if (adopted) simulation.clusters.get('c0').change({ version: 'theirs', since: -Infinity });
    await simulation.apply(
      mornings,
      secret('shared', 'first-1'),
      secret('own', 'first-2'),
      ...members,
      sequenceOf(stages),
    );
    await simulation.edit({ version: 'first', regional, ...inputs, ...travel });
    await simulation.run(head);
    for (const { what, midway, fault, minutes: length } of events) {
      simulation.fault = fault && { ...fault };
      const happenOnce = async () => {
        simulation.hooks.observing = undefined;
        await playEvent(simulation, what);
      };
      if (midway && !['outage', 'rebuild'].includes(what.kind)) simulation.hooks.observing = happenOnce;
      else await happenOnce();
      await simulation.run(minutes(length));
      if (simulation.hooks.observing) await happenOnce();
      await simulation.settle();
      await expectEveryWaitExplained(simulation);
    }
    await expectRecovery(simulation);
    return simulation.referee.checks;
  } catch (error) {
    const log = await simulation.store.audit.list({ limit: 60 });
    const lines = log.map((each) => Object.values(each).join(' '));
    throw new Error(`${error.message}\n${lines.join('\n')}`, { cause: error });
  } finally {
    await simulation.close();
  }
}
