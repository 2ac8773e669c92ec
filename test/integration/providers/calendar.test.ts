import { expect, onTestFinished, test } from 'vitest';
import { CachedClient } from '../../../src/controller/runtime/cached-client.ts';
import { EventRecorder } from '../../../src/controller/runtime/event-recorder.ts';
import { Cache } from '../../../src/engine/cache/cache.ts';
import { clusterType } from '../../../src/model/resources/cluster.ts';
import { maintenancePolicyType } from '../../../src/model/resources/maintenance-policy.ts';
import { SqliteStore } from '../../../src/store/sqlite/store.ts';
import { resource, workspace } from '../../support/cli/workspace.ts';
import { startCloud } from '../../support/clouds/index.ts';
import { projectionReconciler } from '../../support/simulation/lone-controller.ts';

const policy = {
  timeZone: 'Europe/Paris',
  windows: [{ start: '22:00', duration: '6h' }],
  exclusions: [{ name: 'sale', from: '2027-06-01', until: '2027-06-03' }],
  projectTo: ['provider'],
};

/** Each `reconcile` is by a new worker, as after a restart. */
async function projecting(name, spec = {}) {
  const cloud = await startCloud(name);
  const clock = { now: () => time };
  let time = Date.parse('2027-03-20T12:00:00Z');
  const store = SqliteStore.ephemeral(clock);
  onTestFinished(() => store.close());
  await store.create(maintenancePolicyType, resource('MaintenancePolicy', 'nights', policy));
  const cluster = { connection: { provider: true }, provider: cloud.spec, maintenancePolicy: 'nights', ...spec };
  await store.create(clusterType, resource('Cluster', 'shop', cluster));
  const { signal } = new AbortController();
  return {
    cloud,
    events: async () => (await store.audit.list({ limit: 10 })).map(({ reason }) => reason),
    findings: async () => (await store.get(clusterType, 'shop')).status?.projected?.findings?.map(({ code }) => code),
    async reconcile(date) {
      time = date ? Date.parse(date) : time;
      const cache = new Cache([], { trustStored: true });
      for (const type of [maintenancePolicyType, clusterType])
        for (const stored of await store.list(type)) cache.put(stored);
      const work = {
        cachedClient: new CachedClient(store, cache, signal),
        recorder: new EventRecorder(store.audit, clock, 'sluice'),
        clock,
        signal,
      };
      await projectionReconciler({ ...work, env: cloud.env }).reconcile('shop');
      await cloud.idle();
      return cloud.writes.length;
    },
  };
}

test("GKE: the window is written once, repaired, and moved with the clocks, beside other people's exclusions", async () => {
  const { cloud, reconcile, findings, events } = await projecting('gke');
  const hold = {
    startTime: '2027-01-01T00:00:00.000Z',
    endTime: '2028-01-01T00:00:00.000Z',
    maintenanceExclusionOptions: { scope: 2 },
  };
  cloud.cluster.maintenancePolicy.window = {
    dailyMaintenanceWindow: { startTime: '03:00' },
    maintenanceExclusions: { hold },
  };
  const window = () => cloud.cluster.maintenancePolicy.window;
  expect([await reconcile(), await reconcile('2027-03-24T12:00:00Z'), await findings()]).toEqual([1, 1, undefined]);
  expect(await events()).toEqual(["The provider's maintenance window now follows maintenance policy nights."]);
  expect(window().dailyMaintenanceWindow).toBeUndefined();
  expect(window()).toMatchObject({
    recurringWindow: {
      recurrence: 'FREQ=DAILY',
      window: { startTime: '2027-03-20T21:00:00.000Z', endTime: '2027-03-21T03:00:00.000Z' },
    },
    maintenanceExclusions: {
      hold,
      'sluice-sale': {
        startTime: '2027-05-31T22:00:00.000Z',
        endTime: '2027-06-03T22:00:00.000Z',
        maintenanceExclusionOptions: { scope: 0 },
      },
    },
  });
  delete window().maintenanceExclusions['sluice-sale'];
  expect([await reconcile(), Object.keys(window().maintenanceExclusions)]).toEqual([2, ['hold', 'sluice-sale']]);
  expect([await reconcile('2027-03-29T12:00:00Z'), window().recurringWindow.window.startTime]).toEqual([
    3,
    '2027-03-29T20:00:00.000Z',
  ]);
});

test('AKS: both schedules are written once, repaired, and moved with the clocks', async () => {
  const { cloud, reconcile } = await projecting('aks');
  expect([await reconcile(), await reconcile('2027-03-24T12:00:00Z')]).toEqual([2, 2]);
  const maintenanceWindow = {
    schedule: { daily: { intervalDays: 1 } },
    startDate: '2027-03-20',
    startTime: '22:00',
    durationHours: 6,
    utcOffset: '+01:00',
    notAllowedDates: [{ start: '2027-06-01', end: '2027-06-03' }],
  };
  expect(Object.fromEntries(cloud.configurations)).toEqual({
    aksManagedAutoUpgradeSchedule: { maintenanceWindow },
    aksManagedNodeOSUpgradeSchedule: { maintenanceWindow },
  });
  const nodeWindow = () => cloud.configurations.get('aksManagedNodeOSUpgradeSchedule').maintenanceWindow;
  nodeWindow().durationHours = 24;
  expect([await reconcile(), nodeWindow().durationHours]).toEqual([3, 6]);
  expect([await reconcile('2027-03-29T12:00:00Z'), nodeWindow().utcOffset]).toEqual([5, '+02:00']);
});

test.for([
  ['gke', { mode: 'Observe' }, 0, 'ProjectionWithheld'],
  ['aks', {}, 1, 'ProviderBusy'],
  ['eks', {}, 0, 'NoProviderCalendar'],
])('%s with %j and %i throttled requests is not written to: %s', async ([name, spec, throttles, code]) => {
  const { cloud, reconcile, findings } = await projecting(name, spec);
  cloud.throttles = throttles;
  expect([await reconcile(), await findings()]).toEqual([0, [code]]);
});

test("a policy that its clusters' provider cannot express is refused", async () => {
  const { write, expecting } = workspace();
  const provider = { aks: { subscriptionId: 's', resourceGroup: 'retail', name: 'shop' } };
  write(
    'fleet.yaml',
    resource('MaintenancePolicy', 'nights', { windows: [{ duration: '4h30m' }], projectTo: ['provider'] }),
    resource('Cluster', 'shop', { connection: { provider: true }, provider, maintenancePolicy: 'nights' }),
  );
  expect((await expecting(2, 'validate -f fleet.yaml')).stderr).toMatch(
    /projectTo: nights does not suit shop: .*whole number of hours/,
  );
});
