import { randomBytes } from 'node:crypto';
import { describe, expect, onTestFinished, test } from 'vitest';
import { addonType } from '../../../src/changes/addon/spec/schema.ts';
import { deliveryType, newDelivery } from '../../../src/model/resources/delivery.ts';
import { fleetType } from '../../../src/model/resources/fleet.ts';
import { canonicalJson, digestOf } from '../../../src/model/values/digest.ts';
import { Conflict, LockHeld, MissingContent } from '../../../src/store/contract.ts';
import { resource } from '../cli/workspace.ts';
import { auditFilterContract } from './audit-contract.ts';

const fleet = (name, metadata) => resource('Fleet', name, {}, metadata);
const levels = { levels: [{ label: 'tier', values: ['gold'] }] };
const addon = (values, metadata) => {
  const chart = { releaseName: 'web', releaseNamespace: 'web', content: digestOf('chart'), values };
  return resource('Addon', 'web', { clusterSelector: {}, helmCharts: [chart] }, metadata);
};
const withMetadata = (stored, metadata) => ({ ...stored, metadata: { ...stored.metadata, ...metadata } });
const awkward = {
  gone: null,
  nested: { gone: null, list: [null, 1.5, { empty: {} }], none: [] },
  'a/b~c': 'ü\n',
  kind: 1,
};

/** Returns a list of the store's events, which grows until the test ends. */
export async function watching(store, types) {
  const events = [];
  const ending = new AbortController();
  onTestFinished(() => ending.abort());
  await store.watch(types, (event) => events.push(event), ending.signal);
  return events;
}

/**
 * Defines the tests of resources and Secrets that every store must pass. Each begins with an empty store, to which
 * `open` connects.
 */
