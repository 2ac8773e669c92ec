import { readdirSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { NotSigned, verifyCosignSignature } from '../../../src/system/process/cosign.ts';
import { workspace } from '../../support/cli/workspace.ts';
import { cosignKey, cosignProgram, deadEndProxy } from '../../support/inputs/cosign.ts';
import { certificate } from '../../support/servers/api-server.ts';
import { packChart } from '../../support/servers/chart-servers.ts';
import { chartRegistry, publisher } from '../../support/servers/registry.ts';

async function setUp({ login, tls } = {}) {
  const { root, write } = workspace();
  const registry = await chartRegistry({ login, tls });
  const chart = dirname(write('app/Chart.yaml', { apiVersion: 'v2', name: 'app', version: '1.0.0' }));
  const digest = await registry.publish('1.0.0', await packChart(chart));
  const reference = `${registry.url.replace('oci://', '')}/app@${digest}`;
  const [trusted, stranger] = [await cosignKey(root, { ca: tls?.cert }), await cosignKey(root, { ca: tls?.cert })];
  const proxy = await deadEndProxy();
  const options = {
    env: { ...proxy.env, HOME: root, SLUICE_COSIGN: await cosignProgram() },
    scratch: join(root, 'scratch'),
    signal: new AbortController().signal,
  };
  const keys = { name: 'signers', data: { 'a.pub': trusted.publicKey } };
  const verify = (fields) => verifyCosignSignature({ reference, keys, plainHTTP: !tls, ...fields }, options);
  return { registry, write, chart, reference, trusted, stranger, proxy, options, verify };
}

test.each(['3', '2.6.0'])('a signature by cosign %s counts only if its key is trusted', async (version) => {
  const { reference, trusted, stranger, proxy, verify } = await setUp();
  await expect(verify()).rejects.toThrow(NotSigned);
  await stranger.sign(reference, version);
  await expect(verify()).rejects.toThrow(NotSigned);
  await trusted.sign(reference, version);
  expect(await verify()).toBe('a.pub');
  expect(proxy.asked()).toEqual([]);
});

test("a stranger's bundle does not hide a .sig tag by any of the keys", async () => {
  const { reference, trusted, stranger, verify, options } = await setUp();
  await stranger.sign(reference, '3');
  await trusted.sign(reference, '2.6.0');
  const unused = await cosignKey(options.env.HOME);
  const data = { 'a.pub': unused.publicKey, 'b.pub': `\uFEFF${trusted.publicKey.replaceAll('\n', '\r\n')}` };
  expect(await verify({ keys: { name: 'signers', data } })).toBe('b.pub');
});

test.each([
  ['3', ''],
  ['2.6.0', '.sig'],
])('a signature by cosign %s does not count for another digest that it is copied to', async (version, suffix) => {
  const { registry, write, chart, reference, trusted, verify } = await setUp();
  await trusted.sign(reference, version);
  write('app/values.yaml', { replaced: true });
  const [repository, signed] = reference.split('@');
  const unsigned = await registry.publish('1.0.0', await packChart(chart));

  const login = { authorization: `Basic ${btoa(`${publisher.username}:${publisher.password}`)}` };
  const query = 'service=registry&scope=repository:charts/app:pull,push';
  const { token } = await (await fetch(`${registry.tokens.url}/token?${query}`, { headers: login })).json();
  const authorization = `Bearer ${token}`;
  const tagOf = (digest) => `http://${repository.replace('/', '/v2/')}/manifests/${digest.replace(':', '-')}${suffix}`;
  const accept = 'application/vnd.oci.image.index.v1+json, application/vnd.oci.image.manifest.v1+json';
  const original = await fetch(tagOf(signed), { headers: { authorization, accept } });
  const headers = { authorization, 'content-type': original.headers.get('content-type') };
  expect((await fetch(tagOf(unsigned), { method: 'PUT', headers, body: await original.text() })).status).toBe(201);

  await expect(verify({ reference: `${repository}@${unsigned}` })).rejects.toThrow(NotSigned);
});

test('an attestation by a trusted key is no signature', async () => {
  const { reference, trusted, verify } = await setUp();
  await trusted.attest(reference);
  await expect(verify()).rejects.toThrow(NotSigned);
});

test.each(['3', '2.6.0'])('a private registry is reached with its login and CA (cosign %s)', async (version) => {
  const [login, tls] = [{ username: 'reader', password: 'correct horse' }, await certificate('registry')];
  const { reference, trusted, verify, options } = await setUp({ login, tls });
  await trusted.sign(reference, version);
  expect(await verify({ login: { ...login, ca: tls.cert } })).toBe('a.pub');
  await expect(verify({ login })).rejects.toThrow(/^cosign cannot read the signatures of /);
  await expect(verify({ login: { ...login, password: 'wrong horse', ca: tls.cert } })).rejects.toThrow(
    /^cosign cannot read .*incorrect username or password/,
  );
  expect(readdirSync(options.scratch)).toEqual([]);
});

test('bad input and a missing program are named', async () => {
  const { verify, options } = await setUp();
  await expect(verify({ reference: '127.0.0.1/app:1.0.0' })).rejects.toThrow('does not name a digest');
  await expect(verify({ keys: { name: 's', data: { a: '' } } })).rejects.toThrow('no key whose name ends in .pub');
  await expect(verify({ keys: { name: 's', data: { 'a.pub': 'a' } } })).rejects.toThrow('must be a public key');
  options.env.SLUICE_COSIGN = '/missing';
  await expect(verify()).rejects.toThrow('install cosign 3');
});
