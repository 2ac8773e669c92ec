// The simulated provider shows a request as soon as it has accepted it, and finishes some minutes later.

const takesMs = { controlPlane: 5 * 60_000, roll: 6 * 60_000, clone: 3 * 60_000, deletion: 60_000 };

function whenDone(cluster, subject, ms, finish) {
  const state = ms === takesMs.deletion ? 'Deleting' : 'Changing';
  subject.state = state;
  cluster.later(ms, () => {
    // A pool that is deleted while it is being made gets no nodes.
    if (subject.state !== state) return;
    subject.state = 'Ready';
    finish();
  });
}

/** Maps each call to the effect that the referee is told of, and to the code that carries it out. */
export const providerCalls = {
  upgradeControlPlane(cluster, { version }) {
    const { controlPlane } = cluster.state;
    const isRepeat = controlPlane.state !== 'Ready' || controlPlane.version === version;
    return [
      {
        disrupts: 'Nodes',
        lastsMs: takesMs.controlPlane,
        isRepeat,
        moves: { from: controlPlane.version, to: version },
      },
      () => whenDone(cluster, controlPlane, takesMs.controlPlane, () => Object.assign(controlPlane, { version })),
    ];
  },
  upgradePool: (cluster, { to: { version } }, pool) => [
    {
      disrupts: 'Nodes',
      lastsMs: takesMs.roll,
      isRepeat: pool.version === version,
      moves: { from: pool.version, to: version },
      kubelets: version,
    },
    () => whenDone(cluster, Object.assign(pool, { version }), takesMs.roll, () => cluster.fill(pool)),
  ],
  clonePool: (cluster, { as: { name, version, size } }, { name: replaces, logicalName }) => [
    {
      isRepeat: cluster.state.pools.some((each) => each.replaces === replaces && each.state !== 'Deleting'),
      kubelets: version,
    },
    () => {
      const green = cluster.addPool({ name, version, size, logicalName, replaces });
      whenDone(cluster, green, takesMs.clone, () => cluster.fill(green));
    },
  ],
  setAutoscaling: (_, { bounds }, pool) => [
    {},
    () =>
      Object.assign(pool, {
        autoscaling: bounds,
        savedAutoscaling: bounds ? undefined : (pool.autoscaling ?? pool.savedAutoscaling),
      }),
  ],
  deletePool: (cluster, _, pool) => [
    { isRepeat: pool.state === 'Deleting', deletes: pool },
    () =>
      whenDone(cluster, pool, takesMs.deletion, () => {
        cluster.fill({ ...pool, size: 0 });
        cluster.state.pools = cluster.state.pools.filter((each) => each !== pool);
      }),
  ],
};