export function resourceContract(open) {
  describe('resources', () => {
    test('a resource comes back as it was created, once', async () => {
      const store = await open();
      const written = resource('Fleet', 'shop', levels, { labels: { a: 'b' }, annotations: { note: 'x' } });
      const created = await store.create(fleetType, written);
      const assigned = { uid: expect.any(String), resourceVersion: expect.any(String), generation: 1 };
      expect(created).toEqual(withMetadata(written, { ...assigned, creationTimestamp: expect.any(String) }));
      expect(await (await open()).get(fleetType, 'shop')).toEqual(created);
      expect(await store.get(fleetType, 'other')).toBeUndefined();
      await expect(store.create(fleetType, written)).rejects.toThrow(Conflict);
    });

    test('a list is sorted by name and narrowed by all the labels', async () => {
      const store = await open();
      await store.create(fleetType, fleet('b', { labels: { x: '1', y: '1' } }));
      await store.create(fleetType, fleet('a-1', { labels: { x: '1' } }));
      await store.create(fleetType, fleet('a'));
      const names = async (labels) => (await store.list(fleetType, labels)).map(({ metadata }) => metadata.name);
      expect(await names()).toEqual(['a', 'a-1', 'b']);
      expect(await names({ x: '1', y: '1' })).toEqual(['b']);
    });

    test('the version grows with every write, the generation with the spec, and neither with no change', async () => {
      const store = await open();
      const created = await store.create(fleetType, fleet('shop'));
      const labelled = await store.update(withMetadata(created, { labels: { a: 'b' } }));
      const edited = await store.update({ ...withMetadata(labelled, { labels: undefined }), spec: levels });
      const versions = [created, labelled, edited].map(({ metadata }) => BigInt(metadata.resourceVersion));
      expect(versions[0] < versions[1] && versions[1] < versions[2]).toBe(true);
      expect([labelled.metadata.generation, edited.metadata.generation]).toEqual([1, 2]);
      expect(edited.metadata.labels).toBeUndefined();
      expect(await store.update(edited)).toEqual(edited);
    });

    test('spec and status are written apart', async () => {
      const store = await open();
      const created = await store.create(deliveryType, newDelivery('addon/web', 'dev-1'));
      expect(created.status).toBeUndefined();
      const spec = { ...created.spec, retries: 1 };
      const reported = await store.updateStatus({ ...created, spec }, { state: 'Working', stage: 'dev' });
      expect([reported.spec, reported.metadata.generation]).toEqual([created.spec, 1]);
      const edited = await store.update({ ...reported, spec, status: { state: 'Done' } });
      expect(edited.status).toEqual({ state: 'Working', stage: 'dev' });
      expect((await store.updateStatus(edited, { state: 'Done' })).status).toEqual({ state: 'Done' });
    });

    test('free-form values and checkpoints come back equal, nulls included', async () => {
      const store = await open();
      const created = await store.create(addonType, addon(awkward));
      expect(created.spec.helmCharts[0].values).toEqual(awkward);
      expect((await store.update({ ...created, spec: addon({ only: null }).spec })).spec).toEqual(
        addon({ only: null }).spec,
      );
      const work = {
        progress: 'Underway',
        start: '2030-01-01T00:00:00.120Z',
        slot: false,
        safePoint: true,
        health: 'Unknown',
      };
      let delivery = await store.create(deliveryType, newDelivery('addon/web', 'dev-1'));
      for (const checkpoint of [awkward, null, 'text', [1]]) {
        const status = { state: 'Working', reason: undefined, units: [], work, checkpoint };
        delivery = await store.updateStatus(delivery, status);
        expect(canonicalJson((await store.get(deliveryType, delivery.metadata.name)).status)).toBe(
          canonicalJson(status),
        );
      }
    });

    test.for(['edited', 'removed', 'replaced'])('no write goes through to what has since been %s', async (fate) => {
      const [store, other] = [await open(), await open()];
      const stale = await store.create(deliveryType, newDelivery('addon/web', 'dev-1'));
      if (fate === 'edited') await other.updateStatus(stale, { state: 'Done' });
      else await other.delete(stale);
      if (fate === 'replaced') await other.create(deliveryType, newDelivery('addon/web', 'dev-1'));
      const before = await other.list(deliveryType);
      await expect(store.update({ ...stale, spec: { ...stale.spec, retries: 1 } })).rejects.toThrow(Conflict);
      await expect(store.updateStatus(stale, { state: 'Failed' })).rejects.toThrow(Conflict);
      await expect(store.delete(stale)).rejects.toThrow(Conflict);
      expect(await other.list(deliveryType)).toEqual(before);
    });

    test('of many writes from one reading, one wins', async () => {
      const store = await open();
      const read = await store.create(fleetType, fleet('shop'));
      const writes = ['a', 'b', 'c', 'd'].map((by) => store.update(withMetadata(read, { labels: { by } })));
      const winners = (await Promise.allSettled(writes)).filter(({ status }) => status === 'fulfilled');
      expect(winners.map(({ value }) => value)).toEqual([await store.get(fleetType, 'shop')]);
    });

    test('a finalizer holds a deletion until it is taken off', async () => {
      const store = await open();
      await store.delete(await store.create(addonType, addon({}, { finalizers: ['sluice.dev/withdrawal'] })));
      const held = await store.get(addonType, 'web');
      expect(held.metadata).toMatchObject({ generation: 2, deletionTimestamp: expect.any(String) });
      const last = await store.update(withMetadata(held, { finalizers: [] }));
      expect([Boolean(last.metadata.deletionTimestamp), last.metadata.finalizers ?? []]).toEqual([true, []]);
      expect(await store.get(addonType, 'web')).toBeUndefined();
    });

    test('a watch reports what exists before it resolves, and then what others write', async () => {
      const [store, other] = [await open(), await open()];
      const created = await other.create(fleetType, fleet('shop'));
      const events = await watching(store, [fleetType]);
      const ofFleets = () => events.filter((event) => event.resource);
      expect(ofFleets()).toEqual([{ type: 'put', resource: created }]);
      await other.create(addonType, addon({}));
      const edited = await other.update({ ...created, spec: levels });
      await expect.poll(() => ofFleets().slice(1)).toEqual([{ type: 'put', resource: edited }]);
      await other.delete(edited);
      await expect
        .poll(() => ofFleets()[2])
        .toMatchObject({ type: 'removed', resource: { metadata: { uid: created.metadata.uid } } });
      await other.secrets.put({ name: 'login', data: { password: 'hunter2' } });
      await expect.poll(() => events).toContainEqual({ type: 'secret', name: 'login' });
    });
  });

  test('the version of a secret follows its data, or is brought along', async () => {
    const { secrets } = await open();
    const versionAfter = async (secret) => {
      await secrets.put({ name: 'login', ...secret });
      expect((await secrets.get('login')).data).toEqual(secret.data);
      return (await secrets.get('login')).version;
    };
    const first = await versionAfter({ data: { user: 'ü', password: 'one' } });
    expect(await versionAfter({ data: { password: 'one', user: 'ü' } })).toBe(first);
    expect(await versionAfter({ data: { password: 'two' } })).not.toBe(first);
    expect(await versionAfter({ data: { password: 'two' }, version: 'carried' })).toBe('carried');
    expect(await versionAfter({ data: { password: 'two' } })).toBe('carried');
    expect(await versionAfter({ data: { password: 'three' } })).not.toBe('carried');
    expect(await secrets.list()).toEqual([{ name: 'login', keys: ['password'] }]);
    await secrets.delete('login');
    await secrets.delete('login');
    expect([await secrets.get('login'), await secrets.list()]).toEqual([undefined, []]);
  });

  test('a secret is replaced only at the version that was read, and never brought back', async () => {
    const { secrets } = await open();
    const replace = (password, version) => secrets.replace({ name: 'renewed', data: { password } }, version);
    await secrets.put({ name: 'renewed', data: { password: 'one' } });
    const { version } = await secrets.get('renewed');
    expect([await replace('two', version), await replace('three', version)]).toEqual([true, false]);
    const current = await secrets.get('renewed');
    expect(current.data).toEqual({ password: 'two' });
    await secrets.delete('renewed');
    expect([await replace('four', current.version), await secrets.get('renewed')]).toEqual([false, undefined]);
  });
}

