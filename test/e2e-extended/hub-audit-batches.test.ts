import { expect, test } from 'vitest';
import { changeKinds } from '../../src/changes/index.ts';
import { exportState } from '../../src/operations/backup/export.ts';
import { restore } from '../../src/operations/backup/restore.ts';
import { SqliteStore } from '../../src/store/sqlite/store.ts';
import { systemClock } from '../../src/system/time/clock.ts';
import { stoppableAccess } from '../support/sandbox/hub.ts';
import { hubSuite } from '../support/sandbox/hub-suite.ts';
import { VirtualClock } from '../support/simulation/clock.ts';

const { hub } = hubSuite();

const start = Date.parse('2027-01-01T00:00:00Z');
const everything = { limit: Number.MAX_SAFE_INTEGER };
const countOf = async (kind) => (await hub.json('get', kind)).items.length;

/** Opens the store as a replica does. Its clock stands still, so only a full batch or a flush writes one. */
const replicaStore = (options) => hub.store({ access: hub.account, clock: new VirtualClock(), ...options });

/** Returns the events of a rollout, a millisecond apart. A few are failures, and a few are a person's. */
const rolloutEvents = (count) =>
  Array.from({ length: count }, (_, index) => ({
    time: new Date(start + index).toISOString(),
    actor: 'sluice',
    action: index % 2 ? 'ClusterDone' : 'ClusterStarted',
    object: `addon/${['web', 'dns', 'cni'][index % 3]}`,
    cluster: `ope-${index % 47}`,
    ...(index % 101 === 0 && { action: 'ClusterFailed' }),
    ...(index % 211 === 0 && { actor: 'oidc:ana', action: 'Skipped' }),
    ...(index % 59 === 1 && { action: 'TokenRenewed', object: `cluster/ope-${index % 47}`, cluster: undefined }),
  }));

async function pagesOf(audit, query, cursor) {
  const { items, next } = await audit.page({ ...query, cursor });
  return [items, ...(next ? await pagesOf(audit, query, next) : [])];
}

test('what three replicas append at once takes few objects, and reads page by page as from SQLite', async () => {
  const events = rolloutEvents(2400);
  const reference = SqliteStore.ephemeral(systemClock);
  for (const event of events) await reference.audit.append(event);
  const replicas = await Promise.all([0, 1, 2].map(() => replicaStore()));
  await Promise.all(
    replicas.map(async (store, place) => {
      for (const [index, event] of events.entries()) {
        if (index % 5 !== place && (index % 5 < 3 || place > 0)) continue;
        await store.audit.append(event);
        // The last replica writes small batches, whose periods lie within those of the others.
        if (place === 2 && index % 200 === 2) await store.audit.flush();
      }
      await store.close();
    }),
  );
  expect(await countOf('auditevents')).toBe(events.filter(({ action }) => /Failed|Skipped/.test(action)).length);
  expect(await countOf('auditbatches')).toBe(3 + 1 + 13);

  const { audit } = await hub.store();
  for (const query of [
    { limit: 333 },
    { limit: 7, cluster: 'ope-1' },
    { limit: 2, cluster: 'ope-4', object: 'addon/dns', action: 'ClusterDone' },
    { limit: 250, object: 'addon/web', actor: 'sluice' },
    { limit: 9, object: 'cluster/ope-1' },
    { limit: 9, action: 'TokenRenewed' },
    { limit: 9, withoutRoutine: true },
    { limit: 9, actor: 'ana' },
    { limit: 9, wideControls: true },
    { limit: 9, cluster: 'a=b,c' },
    { limit: 40, since: start + 777, until: start + 896 },
  ])
    expect(await pagesOf(audit, query), JSON.stringify(query)).toEqual(await pagesOf(reference.audit, query));
  await reference.close();
});

test('events of one millisecond keep their order, whether they are alone, in a batch or still waiting', async () => {
  const { audit } = await replicaStore();
  const actions = ['ClusterStarted', 'ClusterFailed', 'ClusterStarted', 'ClusterDone', 'ClusterUnhealthy', 'WaveDone'];
  const events = actions.map((action, revision) => ({ ...rolloutEvents(3)[2], action, revision }));
  for (const event of events) {
    await audit.append(event);
    if (event.revision === 2) await audit.flush();
  }
  expect((await pagesOf(audit, { limit: 1 })).flat().reverse()).toEqual(events);
  // Another process sees what a crash would leave.
  expect(await (await hub.store()).audit.list(everything)).toEqual([0, 1, 2, 4].map((index) => events[index]));
});

test('steps that the hub could not take are stored once it is back, and only once', async () => {
  const proxy = await stoppableAccess(hub.account);
  const { audit } = await replicaStore({ access: proxy.access });
  const events = rolloutEvents(10).slice(1);
  for (const event of events) await audit.append(event);
  await proxy.stop();
  await expect(audit.flush()).rejects.toThrow('cannot reach');
  await proxy.start();
  await audit.flush();
  expect(await (await hub.store()).audit.list(everything)).toEqual(events);
});

test('a batch cannot be edited, and is pruned once all its events are old', async () => {
  const { audit } = await replicaStore();
  const events = rolloutEvents(7).slice(1);
  for (const [index, event] of events.entries()) {
    await audit.append(event);
    if (index % 2) await audit.flush();
  }
  const [{ metadata }] = (await hub.json('get', 'auditbatches')).items;
  const edit = JSON.stringify([{ op: 'remove', path: '/spec/events/0' }]);
  await expect(hub.kubectl(['patch', 'auditbatch', metadata.name, '--type=json', '-p', edit])).rejects.toThrow(
    'cannot be changed',
  );
  await audit.prune({ keep: 100, before: Date.parse(events[3].time) });
  expect(await audit.list(everything)).toEqual(events.slice(2));
  await audit.prune({ keep: 1, before: 0 });
  expect(await audit.list(everything)).toEqual(events.slice(4));
});

test('a restore has stored every step by the time it ends, and an export gives them back', async () => {
  const runtimeOf = (store) => ({
    actor: 'ana',
    store,
    clock: systemClock,
    kinds: changeKinds,
    signal: new AbortController().signal,
  });
  const dumpOf = async (store) => (await exportState(runtimeOf(store), { withSecrets: false })).dump;
  const events = rolloutEvents(620);
  const text = JSON.stringify({ ...(await dumpOf(await hub.store())), events });
  await restore(runtimeOf(await hub.store({ clock: new VirtualClock() })), { file: 'backup.json', text });
  const exported = (await dumpOf(await hub.store())).events;
  expect(exported.filter(({ action }) => action !== 'Restored')).toEqual(events);
  expect(await countOf('auditbatches')).toBe(2);
});
