import { expect, test } from 'vitest';
import { addonWorkspace, secret } from '../support/addon/addon.ts';
import { resource } from '../support/cli/workspace.ts';
import { cluster } from '../support/sandbox/fleet.ts';

const inProduction = { matchLabels: { environment: 'Ope' } };

test('each cluster gets its own variables, file and Secret, also one that joins later', async () => {
  const app = addonWorkspace({ clusters: ['dev-1', 'ope-1', 'ope-2'] });
  const writeFleet = (mtu) => app.write('fleet/fleet.yaml', resource('Fleet', 'default', { vars: { net: { mtu } } }));
  const own = [cluster('dev-1'), cluster('ope-1', { vars: { net: { zones: ['a', 'b'] } } })];
  const tokenOf = (name) => secret(`token-${name}`, { token: `hush-${name}` });
  writeFleet(1500);
  app.writeClusters(...own);
  app.writeAddon({
    valuesFiles: [{ path: '../clusters/${{ cluster.name }}/values.yaml', optional: true }],
    values: { shown: { net: '${{ cluster.vars.net }}' } },
    valuesFrom: [
      { secretRef: { name: 'token-${{ cluster.name }}', key: 'token' }, targetPath: 'shown.token' },
      { secretRef: { name: 'proxy', key: 'url', optional: true }, targetPath: 'shown.proxy' },
    ],
  });
  app.write('clusters/ope-1/values.yaml', { shown: { size: 'large' } });
  app.write('clusters/ope-2/values.yaml', { shown: { size: 'huge' } });
  app.write('fleet/secrets.yaml', tokenOf('dev-1'));
  expect((await app.expecting(2, 'apply -f fleet')).stderr).toContain('no key "token" in Secret token-ope-1');

  app.write('fleet/secrets.yaml', tokenOf('dev-1'), tokenOf('ope-1'));
  await app.expecting(0, 'run -f fleet');
  expect(await app.shown('dev-1')).toEqual({ net: { mtu: 1500 }, token: 'hush-dev-1' });
  expect(await app.shown('ope-1')).toEqual({
    net: { mtu: 1500, zones: ['a', 'b'] },
    size: 'large',
    token: 'hush-ope-1',
  });

  // The cluster is applied by itself, so its values can only come from the stored revision.
  await app.expecting(0, ['run', '-f', app.write('joining.yaml', cluster('ope-2'), tokenOf('ope-2'))]);
  expect(await app.shown('ope-2')).toEqual({ net: { mtu: 1500 }, size: 'huge', token: 'hush-ope-2' });
  expect((await app.json('history addon/app')).revisions).toHaveLength(1);

  app.writeSequence({ ope: { approval: true } });
  app.write('fleet/proxy.yaml', secret('proxy', { url: 'hush-proxy' }));
  writeFleet(9000);
  const planned = await app.expecting(0, 'plan -f fleet');
  expect(planned.stdout).toContain('edit of Secret proxy and variable net');
  expect(planned.all).not.toContain('hush');
  await app.sluice('run -f fleet');
  expect(await app.shown('dev-1')).toMatchObject({ net: { mtu: 9000 }, proxy: 'hush-proxy' });
  expect([await app.history('ope-1'), await app.history('ope-2')]).toEqual([['1.0.0 deployed'], ['1.0.0 deployed']]);

  // A backup without secrets lacks the optional one, which must not be taken off the cluster that has it.
  await app.expecting(0, 'export bare.json');
  await app.expecting(0, 'restore bare.json --state bare');
  await app.sluice('run -f fleet/secrets.yaml -f joining.yaml --state bare --timeout 5s');
  expect(await app.shown('dev-1')).toMatchObject({ proxy: 'hush-proxy' });
  expect(await app.history('ope-1')).toEqual(['1.0.0 deployed']);

  await app.expecting(0, 'approve addon/app');
  await app.expecting(0, 'run');
  expect(await app.shown('ope-1')).toMatchObject({ net: { mtu: 9000, zones: ['a', 'b'] }, proxy: 'hush-proxy' });
});

test('a cluster that joins together with its required file is installed once, with that file', async () => {
  const app = addonWorkspace({ clusters: ['dev-1', 'ope-1'] });
  app.writeClusters(cluster('dev-1'));
  app.writeAddon({ valuesFiles: ['../clusters/${{ cluster.name }}.yaml'] });
  app.write('clusters/dev-1.yaml', { shown: { size: 'small' } });
  await app.expecting(0, 'run -f fleet');

  app.writeSequence({ dev: { soak: '24h' } });
  app.writeClusters(cluster('dev-1'), cluster('ope-1'));
  app.write('clusters/ope-1.yaml', { shown: { size: 'large' } });
  await app.expecting(0, 'run -f fleet --timeout 1m');
  expect([await app.history('ope-1'), await app.shown('ope-1')]).toEqual([['1.0.0 deployed'], { size: 'large' }]);
});

test('an override gives production other manifests, and an edit for production alone does not soak in dev', async () => {
  const app = addonWorkspace({ clusters: ['dev-1', 'ope-1'] });
  const namesOn = async (name) =>
    (await app.get(name, 'configmaps', '--selector=sluice.dev/addon')).items.map(({ metadata }) => metadata.name);
  const writeAddon = (overrides) =>
    app.writeAddon(
      { valuesFiles: [{ path: '../clusters/${{ cluster.name }}.yaml', optional: true }] },
      { manifests: [{ path: '../base', overrides }] },
    );
  app.write('base/objects.yaml', app.configMap('both', { size: 'small' }), app.configMap('debug'));
  app.write('ope/objects.yaml', app.configMap('both', { size: 'large' }), app.configMap('quota'));
  writeAddon(undefined);
  await app.expecting(0, 'run -f fleet');
  const writesToDev = app.ownWrites('dev-1');

  app.writeSequence({ dev: { soak: '24h' } });
  writeAddon([{ selector: inProduction, path: '../ope' }]);
  app.write('clusters/ope-1.yaml', { shown: { size: 'large' } });
  const hoursPlanned = async () => {
    const [{ stages }] = JSON.parse((await app.expecting(0, 'plan -f fleet -o json')).stdout).rollouts;
    return Math.round((Date.parse(stages.at(-1).start) - Date.parse(stages[0].start)) / 3_600_000);
  };
  expect(await hoursPlanned()).toBe(0);
  await app.expecting(0, 'run -f fleet --timeout 2m');
  expect([await namesOn('dev-1'), await namesOn('ope-1')]).toEqual([
    ['both', 'debug'],
    ['both', 'quota'],
  ]);
  expect([(await app.get('ope-1', 'configmap/both')).data.size, (await app.shown('ope-1')).size]).toEqual([
    'large',
    'large',
  ]);
  expect(app.ownWrites('dev-1')).toEqual(writesToDev);

  await app.expecting(0, 'rollback addon/app');
  await app.expecting(0, 'run');
  expect(await namesOn('ope-1')).toEqual(['both', 'debug']);

  app.write('base/objects.yaml', app.configMap('both', { size: 'medium' }), app.configMap('debug'));
  expect(await hoursPlanned()).toBe(24);
  await app.sluice('run -f fleet --timeout 10s');
  expect((await app.json('status')).rollouts[0].stages[0].state).toBe('Soaking');
  expect(await namesOn('ope-1')).toEqual(['both', 'debug']);
});