/** Defines the tests that every store must pass if it persists its state. */
export function storeContract(open) {
  resourceContract(open);

  test('one process drives at a time, and the next as soon as it lets go', async () => {
    const [store, other] = [await open(), await open()];
    expect(await other.lockHolder()).toBeUndefined();
    const lock = await store.lock('first');
    await expect(other.lock('second')).rejects.toThrow(LockHeld);
    expect([await other.lockHolder(), lock.lost.aborted]).toEqual(['first', false]);
    await lock.release();
    expect([await other.lockHolder(), lock.lost.aborted]).toEqual([undefined, true]);
    const next = await other.lock('second');
    await lock.release();
    expect(await store.lockHolder()).toBe('second');
    await next.release();
  });

  describe('content', () => {
    test.for([0, 10, 2_000_000])('%i bytes come back by their digest', async (size) => {
      const store = await open();
      const bytes = randomBytes(size);
      await expect(store.content.get(digestOf(bytes))).rejects.toThrow(MissingContent);
      expect(await Promise.all([store.content.put(bytes), store.content.put(bytes)])).toEqual([
        digestOf(bytes),
        digestOf(bytes),
      ]);
      expect((await (await open()).content.get(digestOf(bytes))).equals(bytes)).toBe(true);
    });

    test('a sweep spares what is wanted and what was put lately, for the first time or again', async () => {
      let now = 1000;
      const { content } = await open({ clock: { now: () => now } });
      const put = (text) => content.put(Buffer.from(text));
      const [wanted, again, unused] = [await put('wanted'), await put('again'), await put('unused')];
      now = 3000;
      await put('again');
      const fresh = await put('fresh');
      await content.sweep({ keep: new Set([wanted]), before: 2000 });
      expect((await Promise.all([wanted, again, fresh].map((each) => content.get(each)))).join()).toBe(
        'wanted,again,fresh',
      );
      await expect(content.get(unused)).rejects.toThrow(MissingContent);
    });
  });

  auditFilterContract(open);

  test('the audit log gives its newest events in order, and is pruned by age and by count', async () => {
    const { audit } = await open();
    const events = [1, 2, 3, 3, 3, 4].map((time, revision) => ({
      time: new Date(time).toISOString(),
      actor: 'ana',
      action: 'Approved',
      object: revision % 2 ? 'addon/odd' : 'addon/even',
      revision,
    }));
    for (const event of events) await audit.append(event);
    expect(await audit.list({ limit: 4 })).toEqual(events.slice(2));
    expect(await audit.list({ object: 'addon/even', limit: 2 })).toEqual([events[2], events[4]]);
    const first = await audit.page({ object: 'addon/odd', limit: 2 });
    events.push({ ...events[5], time: new Date(5).toISOString() });
    await audit.append(events[6]);
    expect(first.items).toEqual([events[5], events[3]]);
    expect(await audit.page({ object: 'addon/odd', limit: 2, cursor: first.next })).toEqual({ items: [events[1]] });
    await expect(audit.page({ limit: 2, cursor: 'nonsense' })).rejects.toThrow('the cursor is not valid');
    await audit.prune({ keep: 100, before: 2 });
    expect(await audit.list({ limit: Number.MAX_SAFE_INTEGER })).toEqual(events.slice(1));
    await audit.prune({ keep: 2, before: 0 });
    expect(await audit.list({ limit: 100 })).toEqual(events.slice(5));
  });
}
