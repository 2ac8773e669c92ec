import { expect, onTestFinished, test } from 'vitest';
import { serveRepository } from '../../src/sandbox/git-server.ts';
import { addonWorkspace, secret } from '../support/addon/addon.ts';
import { resource } from '../support/cli/workspace.ts';
import { ageKey } from '../support/inputs/sops.ts';
import { cluster } from '../support/sandbox/fleet.ts';
import { hubSuite } from '../support/sandbox/hub-suite.ts';
import { workingCopy } from '../support/sources/repository.ts';

const { hub, replicaWithWebhook, withHubKubeconfig, expectApplied, until } = hubSuite();

test("a Source in a hub delivers a cluster's encrypted file, its variables and its override", async () => {
  const [app, key] = [addonWorkspace(), await ageKey()];
  const { commit } = await workingCopy(app.root);
  const { url, close } = await serveRepository(app.root);
  onTestFinished(close);
  const writeZones = (...zones) => app.writeClusters(cluster('dev-1', { vars: { net: { zones, proxy: null } } }));
  writeZones('a');
  for (const name of ['dev-1', 'ope-1'])
    app.write(`clusters/${name}/values.yaml`, await key.encrypt(`shown: { password: hunter-${name} }`, 'yaml'));
  app.writeAddon(
    {
      valuesFiles: ['../clusters/${{ cluster.name }}/values.yaml'],
      values: { shown: { zones: '${{ cluster.vars.net.zones }}' } },
      valuesFrom: [
        { secretRef: { name: 'token-${{ cluster.name }}', key: 'a', optional: true }, targetPath: 'shown.token' },
      ],
    },
    {
      manifests: [
        { overrides: [{ selector: { matchLabels: { environment: 'Dev' } }, inline: app.configMap('debug') }] },
      ],
    },
  );
  await commit({ '.gitignore': '.sluice\nhelm*\n' });
  process.env.SLUICE_SOPS = key.env.SLUICE_SOPS;
  onTestFinished(() => void delete process.env.SLUICE_SOPS);
  await replicaWithWebhook(app);
  await expectApplied(secret('keys', { 'team.agekey': key.identity }));
  const decryption = { secretRef: { name: 'keys' } };
  await expectApplied(resource('Source', 'platform', { git: { url }, paths: ['fleet'], interval: '24h', decryption }));
  await until('source/platform', 'condition=Ready');
  await until('addon/app', 'condition=Ready');
  expect(await app.shown('dev-1')).toEqual({ password: 'hunter-dev-1', zones: ['a'] });
  expect(await app.exists('dev-1', 'configmap/debug')).toBe(true);

  writeZones('a', 'b');
  await commit({}, 'Add a zone');
  await app.expecting(0, 'source sync platform --hub admin', withHubKubeconfig());
  await expect.poll(async () => (await app.shown('dev-1')).zones).toEqual(['a', 'b']);
  await expectApplied(secret('token-dev-1', { a: 'hunter-token' }));
  await expect.poll(async () => (await app.shown('dev-1')).token).toBe('hunter-token');
  const stored = await hub.json('get', 'addons,rollouts,deliveries');
  expect(stored.items.flatMap(({ spec }) => (spec.edit ? spec.summary : [])).sort()).toEqual([
    'edit of Secret token-dev-1',
    'edit of variable net',
  ]);
  expect(JSON.stringify(stored)).not.toContain('hunter');
});
