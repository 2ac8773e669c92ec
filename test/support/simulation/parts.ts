// This simulation puts several changes on the same clusters, to test the rules that hold between changes.
import { onTestFinished } from 'vitest';
import { z } from 'zod';
import { wholeFleet } from '../../../src/engine/kind/whole-fleet.ts';
import { because } from '../../../src/model/reporting/reason.ts';
import { changeColumns, changeSpec, changeStatus } from '../../../src/model/resources/change.ts';
import { resource } from '../cli/workspace.ts';
import { absentReferee } from './referee/absent.ts';
import { Simulation, sequenceOf } from './simulation.ts';
import { minutes } from './widget.ts';

/** A part goes through `steps` on each cluster. Each step is a disruption and the minutes that it lasts. */
function decide({ target, content, spec, finished }, { version, step, since }, now) {
  const wanted = target.intent === 'Withdraw' ? undefined : content?.version;
  const steps = spec.steps ?? [['Workloads', 1]];
  const act = (next) => {
    const action = { version: wanted, step: next };
    const creates = version === undefined && !spec.steps;
    return { outcome: 'act', action, creates, safePoint: true, disruption: steps[next][0], why: because('Acting', '') };
  };
  if (version !== wanted) return act(0);
  const [disruption, length] = steps[step] ?? ['None', 0];
  const common = { safePoint: true, disruption };
  if (now < since + minutes(length))
    return { ...common, outcome: 'wait', why: because('Busy', '', since + minutes(length)) };
  if (step < steps.length - 1) return act(step + 1);
  if (version === 'stuck') return { ...common, outcome: 'stalled', why: because('Stuck', '') };
  const why = because('Unhealthy', 'It is broken.');
  if (version === 'broken')
    return { ...common, ...(finished ? { outcome: 'done', unhealthy: why } : { outcome: 'failed', why }) };
  return { ...common, outcome: 'done' };
}

function partKind(simulation) {
  const keyOf = ({ id }) => id.replace('part/', '');
  const driver = {
    decide,
    resolve: async ({ version }) => ({ content: { version }, summary: version }),
    preflight: async () => [],
    compare: async () => ({ findings: [], differences: [] }),
    permissions: async () => [],
    observe: async (request) => simulation.parts.get(keyOf(request)) ?? { since: 0 },
    act: (request, action) =>
      simulation.hooks.acting(request, () => {
        const now = simulation.clock.now();
        simulation.parts.set(keyOf(request), { ...action, since: now });
        simulation.log.push({ key: keyOf(request), ...action, at: (now - simulation.start) / minutes(1) });
      }),
    forget: () => {},
  };
  const spec = changeSpec.extend({
    version: z.string(),
    steps: z.any().optional(),
    locksNodes: z.boolean().optional(),
  });
  return {
    prefix: 'part',
    type: {
      kind: 'Part',
      plural: 'addons',
      shortNames: [],
      columns: changeColumns,
      author: 'user',
      spec,
      status: changeStatus,
    },
    payload: ({ version }) => ({ version }),
    layout: (given, context) => [{ ...wholeFleet(given, context), onboards: true, locksNodes: given.locksNodes }],
    loadDriver: async () => driver,
    probe: async ({ name }) => `uid-${name}`,
  };
}

export const part = (name, version, spec = {}) =>
  resource('Part', name, { clusterSelector: {}, sequence: 'standard', version, ...spec });

/**
 * Starts the simulation. `log` has every write to a cluster with its minute, and `parts` has each cluster's state. Both
 * use the key `part/cluster`.
 */
export async function simulateParts({ clusters, stages = { all: {} }, resources = [], ...options }) {
  const simulation = new Simulation(options);
  onTestFinished(() => simulation.close());
  Object.assign(simulation, { referee: absentReferee(), log: [], parts: new Map(), start: simulation.clock.now() });
  simulation.kind = partKind(simulation);
  simulation.runtime.kinds = [simulation.kind];
  await simulation.apply(
    ...resources,
    ...clusters.map((each) => simulation.cluster(...[each].flat())),
    sequenceOf(stages),
  );
  return Object.assign(simulation, {
    /** Returns the writes since the last call. */
    takeWrites: () =>
      simulation.log
        .splice(0)
        .map(({ key, version = 'gone', step, at }) => `${at} ${key} ${version}${step ? `.${step}` : ''}`),
    async on(name, cluster) {
      const { rollouts } = await simulation.status();
      const { stages: all } = rollouts.find(({ change }) => change === `part/${name}`);
      return all.flatMap((stage) => stage.clusters).find((each) => each.name === cluster);
    },
  });
}
