// This file tells the referee how to see from a cluster's state whether it has a revision of each change.
import { breaksNetwork, deployed } from '../cluster.ts';
import { changes, finalizeAfterMs, minutes } from '../files.ts';
import { slownessMs } from '../runtime/network.ts';

/** Several calls have timed out within this time. */
const noticedAfterMs = minutes(3);

const runs = (state, release, chart) => deployed(state, release)?.chart === chart && deployed(state, release).isHealthy;
export const isAtLeast = (version, goal) => version.localeCompare(goal, 'en', { numeric: true }) >= 0;

const hasRevision = {
  Addon: (state, version, { name }) => runs(state, name, version),
  ClusterUpgrade: ({ controlPlane, pools, nodes }, version) =>
    pools.length === 2 &&
    [controlPlane.version, ...nodes.map(({ status }) => status.nodeInfo.kubeletVersion.slice(1))].every((each) =>
      isAtLeast(each, version),
    ),
  MeshMigration: (state, version, { pass }) =>
    runs(state, 'istiod-new', version) &&
    (pass === 'prepare' || state.pods.every(({ proxy }) => proxy === 'new')) &&
    (pass !== 'finalize' || !deployed(state, 'istiod-old')),
  TaintPolicy: ({ nodes }, version, { wasBroken }) =>
    nodes.every(
      (node) =>
        node.metadata.labels.role !== 'edge' ||
        (node.spec.taints.some(({ value }) => value === version) && (wasBroken || !breaksNetwork(node))),
    ),
};

/** A taint policy or a mesh migration may be left between any two of its writes. */
const midStep = {
  Addon: ({ releases }, name) => releases[name]?.at(-1).status === 'pending-upgrade',
  ClusterUpgrade: ({ controlPlane }) => controlPlane.state === 'Changing',
};

/**
 * Returns the states that a process could believe the cluster to be in, which are none once it has long been cut off.
 */
function knowableStates({ clusters, clock }, name) {
  const { state, lastSeen, superseded, networkFault } = clusters.get(name);
  const isCutOff =
    ['partition', 'expired'].includes(networkFault?.kind) && clock.now() - networkFault.since > noticedAfterMs;
  const onTheWay = superseded.filter(({ until }) => clock.now() - until <= slownessMs);
  return isCutOff ? [] : [state, lastSeen, ...onTheWay.map((each) => each.state)].filter(Boolean);
}

export const subjectsOf = (simulation) =>
  Object.entries(changes).map(([id, { kind, name }]) => {
    const isMesh = kind === 'MeshMigration';
    const release = isMesh ? 'istiod-new' : name;
    return {
      id,
      kind,
      name,
      killSwitch: `addons.sluice.dev/enable-${name}`,
      isPermanent: kind === 'ClusterUpgrade',
      scopeOf: ({ spec }) => (isMesh ? spec.fleet : 'all'),
      follows: (scope, { scheduled }) =>
        scheduled && scope === 'west' && simulation.referee.of(id).members('east').length > 0 && 'east',
      holdMs: (pass) => (pass === 'finalize' ? finalizeAfterMs : 0),
      soaks: (pass) => !isMesh || pass === 'migrate',
      isMidStep: (cluster) =>
        !simulation.writeRules.forgotten.has(cluster) && midStep[kind]?.(simulation.clusters.get(cluster).state, name),
      isHeldInPlace: (cluster) =>
        name === 'app' && simulation.fleet.hasDependency && simulation.referee.of('addon/base').isSwitchedOff(cluster),
      versionOf: (cluster) => kind === 'Addon' && deployed(simulation.clusters.get(cluster).state, name)?.chart,
      configOf: (cluster) => deployed(simulation.clusters.get(cluster).state, release)?.config,
      isHealthy: (cluster) => knowableStates(simulation, cluster).some((each) => deployed(each, release)?.isHealthy),
      isSound(cluster, { spec }, pass) {
        const wasBroken = simulation.writeRules.wasBrokenBefore(cluster, spec.revision);
        return knowableStates(simulation, cluster).some((each) =>
          hasRevision[kind](each, spec.summary, { name, pass, wasBroken }),
        );
      },
    };
  });
