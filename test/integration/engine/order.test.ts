import { describe, expect, test } from 'vitest';
import { plan } from '../../../src/operations/plan/plan.ts';
import { status } from '../../../src/operations/status/status.ts';
import { bundleOf } from '../../support/inputs/bundles.ts';
import { part, simulateParts } from '../../support/simulation/parts.ts';

const switchedOff = (...names) => ({
  annotations: Object.fromEntries(names.map((name) => [`addons.sluice.dev/enable-${name}`, 'false'])),
});
const chain = (version) => [
  part('app', version, { dependsOn: ['mesh'] }),
  part('mesh', version, { dependsOn: ['net'] }),
  part('net', version),
];

async function installedChain(options = {}) {
  const fleet = await simulateParts({ clusters: ['a'], ...options });
  await fleet.apply(...chain('v1'));
  await fleet.run('10m');
  fleet.takeWrites();
  return fleet;
}

describe('dependsOn', () => {
  test('orders installs, upgrades raised together, and removal in reverse', async () => {
    const fleet = await simulateParts({ clusters: ['a'] });
    await fleet.apply(...chain('v1'));
    await fleet.run('10m');
    expect(fleet.takeWrites()).toEqual(['0 net/a v1', '1 mesh/a v1', '2 app/a v1']);
    await fleet.apply(...chain('v2'));
    await fleet.run('10m');
    expect(fleet.takeWrites()).toEqual(['10 net/a v2', '11 mesh/a v2', '12 app/a v2']);
    await fleet.apply(fleet.cluster('a', { annotations: { 'sluice.dev/deregister': 'true' } }));
    await fleet.run('10m');
    expect(fleet.takeWrites()).toEqual(['20 app/a gone', '21 mesh/a gone', '22 net/a gone']);
  });

  test('holds one cluster at a time, and the plan foresees it', async () => {
    const fleet = await simulateParts({ clusters: ['a', 'b'], stages: { all: { maxConcurrency: 1 } } });
    const items = [part('app', 'v1', { dependsOn: ['net'] }), part('net', 'v1')];
    const { rollouts } = await plan(fleet.runtime, {
      bundle: await bundleOf(fleet.runtime, items),
      offline: true,
      assumeMs: 60_000,
    });
    const foreseen = rollouts.flatMap(({ change, stages }) =>
      stages[0].clusters.map(
        ({ name, start }) => `${(Date.parse(start) - fleet.start) / 60_000} ${change.slice(5)}/${name} v1`,
      ),
    );
    await fleet.apply(...items);
    await fleet.run('10m');
    const happened = fleet.takeWrites().sort();
    expect(happened).toEqual(['0 net/a v1', '1 app/a v1', '1 net/b v1', '2 app/b v1']);
    expect(foreseen.sort()).toEqual(happened);
  });

  test('holds a dependent while its dependency has halted, but never its rollback', async () => {
    const fleet = await installedChain();
    await fleet.apply(part('mesh', 'v2', { dependsOn: ['net'] }));
    await fleet.run('5m');
    await fleet.apply(part('net', 'broken', { onFailure: 'Halt' }), part('app', 'v2', { dependsOn: ['mesh', 'net'] }));
    await fleet.run('5m');
    expect(await fleet.on('app', 'a')).toMatchObject({ state: 'Waiting', reason: 'DependencyUnhealthy', revision: 1 });
    await fleet.control('rollback', { change: 'part/mesh' });
    await fleet.run('5m');
    expect(fleet.takeWrites()).toEqual(['10 mesh/a v2', '15 net/a broken', '20 mesh/a v1']);
  });

  test('stops waiting for a newer revision of the dependency that is cancelled', async () => {
    const fleet = await installedChain();
    await fleet.apply(part('net', 'broken'), part('mesh', 'v2', { dependsOn: ['net'] }));
    await fleet.run('5m');
    expect(await fleet.on('mesh', 'a')).toMatchObject({ reason: 'AwaitingDependency' });
    await fleet.control('cancel', { change: 'part/net' });
    await fleet.run('5m');
    expect(fleet.takeWrites()).toEqual(['10 net/a broken', '11 net/a v1', '15 mesh/a v2']);
  });

  test('leaves the dependents of a killed addon in place, says why, and lets their stage pass', async () => {
    const fleet = await installedChain({ clusters: ['a', 'b'] });
    await fleet.apply(fleet.cluster('a', switchedOff('net')));
    await fleet.run('5m');
    expect(await fleet.on('mesh', 'a')).toMatchObject({ state: 'Done', reason: 'DependencyDisabled' });
    await fleet.apply(part('mesh', 'v2', { dependsOn: ['net'] }));
    await fleet.run('5m');
    expect((await fleet.status()).rollouts.find(({ change }) => change === 'part/mesh').state).toBe('Done');
    expect(await fleet.on('mesh', 'a')).toMatchObject({ state: 'Waiting', reason: 'DependencyDisabled' });
    await fleet.apply(fleet.cluster('a'));
    await fleet.run('5m');
    expect(fleet.takeWrites()).toEqual(['10 net/a gone', '15 mesh/b v2', '20 net/a v1', '21 mesh/a v2']);
  });

  test('keeps a dependency that is narrowed away while a dependent stays', async () => {
    const fleet = await installedChain();
    const { findings } = await fleet.apply(part('net', 'v1', { clusterSelector: { matchLabels: { no: 'one' } } }));
    expect(findings.map(({ code }) => code)).toContain('DependencyMissing');
    await fleet.run('5m');
    expect(await fleet.on('net', 'a')).toMatchObject({ state: 'Waiting', reason: 'StillNeeded' });
    await expect(fleet.delete('Part', 'mesh')).rejects.toThrow('still used by Part/app');
    await fleet.delete('Part', 'app');
    await fleet.delete('Part', 'mesh');
    await fleet.run('5m');
    expect(fleet.takeWrites()).toEqual(['15 app/a gone', '16 mesh/a gone', '17 net/a gone']);
  });

  test('is refused for a change that does not exist, and for a cycle through after', async () => {
    const fleet = await installedChain();
    await expect(fleet.apply(part('x', 'v1', { dependsOn: ['nett'] }))).rejects.toThrow('did you mean "part/net"');
    await expect(fleet.apply(part('net', 'v1', { after: ['part/app'] }))).rejects.toThrow(
      'part/app depends on part/mesh, which depends on part/net, which comes after part/app',
    );
  });
});

