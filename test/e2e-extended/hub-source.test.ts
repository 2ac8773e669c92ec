import { createHmac } from 'node:crypto';
import { expect, onTestFinished, test } from 'vitest';
import { serveRepository } from '../../src/sandbox/git-server.ts';
import { addonWorkspace, secret } from '../support/addon/addon.ts';
import { deliveredBy, writeEncrypted } from '../support/addon/encrypted.ts';
import { resource } from '../support/cli/workspace.ts';
import { ageKey } from '../support/inputs/sops.ts';
import { hubSuite } from '../support/sandbox/hub-suite.ts';
import { workingCopy } from '../support/sources/repository.ts';

const { hub, replica, replicaWithWebhook, withHubKubeconfig, expectApplied, until, warningsOf } = hubSuite();

test("with the chart's own account, a Source in a hub decrypts, applies and prunes, and a standby takes its webhook", async () => {
  const [app, key] = [addonWorkspace(), await ageKey()];
  const { commit } = await workingCopy(app.root);
  const { url, close } = await serveRepository(app.root);
  onTestFinished(close);
  await writeEncrypted(app, key, 'hunter-one');
  await commit({ '.gitignore': '.sluice\nhelm*\n' });
  process.env.SLUICE_SOPS = key.env.SLUICE_SOPS;
  onTestFinished(() => void delete process.env.SLUICE_SOPS);
  const leader = await replicaWithWebhook(app);
  const standby = await replica(app);

  const local = await hub.apply(resource('Source', 'platform', { git: { url: 'file:///srv/fleet.git' } }));
  expect(local.stderr).toContain('must start with https:// or ssh://');
  const spec = {
    git: { url },
    paths: ['fleet'],
    interval: '24h',
    prune: true,
    decryption: { secretRef: { name: 'keys' } },
    webhook: { secretRef: { name: 'keys' } },
  };
  await expectApplied(resource('Source', 'platform', spec));
  await until('source/platform', 'condition=Stalled');
  await expectApplied(secret('keys', { 'team.agekey': key.identity, token: 'hook' }));
  await until('source/platform', 'condition=Ready');
  await until('addon/app', 'condition=Ready');
  expect(await deliveredBy(app, 'dev-1')).toEqual(['hunter-one', 'hunter-one', 'hunter-one', 'hunter-login']);
  expect((await hub.json('get', 'secret/login')).metadata.annotations).toEqual({ 'sluice.dev/set': 'platform' });

  app.writeChart('2.0.0');
  const id = await commit({}, 'Release 2.0.0');
  const headers = { 'x-hub-signature-256': `sha256=${createHmac('sha256', 'hook').update('{}').digest('hex')}` };
  expect(
    (await fetch(`${standby.url}/api/v1/sources/platform/webhook`, { method: 'POST', body: '{}', headers })).status,
  ).toBe(200);
  await expect.poll(() => app.tag('dev-1')).toBe('2.0.0');
  const { items } = await hub.json('get', 'rollouts');
  expect(items.find((each) => each.spec.revision === 2).spec.commit).toMatchObject({ id, subject: 'Release 2.0.0' });

  await commit({ 'fleet/addon.yaml': null });
  expect((await app.expecting(0, 'source sync platform --hub admin', withHubKubeconfig())).stdout).toContain(
    '1 withdrawing',
  );
  await until('addon/app', 'delete');
  expect(await app.history('dev-1')).toEqual([]);
  expect(warningsOf(leader).map(({ msg }) => msg)).toEqual(['SourceFailed']);
});
