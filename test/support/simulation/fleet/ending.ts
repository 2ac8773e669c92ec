// These checks judge a run after its faults have stopped.
import { isDeepStrictEqual } from 'node:util';
import { status } from '../../../../src/operations/status/status.ts';
import { deployed } from './cluster.ts';
import { changes, hours, minutes } from './files.ts';

const boundMs = hours(16);
/** No fault lasts this long. */
const calmMs = minutes(30);
/** Every flaw shows within this time. */
const lookEveryMs = minutes(5);
const mostRepairs = 3;

function demand({ referee }, rule, holds, detail) {
  referee.require(rule, holds, detail);
  if (!holds) throw referee.violations[0];
}

async function comeToRest(world, help = () => {}) {
  const end = world.clock.now() + boundMs;
  const deeds = () => world.writes.cluster + world.writes.audit;
  let before;
  do {
    before = deeds();
    await help();
    await world.run(lookEveryMs);
  } while (world.clock.now() < end && (deeds() > before || world.process?.controller.outlook() === 'moving'));
  demand(world, 'everything ends or names its blocker', world.clock.now() < end, 'it is still moving');
}

async function writesNothing(world, ms, places) {
  const before = { ...world.writes };
  await world.run(ms);
  for (const place of places)
    demand(world, 'then nothing more is written', world.writes[place] === before[place], place);
}

const hasEnded = ({ state }) => ['Done', 'RolledBack'].includes(state);

/** Returns the changes that are not done on every cluster, and requires each to say why. */
async function unfinished(world) {
  const ids = new Set();
  for (const rollout of (await status(world.runtime)).rollouts) {
    const clusters = rollout.stages.flatMap((stage) => stage.clusters);
    for (const each of [rollout, ...clusters].filter((part) => !hasEnded(part)))
      demand(
        world,
        'every wait has a reason',
        each.reason && each.message,
        `${rollout.change} ${each.name ?? rollout.scope}`,
      );
    if (
      clusters.some(({ state, reason }) => state !== 'Done' || /Unhealthy/.test(reason)) ||
      (clusters.length > 0 && rollout.state !== 'Done')
    )
      ids.add(rollout.change);
  }
  return [...ids];
}

/** Stops the faults and requires the fleet to settle with no help. Returns the unfinished changes. */
export async function expectRest(world) {
  world.traps.clear();
  await world.run(calmMs);
  await comeToRest(world);
  // A cluster whose revision is still on trial goes on storing its gates' answers.
  await writesNothing(world, calmMs, ['cluster', 'audit']);
  return unfinished(world);
}

/** Approves every stage that asks, until the fleet settles. Returns the unfinished changes. */
export async function attend({ world, operator }) {
  await comeToRest(world, () => operator.approveAll());
  return unfinished(world);
}

/**
 * Returns whether the operator must write a new version. A change that cannot be withdrawn, or could not be once its
 * records were lost, stays in the files.
 */
function mustBeEdited(operator, id) {
  const version = operator.versions[id];
  if (!version) return operator.world.conduct.forgotten.size > 0 || !['addon/app', 'taint/edge'].includes(id);
  return operator.isFlawed(id) || (id === 'upgrade/k8s' && version !== operator.editions[id].at(-1).version);
}

/** The operator lifts every hold, and gives a good version to each change that has none, or that has halted. */
export async function expectRecovery(run) {
  const { world, operator } = run;
  await operator.releaseAll();
  for (const id of Object.keys(changes).filter((each) => mustBeEdited(operator, each))) operator.write(id);
  for (const [name, value] of Object.entries(world.fleet.inputs))
    if (value.includes('broken')) operator.writeInput(name);
  await operator.applyAll();
  let halted = await attend(run);
  for (let repairs = 0; repairs < mostRepairs && halted.length > 0; repairs++) {
    for (const id of halted) await operator.repair(id);
    halted = await attend(run);
  }
  demand(world, 'a fix gets through', halted.length === 0, halted.join());
  // Sluice has lost its records of these clusters, so it cannot tell that a migration broke their proxies.
  operator.restartBrokenProxies(world.conduct.forgotten);
  await world.run(lookEveryMs);
  expectNoOrphans(world);
  await writesNothing(world, hours(3), ['cluster', 'audit', 'store']);
  const { cluster } = world.writes;
  world.kill();
  await world.run(lookEveryMs);
  demand(world, 'a restart writes to no cluster', world.writes.cluster === cluster, 'at rest');
}

function expectNoOrphans(world) {
  for (const { name, state } of world.clusters.values()) {
    const left = [
      ...state.nodes
        .filter(
          ({ metadata, spec }) =>
            (spec.unschedulable && !metadata.labels.theirs) || metadata.annotations?.['sluice.dev/upgrade'],
        )
        .map(({ metadata }) => metadata.name),
      ...state.pools
        .filter(({ replaces }) => state.pools.some((each) => each.name === replaces))
        .map((pool) => pool.name),
      ...world.referee
        .all('Delivery')
        .filter(({ spec, status }) => spec.cluster === name && (status?.work?.nodeLock || status?.work?.slot))
        .map(({ spec }) => spec.change),
    ];
    demand(world, 'no cordon, mark, pool, slot or lock is left', left.length === 0, `${name}: ${left}`);
  }
}

/** Returns a cluster's state without names, histories and the edits of other writers. */
function outcomeOf({ state }) {
  const sorted = (items) => items.map((each) => JSON.stringify(each)).sort();
  return {
    controlPlane: state.controlPlane,
    pools: sorted(state.pools.map(({ logicalName, version, size }) => [logicalName, version, size])),
    autoscaling: sorted(state.pools.map(({ logicalName, autoscaling }) => [logicalName, autoscaling])),
    nodes: sorted(
      state.nodes.map(({ metadata: { labels, annotations = {} }, spec, status }) => [
        labels.role,
        status.nodeInfo.kubeletVersion,
        spec.taints.filter(({ key }) => key !== 'theirs').map(({ key, value, effect }) => `${key}=${value}:${effect}`),
        Object.keys(annotations),
      ]),
    ),
    pods: sorted(state.pods.map(({ app, proxy, isReady }) => [app, proxy, isReady])),
    releases: sorted(
      Object.keys(state.releases).map((name) => [
        name,
        deployed(state, name)?.chart,
        deployed(state, name)?.config,
        state.releases[name].at(-1).status,
      ]),
    ),
    namespaceLabels: state.namespaceLabels,
  };
}

export function expectSameOutcome(world, calm) {
  const [other] = [...calm.clusters.values()].map(outcomeOf);
  for (const [name, cluster] of world.clusters) {
    const own = outcomeOf(cluster);
    for (const part of Object.keys(own)) {
      const detail = `${name} has ${JSON.stringify(own[part])}, and not ${JSON.stringify(other[part])}`;
      demand(world, "the end state is a fault-free run's", isDeepStrictEqual(own[part], other[part]), detail);
    }
  }
}