describe('after', () => {
  const tier = (name, version, after) =>
    part(name, version, { sequence: undefined, clusterSelector: { matchLabels: { stage: name } }, after });

  test.for([
    ['dev', 'prod'],
    ['prod', 'dev'],
  ])('keeps a tier from moving when the one before fails, arriving as %s, then %s', async (order) => {
    const fleet = await simulateParts({ clusters: ['dev-1', 'prod-1'], settleMs: 30_000 });
    await fleet.apply(tier('prod', 'v1', ['dev']), tier('dev', 'v1'));
    await fleet.run('10m');
    expect(fleet.takeWrites()).toEqual(['0 dev/dev-1 v1', '1 prod/prod-1 v1']);
    const commit = { dev: tier('dev', 'broken'), prod: tier('prod', 'broken', ['dev']) };
    for (const name of order) {
      await fleet.apply(commit[name]);
      await fleet.run('20s');
    }
    await fleet.run('1h');
    expect(fleet.takeWrites().filter((line) => line.includes('prod'))).toEqual([]);
    expect(await fleet.on('prod', 'prod-1')).toMatchObject({ reason: 'AwaitingChange', revision: 1 });
  });

  test('counts promoteThrough as the last stage, and stays satisfied', async () => {
    const fleet = await simulateParts({ clusters: ['dev-1', 'ope-1'], stages: { dev: { soak: '5m' }, ope: {} } });
    await fleet.apply(part('app', 'v1', { after: ['part/net'] }));
    await fleet.run('1m');
    expect((await fleet.on('app', 'dev-1')).message).toContain('does not exist');
    await fleet.apply(part('net', 'v1', { promoteThrough: 'dev' }));
    await fleet.run('7m');
    await fleet.apply(part('net', 'broken', { promoteThrough: 'dev', onFailure: 'Halt' }));
    await fleet.run('1h');
    expect(fleet.takeWrites()).toEqual(['1 net/dev-1 v1', '7 app/dev-1 v1', '8 net/dev-1 broken', '13 app/ope-1 v1']);
  });
});

