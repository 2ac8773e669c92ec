// Times a kill switch and a rollback among 200 simulated clusters, alone and while five other addons roll out.

import { setTimeout as sleep } from 'node:timers/promises';
import { addonKind } from '../src/changes/addon/kind.ts';
import { because } from '../src/model/reporting/reason.ts';
import { clusterType } from '../src/model/resources/cluster.ts';
import { sendControl } from '../src/operations/controls/send.ts';
import { SqliteStore } from '../src/store/sqlite/store.ts';
import { systemClock } from '../src/system/time/clock.ts';
import { LoneController } from '../test/support/simulation/lone-controller.ts';
import { applyResources } from './support/apply.js';
import { inTemporaryFolder, reportAtMost, seconds, timed, times } from './support/measure.js';
import { addonOf, clustersOf } from './support/resources.js';

const clusterCount = 200;
/** One run of helm takes about this long. */
const actionMs = 500;

/** Runs the real store, controller and engine on the real clock. An action only waits, and then sets a version. */
class TimedFleet {
  /** Holds the installed version by the id of the delivery request. */
  versions = new Map();

  constructor(folder) {
    this.driver = {
      resolve: async ({ helmCharts: [{ values }] }) => ({ content: values, summary: values.version }),
      preflight: async () => [],
      observe: async ({ id }) => this.versions.get(id),
      decide: ({ content }, version) =>
        version === content?.version
          ? { outcome: 'done', safePoint: true }
          : { outcome: 'act', safePoint: true, why: because('Starting', 'Running helm.') },
      act: async ({ id, content }) => void this.versions.set(id, await sleep(actionMs, content?.version)),
      forget() {},
    };
    const kinds = [
      {
        ...addonKind,
        inputs: undefined,
        artifactsOf: undefined,
        kubernetesTermsOf: undefined,
        loadDriver: async () => this.driver,
      },
    ];
    const [clock, { signal }] = [systemClock, new AbortController()];
    const store = SqliteStore.open(folder, clock);
    this.runtime = { actor: 'bench', store, clock, kinds, kubeconfigPaths: [], scratch: folder, env: {}, signal };
    this.controller = new LoneController({
      ...this.runtime,
      driverFor: async () => this.driver,
      probe: async ({ name }) => `uid-${name}`,
      parallel: 16,
      onError(subject, cause) {
        throw new Error(subject, { cause });
      },
    });
  }

  apply(items) {
    return applyResources(this.runtime, items);
  }

  count(prefix, version) {
    return [...this.versions].filter(([id, each]) => id.startsWith(prefix) && each === version).length;
  }

  async killSwitch(name) {
    const { store } = this.runtime;
    const cluster = await store.get(clusterType, name);
    const annotations = { 'addons.sluice.dev/enable-switched': 'false' };
    await store.update({ ...cluster, metadata: { ...cluster.metadata, annotations } });
    await until(() => this.versions.get(`addon/switched/${name}`) === undefined);
  }

  async rollBack(addon) {
    await sendControl(this.runtime, 'rollback', { change: `addon/${addon}` });
    await until(() => this.count(`addon/${addon}/`, '1') === clusterCount);
  }
}

async function until(holds) {
  while (!holds()) await sleep(10);
}

const addonAt = (name, version, spec) => addonOf(name, { values: { version }, ...spec });

/** Times `work` alone, and again just after five new addons have begun to be installed on every cluster. */
async function compare(fleet, title, prefix, work) {
  const alone = await timed(() => work(0));
  await fleet.apply(times(5, (index) => addonAt(`${prefix}-${index}`, '1')));
  await until(() => fleet.count(`addon/${prefix}-`, '1') > 0);
  const beside = await timed(() => work(1));
  reportAtMost(2, beside / alone, `${title}: ${seconds(alone)} alone, ${seconds(beside)} beside five rollouts`);
  // Observe mode ends the five rollouts, so that the next measurement starts alone.
  await fleet.apply(times(5, (index) => addonAt(`${prefix}-${index}`, '1', { mode: 'Observe' })));
  await fleet.controller.settled();
}

await inTemporaryFolder(async (folder) => {
  const fleet = new TimedFleet(folder);
  await fleet.apply([
    ...clustersOf(clusterCount),
    ...['switched', 'first', 'second'].map((name) => addonAt(name, '1')),
  ]);
  await fleet.controller.start();
  await fleet.controller.settled();
  await fleet.apply(['first', 'second'].map((name) => addonAt(name, '2')));
  await fleet.controller.settled();

  await compare(fleet, 'a kill switch', 'early', (round) => fleet.killSwitch(`cluster-${round}`));
  await compare(fleet, 'a rollback of 200 clusters', 'late', (round) => fleet.rollBack(['first', 'second'][round]));
  await fleet.controller.stop();
  await fleet.runtime.store.close();
});
