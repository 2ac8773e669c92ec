import { describe, expect, test } from 'vitest';
import { ProviderBusy, ProviderDenied, ProviderRejected } from '../../../src/providers/contract/operations.ts';
import { cloudOf, clustersIn } from '../../../src/providers/index.ts';
import { cloudNames, startCloudWithProvider } from '../../support/clouds/index.ts';

const failure = (promise) =>
  promise.then(
    () => expect.unreachable(),
    (error) => error,
  );

describe.for(cloudNames)('%s', (name) => {
  const green = { name: 'green', size: 2 };

  test('a process that knows nothing of an operation under way does not begin it again', async () => {
    const { cloud, provider, read, pool, next, request } = await startCloudWithProvider(name);
    const restarted = await cloudOf(cloud.spec, { ...cloud.env });
    const writes = [
      (adapter) => adapter.upgradeControlPlane(next, request()),
      async (adapter) => adapter.upgradePool(await pool(), { version: next }, request()),
      async (adapter) => adapter.setAutoscaling(await pool(), undefined, request()),
      async (adapter) => adapter.clonePool(await pool(), { ...green, version: next }, request()),
      async (adapter) => adapter.resizePool(await pool(), 4, request()),
      (adapter) => adapter.deletePool({ name: 'workers' }, request()),
    ];
    // GKE records a frozen pool's bounds, and removes that record, in an operation of its own.
    const twoOperations = name === 'gke' ? [writes[2], writes[5]] : [];
    for (const write of writes) {
      if (twoOperations.includes(write)) {
        await expect(write(provider)).rejects.toBeInstanceOf(ProviderBusy);
        await cloud.idle();
      }
      const release = cloud.hold();
      await write(provider);
      const { controlPlane, pools } = await read();
      expect([controlPlane, ...pools].some(({ state }) => state === 'Changing' || state === 'Deleting')).toBe(true);
      await write(restarted).catch((error) => expect(error).toBeInstanceOf(ProviderBusy));
      release();
      await cloud.idle();
      await write(restarted);
    }
    expect(cloud.writes).toHaveLength(writes.length + { aks: 0, eks: 1, gke: 2 }[name]);
  });

  test("throttling and somebody else's operation are waits, with the cloud's reason", async () => {
    const { cloud, provider, read, pool, next, request } = await startCloudWithProvider(name);
    const workers = await pool();
    cloud.hold();
    await provider.upgradeControlPlane(next, request());
    const clash = await failure(provider.clonePool(workers, { ...green, version: workers.version }, request()));
    expect([clash instanceof ProviderBusy, clash.message]).toEqual([
      true,
      expect.stringMatching(/in progress|incompatible/),
    ]);
    cloud.throttles = 1;
    const throttled = await failure(read());
    expect([throttled instanceof ProviderBusy, throttled.retryAfterMs]).toEqual([true, name === 'aks' ? 7000 : 1000]);
  });

  test('an operation that ends with an error is a failure, until the next is accepted', async () => {
    const { cloud, provider, read, pool, next, request } = await startCloudWithProvider(name);
    const subjects = [
      [() => provider.upgradeControlPlane(next, request()), async () => (await read()).controlPlane],
      [async () => provider.upgradePool(await pool(), { version: next }, request()), pool],
    ];
    for (const [upgrade, look] of subjects) {
      cloud.nextFailure = 'the disk is on fire';
      await upgrade();
      await cloud.idle();
      expect(await look()).toMatchObject({
        state: 'Failed',
        problem: { kind: 'Other', message: expect.stringContaining('on fire') },
      });
      await upgrade();
      await cloud.idle();
      expect(await look()).toMatchObject({ state: 'Ready', version: next });
    }
  });

  test('a lack of quota is refused as one of capacity, and a bad request as something else', async () => {
    const { cloud, provider, pool, request } = await startCloudWithProvider(name);
    const workers = await pool();
    const clone = (as) =>
      failure(provider.clonePool(workers, { ...green, version: workers.version, ...as }, request()));
    const tooLong = await clone({ name: 'g'.repeat(workers.naming.longest + 1) });
    const taken = await clone({ name: 'workers' });
    cloud.hasNoQuota = true;
    const refusals = [tooLong, taken, await clone({ name: 'g'.repeat(workers.naming.longest) })];
    expect(refusals.map((each) => each instanceof ProviderRejected && each.kind)).toEqual([
      'Other',
      'Other',
      'Capacity',
    ]);
    expect(cloud.writes).toEqual([]);
  });

  test('credentials that are refused are no verdict on the request, and are not shown', async () => {
    const { cloud, provider, next, request } = await startCloudWithProvider(name);
    Object.assign(cloud, { token: 'rotated', accessKey: 'ROTATED' });
    const error = await failure(provider.upgradeControlPlane(next, request()));
    expect([error.constructor, error.message]).toEqual([Error, expect.stringContaining('invalid')]);
    expect(error.message).not.toContain('static-');
  });

  test("a missing permission is told in the cloud's words, for a write and for a list", async () => {
    const { cloud, provider, next, signal, request } = await startCloudWithProvider(name);
    cloud.forbidden = /^(PUT|POST) |clusters$/i;
    const denials = [
      await failure(provider.upgradeControlPlane(next, request())),
      await failure(clustersIn(cloud.spec, cloud.env, signal)),
    ];
    for (const { constructor: kind, message } of denials)
      expect([kind, message]).toEqual([ProviderDenied, expect.stringMatching(/lacks a permission$/)]);
  });

  test('a name cannot lead a signed request elsewhere', async () => {
    const { cloud } = await startCloudWithProvider(name);
    for (const field of Object.keys(cloud.spec[name])) {
      for (const value of ['..', 'a/b', 'a?b', 'a#b'])
        await expect(cloudOf({ [name]: { ...cloud.spec[name], [field]: value } }, cloud.env)).rejects.toThrow(
          `not a valid ${field}`,
        );
    }
  });
});
