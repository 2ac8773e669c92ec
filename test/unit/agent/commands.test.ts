import { expect, test } from 'vitest';
import { parseAllDocuments } from 'yaml';
import { newToken } from '../../../src/agent/protocol.ts';
import { clusterType } from '../../../src/model/resources/cluster.ts';
import { fleetType } from '../../../src/model/resources/fleet.ts';
import { agentFleet, connectedFleet, fileWith } from '../../support/agent/in-process.ts';
import { inProcess } from '../../support/cli/in-process.ts';
import { resource } from '../../support/cli/workspace.ts';
import { certificate } from '../../support/servers/api-server.ts';
import { apiOn } from '../../support/servers/sluice-api.ts';

const server = '--server=https://sluice.example.com';
const token = newToken('shop-1');
const manifests = (...args) => inProcess(['agent', 'manifests', ...args]);
const objectsIn = ({ stdout }) => parseAllDocuments(stdout).map((each) => each.toJS());

test('only the Secret with the token is particular to a cluster', async () => {
  const own = objectsIn(await manifests('shop-1', server, `--token-file=${fileWith(token)}`));
  const isSecret = ({ kind }) => kind === 'Secret';
  expect(own.filter(isSecret)).toMatchObject([{ stringData: { token } }]);
  expect(own.filter((each) => !isSecret(each))).toEqual(objectsIn(await manifests(server)));
  expect(JSON.stringify(own).split(token)).toHaveLength(2);
});

test('files as Windows saves them give the same objects, and a private key beside a certificate is left out', async () => {
  const { cert, key } = await certificate('authority');
  const print = (tokenFile, caFile) =>
    manifests('shop-1', server, `--token-file=${fileWith(tokenFile)}`, `--ca-file=${fileWith(caFile)}`);
  const saved = (text) => Buffer.from(`\uFEFF${text}\n`.replaceAll(/\r?\n/g, '\r\n'), 'utf16le');
  const clean = await print(token, cert);
  expect(clean.stdout).toContain(cert.split('\n')[1].trim());
  expect(await print(saved(token), saved(`${key}\n${cert}`))).toEqual(clean);
});

test.each([
  [() => ['shop-1'], '--server must be the address that the agent dials'],
  [() => ['--server=http://sluice.example.com'], 'the tunnel would be unencrypted'],
  [() => ['shop-2', server, `--token-file=${fileWith(token)}`], 'the token is for cluster shop-1, not shop-2'],
  [() => [server, `--token-file=${fileWith(`sluice_ci_${'0'.repeat(64)}`)}`], 'one token from "sluice agent token"'],
  [() => [server, `--token-file=${token}`], 'cannot read the token file'],
  [() => [token, server], 'the argument must be the name of a Cluster'],
  [() => [server, `--ca-file=${fileWith(token)}`], 'it holds no PEM certificate'],
  [() => [server, '--namespace=Shop'], '--namespace must be'],
])('bad input is refused, and no token is shown (%#)', async (args, words) => {
  const { status, stdout, stderr } = await manifests(...args());
  expect({ status, stdout, stderr }).toEqual({ status: 2, stdout: '', stderr: expect.stringContaining(words) });
  expect(stderr).not.toContain(token);
});

test('tokens are created, listed and revoked through a server', async () => {
  const { runtime, store } = await agentFleet();
  await store.create(fleetType, resource('Fleet', 'retail', {}));
  const { url, tokens } = await apiOn(runtime);
  const agent = (...args) => inProcess(['agent', ...args], { SLUICE_SERVER: url, SLUICE_TOKEN: tokens.operator });
  expect((await agent('token', 'shop-1', '--lifetime=2d')).stdout).toMatch(/^sluice-agent_shop-1_\w{64}\n$/);
  expect((await agent('list')).stdout).toMatch(/^shop-1 +AwaitingEnrolment +0 .*\nshop-2 +NotEnrolled/m);
  expect(await agent('rotate', 'shop-1')).toMatchObject({
    status: 1,
    stderr: expect.stringContaining('no key to rotate'),
  });
  expect((await agent('revoke', 'shop-1')).status).toBe(0);
  expect((await store.get(clusterType, 'shop-1')).status.agent).toEqual({ revoked: expect.any(String) });
});

test('a tunnel on record is shown as Connected only while a controller runs', async () => {
  const { runtime, store } = await connectedFleet();
  await store.create(fleetType, resource('Fleet', 'retail', {}));
  // A store in memory has no lock file.
  let holder;
  store.lockHolder = async () => holder;
  const { url, tokens } = await apiOn(runtime);
  const list = () => inProcess(['agent', 'list'], { SLUICE_SERVER: url, SLUICE_TOKEN: tokens.operator });
  expect(await list()).toMatchObject({
    stdout: expect.stringMatching(/^shop-1 +Unknown/m),
    stderr: expect.stringContaining('no controller is running'),
  });
  holder = 'a controller';
  expect(await list()).toMatchObject({ stdout: expect.stringMatching(/^shop-1 +Connected/m), stderr: '' });
});

test("the tunnel's own path may be given with the server's address", async () => {
  expect(await manifests(`${server}/agent/tunnel`)).toEqual(await manifests(server));
});

test('Clusters that each have an agent are not taken for duplicates, and agentOf must name one of them', async () => {
  const cluster = (name, spec = '') =>
    `apiVersion: sluice.dev/v1alpha1\nkind: Cluster\nmetadata: {name: ${name}}\nspec: {connection: {agent: true}, ${spec}}\n`;
  const under = (name) => `provider: {clusterApi: {connection: {agentOf: ${name}}, namespace: fleet, name: b}}`;
  const validate = (...documents) => inProcess(['validate', '-f', fileWith(documents.join('---\n'))]);
  expect(await validate(cluster('site'), cluster('b', under('site')))).toMatchObject({ status: 0, stderr: '' });
  expect((await validate(cluster('site'), cluster('b', under('stie')))).stderr).toContain('did you mean "site"');
});
