import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { parseYaml } from '../../src/yaml/index.ts';
import { addonWorkspace, workload } from '../support/addon/addon.ts';
import { serveDuringTest } from '../support/cli/replica.ts';
import { sandbox } from '../support/sandbox/fleet.ts';
import { tcpProxy } from '../support/servers/tcp.ts';

/** Puts a door before each of these clusters. */
async function behindDoors(app, names) {
  const kubeconfig = parseYaml(readFileSync(sandbox.kubeconfig, 'utf8'));
  const doors = [];
  for (const name of names) {
    const { cluster } = kubeconfig.clusters.find((each) => each.name === name);
    doors.push(await tcpProxy(Number(new URL(cluster.server).port)));
    cluster.server = `https://127.0.0.1:${doors.at(-1).port}`;
  }
  return { doors, options: { env: { KUBECONFIG: app.write('kubeconfig', kubeconfig) } } };
}

test('clusters that refuse or hang are named with the cause, delay no other, and catch up when they return', async () => {
  const clusters = ['int-1', 'ope-1', 'ope-2'];
  const app = addonWorkspace({ clusters });
  const { doors, options } = await behindDoors(app, ['int-1', 'ope-1']);
  const [closed, hanging] = doors;
  await closed.stop();
  hanging.hangs = true;
  app.writeAddon({}, { sequence: undefined });

  const { stdout } = await app.expecting(3, 'run -f fleet', options);
  expect(stdout).toMatch(/int-1.*ECONNREFUSED/);
  expect(stdout).toMatch(/ope-1.*cannot reach .*(no answer|timeout)/i);
  expect(await app.history('ope-2')).toEqual(['1.0.0 deployed']);
  const { events } = await app.json('history --all');
  const subjects = events.map(({ cluster, object }) => cluster ?? object);
  // Work on ope-2 began while Sluice was still waiting for ope-1 to answer.
  expect(subjects.slice(0, subjects.lastIndexOf('cluster/ope-1'))).toContain('ope-2');

  await closed.start();
  hanging.hangs = false;
  await app.expecting(0, 'run', options);
  for (const name of clusters) expect(await app.history(name)).toEqual(['1.0.0 deployed']);
});

test('a cluster that goes away while helm waits for a hook gives up its slot, and is not held against the version', async () => {
  const app = addonWorkspace({ clusters: ['ope-1', 'ope-2'] });
  const { doors, options } = await behindDoors(app, ['ope-1']);
  // helm itself would wait for longer than this test may take.
  app.writeAddon({ values: { hold: true } }, { timeout: '1h' });
  // This keeps the run waiting for the cluster.
  app.writeSequence({ ope: { maxConcurrency: 1, skipUnavailableAfter: '1h' } });
  const run = app.sluice('run -f fleet', options);
  await expect.poll(() => app.exists('ope-1', 'job/hold'), { interval: 500 }).toBe(true);
  expect(await app.exists('ope-2', 'job/hold')).toBe(false);
  await doors[0].stop();
  await expect.poll(() => app.exists('ope-2', 'job/hold'), { interval: 1000 }).toBe(true);
  expect((await app.clusterStatus('ope-1')).state).toBe('Unreachable');

  for (const name of ['ope-1', 'ope-2']) await app.releaseHook(name);
  await doors[0].start();
  expect((await run).exitCode).toBe(0);
  expect((await app.history('ope-1')).at(-1)).toBe('1.0.0 deployed');
});

test('a cluster that falls silent while its workload comes up is not failed when the timeout ends', async () => {
  const app = addonWorkspace({ clusters: ['ope-1'] });
  const { doors, options } = await behindDoors(app, ['ope-1']);
  const late = workload('Deployment', 'late', '1');
  late.spec.template.spec.schedulingGates = [{ name: 'sluice.test/hold' }];
  app.writeChart('1.0.0', { files: { 'templates/late.yaml': late } });
  app.writeAddon({}, { timeout: '15s' });
  await app.expecting(0, 'apply -f fleet');
  await serveDuringTest(app, [], options);
  await expect.poll(() => app.clusterStatus('ope-1')).toMatchObject({ message: expect.stringContaining('/late') });

  doors[0].fallSilent();
  const [{ metadata }] = (await app.get('ope-1', 'pods', '-l', 'app=late')).items;
  await app.kubectl('ope-1', ['patch', 'pod', metadata.name, '--patch={"spec":{"schedulingGates":null}}']);
  await expect.poll(async () => (await app.clusterStatus('ope-1')).state, { interval: 2000 }).toBe('Unreachable');
  doors[0].hangs = false;
  await expect.poll(async () => (await app.clusterStatus('ope-1')).state, { interval: 2000 }).toBe('Done');
  expect((await app.json('history')).events.filter(({ action }) => /Failed|Halted/.test(action))).toEqual([]);
});
