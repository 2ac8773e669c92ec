import { rm } from 'node:fs/promises';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { Kubeconfig } from '../../../src/kube/auth/kubeconfig.ts';
import { toYaml } from '../../../src/yaml/index.ts';
import { workspace } from '../../support/cli/workspace.ts';
import { certificate, clientFor, scriptedServer } from '../../support/servers/api-server.ts';

const config = (name, { cluster = {}, user = {} } = {}) => ({
  clusters: [{ name, cluster: { server: 'https://127.0.0.1:1', ...cluster } }],
  users: [{ name, user }],
  contexts: [{ name, context: { cluster: name, user: name } }],
});

test('files are merged: the first to define a name wins, and a missing or empty file is passed over', async () => {
  const { root, write } = workspace();
  const merged = await Kubeconfig.load([
    join(root, 'missing'),
    write('empty', ''),
    write('first', { 'current-context': '', users: [{ name: 'dev', user: { token: 'first' } }], clusters: null }),
    write('second', { ...config('dev', { user: { token: 'second' } }), 'current-context': 'dev' }),
    write('third', { ...config('ope'), 'current-context': 'ope' }),
  ]);
  expect(merged.contexts()).toEqual(['dev', 'ope']);
  expect(merged.access().user).toEqual({ token: 'first' });
});

test('paths are relative to their file, and files are read again when they are rotated', async () => {
  const { write } = workspace();
  const server = await scriptedServer();
  const issue = async (name) => {
    const { cert, key } = await certificate(name);
    for (const [file, text] of Object.entries({ cert, key, token: `${name}\n` })) write(`keys/${file}`, text);
  };
  write('kube/ca', server.ca);
  const cluster = { server: server.url, 'certificate-authority': 'ca' };
  const user = { tokenFile: '../keys/token', 'client-certificate': '../keys/cert', 'client-key': '../keys/key' };
  const client = clientFor((await Kubeconfig.load([write('kube/config', config('dev', { cluster, user }))])).access());
  for (const name of ['old', 'new']) {
    await issue(name);
    expect(await client.call('GET', '/')).toEqual({ authorization: `Bearer ${name}`, certificate: name });
  }
});

test('a plugin with a slash is relative to its file, and a bare one is left to PATH', async () => {
  const { root, write } = workspace();
  const commandOf = async (command) => {
    const file = write('config', config('dev', { user: { exec: { apiVersion: 'v1', command } } }));
    return (await Kubeconfig.load([file])).access().user.exec.command;
  };
  expect([await commandOf('./bin/login'), await commandOf('login')]).toEqual([join(root, 'bin/login'), 'login']);
});

test('a file as PowerShell saves it reads the same', async () => {
  const text = `\ufeff${toYaml(config('dev', { user: { token: 'a' } }))}`.replaceAll('\n', '\r\n');
  const file = workspace().write('config', Buffer.from(text, 'utf16le'));
  expect((await Kubeconfig.load([file])).access('dev').user).toEqual({ token: 'a' });
});

test.each([
  ['exec', { user: { exec: { apiVersion: 'v1', command: 'true' } } }],
  ['tokenFile', { user: { tokenFile: 'token' } }],
  ['client-certificate', { user: { 'client-certificate': 'cert' } }],
  ['client-key', { user: { 'client-key': 'key' } }],
  ['certificate-authority', { cluster: { 'certificate-authority': 'ca' } }],
])('a stored kubeconfig may not use %s', (field, entries) => {
  expect(() => Kubeconfig.selfContained(toYaml(config('dev', entries)), 'it')).toThrow(`it uses "${field}"`);
});

test.each([
  [toYaml(config('dev-1')), /no context "dev-2".*dev-1/],
  [toYaml({ ...config('dev-2'), users: [] }), /no user "dev-2"/],
  [toYaml({ ...config('dev-2'), clusters: [] }), /names no cluster with a server/],
  [toYaml(config('dev-2', { cluster: { server: 'https://a b' } })), /is not a URL/],
  ['users: [{ token: "hush', /^it is not a valid kubeconfig(?!.*hush)/s],
])('a mistake is named: %#', (text, message) => {
  expect(() => Kubeconfig.selfContained(text, 'it').access('dev-2')).toThrow(message);
});

test('every field of an impersonation is sent', async () => {
  const server = await scriptedServer();
  const user = { as: 'ann', 'as-uid': '7', 'as-groups': ['ops'], 'as-user-extra': { 'example.com/scopes': ['view'] } };
  const access = Kubeconfig.selfContained(toYaml(config('dev', { user })), 'kc').access();
  await server.client({ user: access.user }).call('GET', '/');
  expect(server.requests[0].headers).toMatchObject({
    'impersonate-user': 'ann',
    'impersonate-uid': '7',
    'impersonate-group': 'ops',
    'impersonate-extra-example.com%2fscopes': 'view',
  });
});

test('a loader parses its files again only when one has changed, appeared or gone', async () => {
  const space = workspace();
  const load = Kubeconfig.loader([join(space.root, 'first'), space.write('second', toYaml(config('b')))]);
  expect(await load()).toBe(await load());
  space.write('second', toYaml(config('c')));
  expect((await load()).contexts()).toEqual(['c']);
  const first = space.write('first', toYaml(config('a')));
  expect((await load()).contexts()).toEqual(['a', 'c']);
  await rm(first);
  expect((await load()).contexts()).toEqual(['c']);
});
