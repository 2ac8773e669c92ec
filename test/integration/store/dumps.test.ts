import { existsSync, mkdtempSync, readFileSync, rmSync, statSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test } from 'vitest';
import { addonType } from '../../../src/changes/addon/spec/schema.ts';
import { changeKinds } from '../../../src/changes/index.ts';
import { resolvedAnnotation, withdrawalFinalizer } from '../../../src/model/resources/change.ts';
import { fleetType } from '../../../src/model/resources/fleet.ts';
import { rolloutType } from '../../../src/model/resources/rollout.ts';
import { exportState } from '../../../src/operations/backup/export.ts';
import { restore } from '../../../src/operations/backup/restore.ts';
import { drive } from '../../../src/operations/run/drive.ts';
import { tidy } from '../../../src/operations/run/housekeeping.ts';
import { MissingContent } from '../../../src/store/contract.ts';
import { formatVersion } from '../../../src/store/format.ts';
import { SqliteStore } from '../../../src/store/sqlite/store.ts';
import { resource, workspace } from '../../support/cli/workspace.ts';

const day = 86_400_000;

function emptyRuntime() {
  const directory = mkdtempSync(join(tmpdir(), 'sluice-dump-'));
  const clock = { time: Date.parse('2030-01-01'), now: () => clock.time };
  const store = SqliteStore.open(directory, clock);
  onTestFinished(async () => {
    await store.close();
    rmSync(directory, { recursive: true });
  });
  return {
    actor: 'ana',
    store,
    clock,
    kinds: changeKinds,
    kubeconfigPaths: [],
    env: {},
    signal: new AbortController().signal,
  };
}

/** An addon that is being deleted, with a Rollout of an earlier chart and a revision frozen but not yet opened. */
async function busyRuntime() {
  const runtime = emptyRuntime();
  const { store } = runtime;
  const put = (text) => store.content.put(Buffer.from(text));
  const charts = { rolledOut: await put('old'), frozen: await put('fetched'), named: await put('new') };
  const spec = {
    clusterSelector: {},
    helmCharts: [{ releaseName: 'web', releaseNamespace: 'web', content: charts.named }],
  };
  const annotations = { [resolvedAnnotation]: await put(JSON.stringify({ chart: charts.frozen })) };
  const finalizers = [withdrawalFinalizer, 'example.com/other'];
  const created = await store.create(addonType, resource('Addon', 'web', spec, { annotations, finalizers }));
  await store.delete(await store.update({ ...created, spec: { ...spec, timeout: '1m' } }));
  await store.updateStatus(await store.get(addonType, 'web'), { observedGeneration: 3, stages: [], conditions: [] });
  const content = await put(JSON.stringify({ chart: charts.rolledOut }));
  const revision = { change: 'addon/web', revision: 1, scope: 'all', fingerprint: 'f', summary: 's', content };
  await store.create(rolloutType, resource('Rollout', 'web-1', revision));
  await store.secrets.put({ name: 'login', data: { password: 'hunter2' } });
  const event = { time: '2030-01-01T00:00:00.000Z', actor: 'ana', action: 'Retried', object: 'addon/web' };
  for (const each of [event, event]) await store.audit.append(each);
  return { ...runtime, charts, unused: await put('unused') };
}

const dumpOf = async (runtime, withSecrets = true) => (await exportState(runtime, { withSecrets })).dump;
const restoreInto = (runtime, dump) => restore(runtime, { file: 'dump.json', text: JSON.stringify(dump) });

/** Fails the write after the first `allowed`. */
function failingAfter(allowed, store) {
  let writes = 0;
  const guarded = (target) =>
    new Proxy(target, {
      get(_, name) {
        const member = target[name];
        if (typeof member !== 'function') return member && guarded(member);
        const isWrite = ['create', 'updateStatus', 'delete', 'put', 'append'].includes(name);
        return async (...args) => {
          if (isWrite && writes++ >= allowed) throw new Error('interrupted');
          return member.apply(target, args);
        };
      },
    });
  return guarded(store);
}

