import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { addonWorkspace } from '../support/addon/addon.ts';
import { deliveredBy, writeEncrypted } from '../support/addon/encrypted.ts';
import { startReplica } from '../support/cli/replica.ts';
import { ageKey } from '../support/inputs/sops.ts';

const [key, stranger] = [await ageKey(), await ageKey()];
const [withKey, withoutKey] = [{ env: key.env }, { env: stranger.env }];
const plaintext = /hunter|aHVudGVy/;

test('encrypted files are planned without the key, delivered in stages with it, and rolled back without it', async () => {
  const app = addonWorkspace({ clusters: ['dev-1', 'ope-1'] });
  const printed = [];
  const expecting = async (...args) => {
    const result = await app.expecting(...args);
    printed.push(result.all);
    return result;
  };
  const plan = async (options) => JSON.parse((await expecting(0, 'plan -f fleet -o json', options)).stdout);
  await writeEncrypted(app, key, 'hunter-1');

  await expecting(0, 'validate -f fleet', { env: { SLUICE_SOPS: 'missing' } });
  expect((await plan(withoutKey)).differences).not.toEqual([]);
  for (const command of ['apply', 'run']) {
    const { stderr } = await expecting(2, `${command} -f fleet`, withoutKey);
    for (const file of ['values', 'objects', 'fleet/login']) expect(stderr).toContain(`${file}.enc.yaml: is encrypted`);
  }
  expect((await expecting(2, 'render -f fleet --secrets', withKey)).stderr).toContain('values.enc.yaml: is encrypted');
  expect((await app.json('get addons')).items).toEqual([]);

  await expecting(0, 'run -f fleet', withKey);
  expect(await deliveredBy(app, 'ope-1')).toEqual(['hunter-1', 'hunter-1', 'hunter-1', 'hunter-login']);
  const writes = app.ownWrites('dev-1');
  await expecting(0, 'run -f fleet', withKey);
  expect(app.ownWrites('dev-1')).toEqual(writes);
  const unchanged = await plan(withoutKey);
  expect(unchanged.differences).toEqual([]);
  expect(unchanged.resources.filter(({ result }) => result !== 'unchanged')).toEqual([]);

  app.writeSequence({ ope: { approval: true } });
  await writeEncrypted(app, key, 'hunter-2');
  const { stdout: token } = await app.expecting(0, 'token create job --role=viewer');
  const server = await startReplica(app);
  const throughServer = { env: { ...key.env, SLUICE_SERVER: server.url, SLUICE_TOKEN: token } };
  for (const options of [withKey, withoutKey, throughServer]) {
    const { differences, findings } = await plan(options);
    expect(differences.map(({ summary }) => summary)).toEqual([
      expect.stringContaining('upgrade app-1.0.0 with changed values'),
      expect.stringMatching(/^Manifests: update .*Secret.*ConfigMap|^Manifests: update .*ConfigMap.*Secret/),
    ]);
    expect(findings.filter(({ severity }) => severity !== 'Info')).toEqual([]);
  }
  await server.end('SIGTERM');
  await expecting(3, 'run -f fleet', withKey);
  expect(await deliveredBy(app, 'dev-1')).toEqual(['hunter-2', 'hunter-2', 'hunter-2', 'hunter-login']);
  expect(await deliveredBy(app, 'ope-1')).toEqual(['hunter-1', 'hunter-1', 'hunter-1', 'hunter-login']);

  await expecting(0, 'rollback addon/app');
  printed.push((await app.sluice('run')).all);
  expect(await deliveredBy(app, 'dev-1')).toEqual(['hunter-1', 'hunter-1', 'hunter-1', 'hunter-login']);

  for (const command of ['status', 'history --all', 'get addons -o yaml', 'get deliveries -o yaml', 'export bare.json'])
    printed.push((await app.sluice(command)).all);
  expect([...printed, ...app.helmCalls(), JSON.stringify(server.log())].join('\n')).not.toMatch(plaintext);
  expect(readFileSync(join(app.root, 'bare.json'), 'utf8')).not.toMatch(plaintext);
});

test('a state that was restored without its Secrets delivers no stand-in, and goes on once the files are applied', async () => {
  const app = addonWorkspace();
  await writeEncrypted(app, key, 'hunter-1');
  await app.expecting(0, 'apply -f fleet', withKey);
  await app.expecting(0, 'export bare.json');
  expect((await app.expecting(0, 'restore bare.json --state bare')).stderr).toContain(
    'apply the encrypted files again',
  );
  expect((await app.sluice('run --state bare --timeout 3s')).all).toContain('which is missing');
  expect(app.ownWrites('dev-1')).toEqual([]);
  await app.expecting(0, 'run --state bare -f fleet', withKey);
  expect(await deliveredBy(app, 'dev-1')).toEqual(['hunter-1', 'hunter-1', 'hunter-1', 'hunter-login']);
});
