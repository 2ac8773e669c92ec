import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { addonWorkspace } from '../support/addon/addon.ts';
import { deliveredBy, writeEncrypted } from '../support/addon/encrypted.ts';
import { blocksOf } from '../support/cli/docs-examples.ts';
import { ageKey } from '../support/inputs/sops.ts';
import { hubSuite } from '../support/sandbox/hub-suite.ts';

const { hub, withHubKubeconfig, replicaWithWebhook, renderFleet, expectApplied, until, control } = hubSuite();

test('a hub delivers encrypted files, and only its Secrets have their plaintext', async () => {
  const [app, key] = [addonWorkspace(), await ageKey()];
  await writeEncrypted(app, key, 'hunter-1');
  await replicaWithWebhook(app);
  await app.expecting(0, 'apply -f fleet --hub admin', { env: { ...withHubKubeconfig().env, ...key.env } });
  await until('addon/app', 'condition=Ready');
  expect(await deliveredBy(app, 'dev-1')).toEqual(['hunter-1', 'hunter-1', 'hunter-1', 'hunter-login']);

  const store = await hub.store();
  const { items } = await hub.json('get', 'addons,rollouts,deliveries,content,auditevents');
  const digests = items.flatMap(({ kind, spec }) => (kind === 'Content' ? spec.digest : []));
  const content = await Promise.all(digests.map(async (digest) => String(await store.content.get(digest))));
  expect(content.join()).toContain('sluice-sops.');
  expect(JSON.stringify([items, content])).not.toMatch(/hunter|aHVudGVy/);
});

/**
 * Writes an ExternalSecret's target as the operator's `externalsecret_controller.go` does: with its owner, its labels
 * and a hash of the data, by a create or by an update of the whole Secret.
 */
async function syncExternalSecret(verb, { apiVersion, kind, metadata, spec }, remote, labels = {}) {
  const values = spec.data.map(({ secretKey, remoteRef }) => [
    secretKey,
    btoa(remote[remoteRef.key][remoteRef.property]),
  ]);
  const secret = {
    apiVersion: 'v1',
    kind: 'Secret',
    metadata: {
      name: spec.target.name,
      namespace: metadata.namespace,
      labels: {
        'reconcile.external-secrets.io/managed': 'true',
        'reconcile.external-secrets.io/created-by': 'a',
        ...labels,
      },
      annotations: { 'reconcile.external-secrets.io/data-hash': String(values.join().length) },
      // A hub without the operator has no such kind, so its garbage collector leaves the Secret alone.
      ownerReferences: [{ apiVersion, kind, name: metadata.name, uid: 'a', controller: true }],
    },
    data: Object.fromEntries(values),
  };
  await hub.kubectl([verb, '-f', '-'], { input: JSON.stringify(secret) });
}

test("the guide's recipe for External Secrets delivers a value, and stages its rotation", async () => {
  const blocks = blocksOf('docs/guides/encrypt-secrets.md', 'yaml').map((text) => parse(text));
  const external = blocks.find(({ kind }) => kind === 'ExternalSecret');
  const { valuesFrom } = blocks.at(-1).spec.helmCharts[0];
  const app = addonWorkspace({ clusters: ['dev-1', 'ope-1'] });
  const tokenOn = async (context) =>
    JSON.parse((await app.helm(context, ['get', 'values', 'app', '-o', 'json'])).stdout).auth.token;
  const vault = (token) => ({ 'platform/web': { token } });
  app.writeAddon({ valuesFrom });
  await replicaWithWebhook(app);

  // The Addon may arrive before the operator has written the Secret.
  await expectApplied(await renderFleet(app));
  await syncExternalSecret('create', external, vault('first'));
  await until('addon/app', 'condition=Ready');
  expect([await tokenOn('dev-1'), await tokenOn('ope-1')]).toEqual(['first', 'first']);

  app.writeSequence({ ope: { approval: true } });
  await expectApplied(await renderFleet(app));
  await syncExternalSecret('replace', external, vault('first'), { team: 'web' });
  await syncExternalSecret('replace', external, vault('second'));
  await until('addon/app', 'jsonpath={.status.reason}=AwaitingApproval');
  expect([await tokenOn('dev-1'), await tokenOn('ope-1')]).toEqual(['second', 'first']);
  await control(2, { approved: ['ope'] });
  await expect.poll(() => tokenOn('ope-1')).toBe('second');
  expect(await app.history('dev-1')).toEqual(['1.0.0 superseded', '1.0.0 deployed']);
});