describe('restore', () => {
  test('carries a deletion under way, what its status had seen, content in use and secrets with their versions', async () => {
    const [source, target] = [await busyRuntime(), emptyRuntime()];
    target.clock.time += day;
    await restoreInto(target, await dumpOf(source));
    const { metadata, status } = await target.store.get(addonType, 'web');
    expect(metadata).toMatchObject({ deletionTimestamp: expect.any(String), finalizers: [withdrawalFinalizer] });
    expect([metadata.generation, status.observedGeneration]).toEqual([2, 2]);
    expect((await target.store.get(rolloutType, 'web-1')).metadata.creationTimestamp).toBe('2030-01-01T00:00:00.000Z');
    const charts = await Promise.all(Object.values(source.charts).map(target.store.content.get));
    expect(charts.join()).toBe('old,fetched,new');
    await expect(target.store.content.get(source.unused)).rejects.toThrow(MissingContent);
    expect(await target.store.secrets.get('login')).toEqual(await source.store.secrets.get('login'));
  });

  test('names the secrets that a dump left out', async () => {
    const dump = await dumpOf(await busyRuntime(), false);
    expect(dump.secrets).toEqual([{ name: 'login' }]);
    expect((await restoreInto(emptyRuntime(), dump)).findings).toMatchObject([{ object: 'Secret/login' }]);
  });

  test('can be interrupted at any write: nothing drives until it is repeated, and the result is the same', async () => {
    const dump = await dumpOf(await busyRuntime());
    const outcome = async (runtime) => {
      const { events, ...rest } = await dumpOf(runtime);
      return { ...rest, events: events.filter(({ action }) => action !== 'Restored') };
    };
    const whole = emptyRuntime();
    await restoreInto(whole, dump);
    for (let allowed = 1; ; allowed++) {
      const target = emptyRuntime();
      const attempt = restoreInto({ ...target, store: failingAfter(allowed, target.store) }, dump);
      if (await attempt.catch((error) => void expect(error.message).toBe('interrupted'))) break;
      await expect(drive(target, { parallel: 1 })).rejects.toThrow('only partly restored');
      await expect(restoreInto(target, { ...dump, resources: [] })).rejects.toThrow('from another file');
      await restoreInto(target, dump);
      expect(await outcome(target)).toEqual(await outcome(whole));
    }
  });

  test('refuses a state that has resources', async () => {
    const target = emptyRuntime();
    await target.store.create(fleetType, resource('Fleet', 'shop', {}));
    const before = await dumpOf(target);
    await expect(restoreInto(target, await dumpOf(await busyRuntime()))).rejects.toThrow('this one has Fleet/shop');
    expect(await dumpOf(target)).toEqual(before);
  });

  test.for([
    ['a newer format', () => ({ kind: 'SluiceDump', format: formatVersion + 1 }), `has format ${formatVersion + 1}`],
    ['another kind of file', () => resource('Fleet', 'shop', {}), 'not a complete file from sluice export'],
    ['an unknown kind', (dump) => ({ ...dump, resources: [{ ...dump.resources[0], kind: 'Gizmo' }] }), 'Gizmo/web'],
    ['a wrong spec', (dump) => ({ ...dump, resources: [{ ...dump.resources[0], spec: {} }] }), 'spec.clusterSelector'],
    ['damaged content', (dump) => ({ ...dump, content: { [Object.keys(dump.content)[0]]: 'AAAA' } }), 'is damaged'],
  ])('writes nothing from %s', async ([, spoil, words]) => {
    const target = emptyRuntime();
    await expect(restoreInto(target, spoil(await dumpOf(await busyRuntime())))).rejects.toThrow(words);
    expect(await dumpOf(target)).toEqual(await dumpOf(emptyRuntime()));
  });
});

test('housekeeping takes unused content after a day and events after 90, and never content in use', async () => {
  const runtime = await busyRuntime();
  const { store, clock } = runtime;
  const leftAfter = async (ms) => {
    clock.time += ms;
    await tidy(runtime);
    const readable = [...Object.values(runtime.charts), runtime.unused].map((each) =>
      store.content.get(each).catch(() => '-'),
    );
    return [(await Promise.all(readable)).join(), (await store.audit.list({ limit: 10 })).length];
  };
  expect(await leftAfter(day)).toEqual(['old,fetched,new,unused', 2]);
  expect(await leftAfter(1)).toEqual(['old,fetched,new,-', 2]);
  expect(await leftAfter(89 * day)).toEqual(['old,fetched,new,-', 0]);
});

test('export writes a private file, and does not replace it with a state that is not there', async () => {
  const space = workspace();
  await space.expecting(0, ['apply', '-f', space.write('fleet.yaml', resource('Fleet', 'shop', {}))]);
  await space.expecting(0, 'export backup.json');
  const path = join(space.root, 'backup.json');
  const backup = readFileSync(path, 'utf8');
  expect(statSync(path).mode & 0o777).toBe(0o600);
  expect((await space.expecting(1, 'export backup.json --state typo')).stderr).toContain('nothing to export');
  expect([readFileSync(path, 'utf8'), existsSync(join(space.root, 'typo'))]).toEqual([backup, false]);
  space.write('cut.json', backup.slice(0, -20));
  expect((await space.expecting(2, 'restore cut.json --state other')).stderr).toContain('not a complete file');
});