describe('one disruption per cluster', () => {
  const steps = [
    ['Nodes', 5],
    ['None', 10],
    ['Nodes', 5],
  ];
  const nodes = (name, version = 'v1') => part(name, version, { steps, locksNodes: true });

  test.for([undefined, 3, 7, 11, 15, 19])(
    'two changes take the node lock in turn, with a crash at write %s',
    async (after) => {
      const fleet = await simulateParts({ clusters: ['a'] });
      await fleet.apply(nodes('taint'), nodes('upgrade'));
      fleet.fault = after && { after, lands: true, kills: after % 8 === 3 };
      await fleet.run('10m');
      const [first, second] = fleet.log[0].key.startsWith('taint') ? ['taint', 'upgrade'] : ['upgrade', 'taint'];
      expect(await fleet.on(second, 'a')).toMatchObject({ state: 'Waiting', reason: 'NodeLocked' });
      await fleet.run('1h');
      expect(fleet.log.map(({ key }) => key)).toEqual(
        [first, first, first, second, second, second].map((name) => `${name}/a`),
      );
      expect(fleet.log[3].at - fleet.log[2].at).toBeGreaterThanOrEqual(5);
    },
  );

  test('an addon upgrade waits for a drain but not for a soak, and the next drain waits for it', async () => {
    const fleet = await simulateParts({ clusters: ['a'] });
    const addon = (name, version) => part(name, version, version === 'v1' ? {} : { steps: [['Workloads', 12]] });
    await fleet.apply(addon('dns', 'v1'), addon('log', 'v1'));
    await fleet.run('10m');
    await fleet.apply(nodes('upgrade'));
    await fleet.run('1m');
    fleet.takeWrites();
    await fleet.apply(addon('dns', 'v2'), addon('log', 'v2'), addon('new', 'v1'));
    await fleet.run('1m');
    expect(await fleet.on('dns', 'a')).toMatchObject({ state: 'Waiting', reason: 'ClusterBusy' });
    expect(JSON.stringify(await status(fleet.runtime, 'part/dns'))).toContain('ClusterBusy');
    await fleet.run('14m');
    expect(await fleet.on('upgrade', 'a')).toMatchObject({ state: 'Working', reason: 'ClusterBusy' });
    await fleet.run('1h');
    expect(fleet.takeWrites().sort()).toEqual([
      '11 new/a v1',
      '15 dns/a v2',
      '15 log/a v2',
      '15 upgrade/a v1.1',
      '27 upgrade/a v1.2',
    ]);
  });

  test('a stalled change keeps the lock, and lets an addon in', async () => {
    const fleet = await simulateParts({ clusters: ['a'] });
    await fleet.apply(part('dns', 'v1'), nodes('upgrade', 'stuck'));
    await fleet.run('30m');
    fleet.takeWrites();
    await fleet.apply(part('dns', 'v2'), nodes('taint'));
    await fleet.run('30m');
    expect(fleet.takeWrites()).toEqual(['30 dns/a v2']);
    expect(await fleet.on('taint', 'a')).toMatchObject({ reason: 'NodeLocked' });
  });
});
