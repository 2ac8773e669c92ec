// These checks judge a run after its faults have stopped.
import { isDeepStrictEqual } from 'node:util';
import { status } from '../../../../../src/operations/status/status.ts';
import { deployed } from '../cluster.ts';
import { changes, hours, minutes, noticeMs } from '../files.ts';
import { expectEvenShares } from './ownership.ts';

const boundMs = hours(16);
/** No fault lasts this long. */
const longestFaultMs = minutes(30);
/** Every flaw shows within this time. */
const checkIntervalMs = minutes(5);
const mostRepairs = 3;

function requireRule({ referee }, rule, holds, detail) {
  referee.require(rule, holds, detail);
  if (!holds) throw referee.violations[0];
}

/** A notice that was given while the clock was ahead ends late, and its clusters are announced only then. */
const isMoving = ({ process, referee, wall }) =>
  !process ||
  process.controller.outlook() === 'moving' ||
  referee.all('Rollout').some(({ status }) => Date.parse(status?.noticeGiven) + noticeMs > wall.now());

async function runUntilSettled(simulation, help = () => {}) {
  const end = simulation.clock.now() + boundMs;
  const countWrites = () => simulation.writes.cluster + simulation.writes.audit;
  let before;
  do {
    before = countWrites();
    await help();
    await simulation.run(checkIntervalMs);
  } while (simulation.clock.now() < end && (countWrites() > before || isMoving(simulation)));
  requireRule(simulation, 'everything ends or names its blocker', simulation.clock.now() < end, 'it is still moving');
}

async function expectNoWrites(simulation, ms, places) {
  const before = { ...simulation.writes };
  await simulation.run(ms);
  for (const place of places)
    requireRule(simulation, 'then nothing more is written', simulation.writes[place] === before[place], place);
}

const hasEnded = ({ state }) => ['Done', 'RolledBack'].includes(state);

/** Returns the changes that are not done on every cluster, and requires each to say why. */
async function unfinishedChanges(simulation) {
  const ids = new Set();
  for (const rollout of (await status(simulation.runtime)).rollouts) {
    const clusters = rollout.stages.flatMap((stage) => stage.clusters);
    for (const each of [rollout, ...clusters].filter((part) => !hasEnded(part)))
      requireRule(
        simulation,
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
export async function expectSettled(simulation) {
  simulation.pendingFaults.clear();
  await simulation.run(longestFaultMs + 2 * simulation.failoverMs);
  await runUntilSettled(simulation);
  // A cluster whose revision is still on trial goes on storing its gates' answers.
  await expectNoWrites(simulation, longestFaultMs, ['cluster', 'audit']);
  return unfinishedChanges(simulation);
}

/** Approves every stage that asks, until the fleet settles. Returns the unfinished changes. */
export async function approveUntilSettled({ simulation, operator }) {
  await runUntilSettled(simulation, () => operator.approveAll());
  return unfinishedChanges(simulation);
}

/**
 * Returns whether the operator must write a new version. A change that cannot be withdrawn, or could not be once its
 * records were lost, stays in the files.
 */
function mustBeEdited(operator, id) {
  const version = operator.versions[id];
  if (!version) return operator.simulation.writeRules.forgotten.size > 0 || !['addon/app', 'taint/edge'].includes(id);
  return operator.isFlawed(id) || (id === 'upgrade/k8s' && version !== operator.versionHistory[id].at(-1).version);
}

/** The operator lifts every hold, and gives a good version to each change that has none, or that has halted. */
export async function expectRecovery(run) {
  const { simulation, operator } = run;
  await operator.releaseAll();
  for (const id of Object.keys(changes).filter((each) => mustBeEdited(operator, each))) operator.write(id);
  for (const [name, value] of Object.entries(simulation.fleet.inputs))
    if (value.includes('broken')) operator.writeInput(name);
  await operator.applyAll();
  let halted = await approveUntilSettled(run);
  for (let repairs = 0; repairs < mostRepairs && halted.length > 0; repairs++) {
    for (const id of halted) await operator.repair(id);
    halted = await approveUntilSettled(run);
  }
  requireRule(simulation, 'a fix gets through', halted.length === 0, halted.join());
  // Sluice has lost its records of these clusters, so it cannot tell that a migration broke their proxies.
  operator.restartBrokenProxies(simulation.writeRules.forgotten);
  await simulation.run(checkIntervalMs);
  expectNoOrphans(simulation);
  await expectNoWrites(simulation, hours(3), ['cluster', 'audit', 'store']);
  const { cluster } = simulation.writes;
  if (simulation.hub) expectEvenShares(simulation);
  simulation.kill();
  await simulation.run(checkIntervalMs + simulation.failoverMs);
  requireRule(simulation, 'a restart writes to no cluster', simulation.writes.cluster === cluster, 'at rest');
}

function expectNoOrphans(simulation) {
  for (const { name, state } of simulation.clusters.values()) {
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
      ...simulation.referee
        .all('Delivery')
        .filter(({ spec, status }) => spec.cluster === name && (status?.work?.nodeLock || status?.work?.slot))
        .map(({ spec }) => spec.change),
    ];
    requireRule(simulation, 'no cordon, mark, pool, slot or lock is left', left.length === 0, `${name}: ${left}`);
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

export function expectSameOutcome(simulation, faultFree) {
  const [other] = [...faultFree.clusters.values()].map(outcomeOf);
  for (const [name, cluster] of simulation.clusters) {
    const own = outcomeOf(cluster);
    for (const part of Object.keys(own)) {
      const detail = `${name} has ${JSON.stringify(own[part])}, and not ${JSON.stringify(other[part])}`;
      requireRule(simulation, "the end state is a fault-free run's", isDeepStrictEqual(own[part], other[part]), detail);
    }
  }
}
