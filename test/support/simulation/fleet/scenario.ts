// This file generates a fleet and its events from a seed.
import fc from 'fast-check';
import { controls } from './controls.ts';
import { forms, hubForms } from './faults/index.ts';
import { changes, minutes } from './files.ts';

const oneOf = fc.constantFrom;
const none = undefined;
const rarely = (value) => oneOf(none, none, none, none, value);
const forEachChange = (arbitrary) => fc.record(Object.fromEntries(Object.keys(changes).map((id) => [id, arbitrary])));

const stage = fc.record({
  soak: oneOf(none, '3m', '6m', '20m'),
  maxConcurrency: oneOf(none, 1, 1, '50%'),
  maxFailures: rarely(1),
  approval: rarely(true),
  skipUnavailableAfter: rarely('10m'),
  gates: rarely([{ name: 'probe', http: { url: 'http://127.0.0.1' }, interval: '2m' }]),
});

const cluster = fc.record({
  stage: oneOf('dev', 'dev', 'int', 'ope', 'ope'),
  region: oneOf('east', 'east', 'west'),
  hasWindows: oneOf(false, false, true),
});

const fleet = fc.record({
  clusters: fc
    .array(cluster, { minLength: 2, maxLength: 4 })
    .map((all) => all.map((each, index) => ({ name: `c${index}`, ...each }))),
  stages: fc.record({ dev: stage, int: stage, ope: stage }),
  travel: forEachChange(
    fc.record({ onFailure: oneOf(none, none, 'RollBackAll', 'Halt'), onNewRevision: rarely('Queue') }),
  ),
  /** The run starts this long after the first window opened. That window closes at minute 80. */
  startMinute: oneOf(0, 0, 40, 65, 76, 110),
  exclusionMinute: fc.integer({ min: 1, max: 90 }),
  onClose: oneOf('Finish', 'Pause'),
  hasDependency: fc.boolean(),
  blueGreenPools: oneOf([], ['main'], ['edge'], ['main', 'edge']),
  soakFrom: oneOf('ControlPlane', 'Nodes'),
  taintEffect: oneOf('NoExecute', 'NoExecute', 'NoSchedule'),
  isMeshScheduled: oneOf(false, false, true),
  parallel: oneOf(1, 4, 16),
});

const ordinary = Object.entries(controls).map(([name, inject]) => ({ name, inject }));
const named = (pattern) => oneOf(...[...forms, ...ordinary].filter(({ name }) => pattern.test(name)));

const anything = fc.oneof(
  { weight: 3, arbitrary: oneOf(...forms) },
  { weight: 3, arbitrary: named(/^crash|reply lost/) },
  { weight: 2, arbitrary: named(/^spec edited/) },
  { weight: 2, arbitrary: named(/^input edited/) },
  { weight: 4, arbitrary: oneOf(...ordinary) },
  { weight: 4, arbitrary: named(/^(approve|resume)$/) },
);

/** Any such round of consecutive seeds covers every form of every fault. */
const round = 4;

const event = (what) =>
  fc.record({
    what,
    cluster: fc.nat(59),
    change: oneOf(...Object.keys(changes)),
    count: fc.nat(23),
    ms: oneOf(20_000, minutes(2), minutes(8), minutes(25)),
    /** Events are this far apart. */
    pauseMs: oneOf(0, 10_000, minutes(1), minutes(3), minutes(6), minutes(15)),
  });

const eventsWith = (certain) =>
  fc
    .tuple(
      fc.tuple(...certain.map((form) => event(fc.constant(form)))),
      fc.array(event(anything), { minLength: 4, maxLength: 20, size: 'max' }),
    )
    .map((both) => both.flat())
    .chain((all) => fc.shuffledSubarray(all, { minLength: all.length }));

const scenario = (certain) =>
  fc.record({
    fleet,
    /** The first version of each change has this flaw. */
    flaws: forEachChange(oneOf(...Array(15).fill(none), 'broken', 'late', 'picky')),
    events: eventsWith(certain),
  });

/** Leases are long here, so that a cluster can be without an owner for longer than a soak allows. */
const hub = (certain) =>
  fc.record({
    settings: fc.record({ replicas: oneOf(2, 3, 3), leaseMs: oneOf(minutes(4), minutes(10)) }),
    events: fc.tuple(...[...certain.map(fc.constant), ...Array(3).fill(oneOf(...hubForms))].map(event)),
    places: fc.array(fc.nat(), { minLength: 20, maxLength: 20 }),
  });

const sample = (arbitrary, seed) => fc.sample(arbitrary, { seed, numRuns: 1, unbiased: true })[0];

/** With `onHub`, the seed's fleet and events stay the same, and the faults of replicas come in between. */
export function scenarioOf(seed, { onHub = false } = {}) {
  const ofSeed = (all) => all.filter((_, index) => index % round === seed % round);
  const made = sample(scenario(ofSeed(forms)), seed);
  const { settings, events: more = [], places } = onHub ? sample(hub(ofSeed(hubForms)), seed) : {};
  const { clusters } = made.fleet;
  for (const [index, each] of more.entries()) made.events.splice(places[index] % made.events.length, 0, each);
  return {
    ...made,
    fleet: { ...made.fleet, hub: settings },
    certain: [...ofSeed(forms), ...(onHub ? ofSeed(hubForms) : [])],
    events: made.events.map((each) => ({ ...each, cluster: clusters[each.cluster % clusters.length].name })),
  };
}
