import { randomBytes } from 'node:crypto';
import { describe, expect, test } from 'vitest';
import { findGitHead } from '../../../src/sources/git/repository.ts';
import { sourceLimits } from '../../../src/sources/remote.ts';
import { processesNaming } from '../../support/cli/processes.ts';
import { gpgKey } from '../../support/inputs/sops.ts';
import { tcpProxy } from '../../support/servers/tcp.ts';
import { webServer } from '../../support/servers/web-server.ts';
import { sshKey, startGitea } from '../../support/sources/gitea.ts';
import { link, servedRepository, temporaryFolder, writeFiles } from '../../support/sources/repository.ts';

function headOf(location, { data, limits, env } = {}) {
  return findGitHead(location, {
    folder: temporaryFolder(),
    login: data && { name: 'login', data },
    env: { PATH: process.env.PATH, ...env },
    limits: { ...sourceLimits, ...limits },
    signal: new AbortController().signal,
  });
}
const download = async (...args) => (await headOf(...args)).download();
const read = async (path, ...args) => String(await (await (await download(...args)).checkOut()).read(path));

test('a private repository of a real Gitea is read over HTTPS and SSH, and each refusal names its cause', async () => {
  const gitea = await startGitea();
  const { url, sshUrl, login, token, knownHosts } = gitea;
  await (await gitea.workingCopy()).push({ 'a.txt': 'hello' });
  const ca = { 'ca.crt': gitea.ca };
  const overHttps = (data) => read('a.txt', { url }, { data });
  expect(await overHttps({ ...ca, ...login })).toBe('hello');
  expect(await overHttps({ ...ca, username: 'platform\n', password: `${token}\n` })).toBe('hello');
  expect(await overHttps({ ...ca, bearerToken: token })).toBe('hello');
  await expect(overHttps({ ...ca, ...login, password: 'wrong' })).rejects.toThrow('the host refuses the login');
  await expect(overHttps(ca)).rejects.toThrow('the host refuses the login, or needs one');
  await expect(overHttps(login)).rejects.toThrow(/certificate/);
  await expect(overHttps({ pasword: 'x' })).rejects.toThrow('Secret login must have username and password');

  const [key, stranger] = [await sshKey(), await sshKey()];
  await gitea.api('POST', 'repos/platform/fleet/keys', { title: 'sluice', key: key.publicKey, read_only: true });
  const overSsh = (data) =>
    read('a.txt', { url: sshUrl }, { data: { identity: key.privateKey, known_hosts: knownHosts, ...data } });
  expect(await overSsh()).toBe('hello');
  expect(await overSsh({ identity: key.privateKey.trim().replaceAll('\n', '\r\n') })).toBe('hello');
  await expect(overSsh({ identity: stranger.privateKey })).rejects.toThrow('the host refuses the key in identity');
  const otherHostKey = `${knownHosts.split(' ')[0]} ${stranger.publicKey}`;
  await expect(overSsh({ known_hosts: otherHostKey })).rejects.toThrow("the host's key is not in known_hosts");
  await expect(overSsh({ known_hosts: undefined })).rejects.toThrow('has identity and known_hosts');
});

test.each(['sha1', 'sha256'])('a branch, tag, range or commit selects its commit, with %s', async (format) => {
  const { url, git, commit } = await servedRepository({ initFlags: [`--object-format=${format}`] });
  await expect(headOf({ url })).rejects.toThrow('no commit on its default branch');
  const ids = {};
  for (const tag of ['v1.9.0', 'v1.10.0', '1.11.0-rc.1', 'v2.0.0', 'nightly']) {
    ids[tag] = await commit({ 'a.txt': tag });
    await git('tag', ...(tag === 'v1.10.0' ? ['--message=annotated'] : []), tag);
  }
  await git('branch', 'release/1', 'v1.9.0');
  await git('branch', 'old/refs/heads/release/1', 'v2.0.0');
  const selected = async (ref) => {
    const head = await headOf({ url, ...ref });
    expect((await head.download()).commit.id).toBe(head.id);
    return Object.keys(ids).find((tag) => ids[tag] === head.id);
  };
  expect(await selected({})).toBe('nightly');
  expect(await selected({ branch: 'release/1' })).toBe('v1.9.0');
  expect(await selected({ tag: 'v1.10.0' })).toBe('v1.10.0');
  expect(await selected({ semver: '^1.0.0' })).toBe('v1.10.0');
  expect(await selected({ commit: ids['1.11.0-rc.1'] })).toBe('1.11.0-rc.1');
  await expect(selected({ branch: 'main' })).rejects.toThrow('has no branch "main"');
  await expect(selected({ tag: 'v3' })).rejects.toThrow('has no tag "v3"');
  await expect(selected({ semver: '^3' })).rejects.toThrow('no tag is a version in the range ^3');
});

test("neither the repository's attributes nor this machine's configuration change what is read", async () => {
  const { url, commit } = await servedRepository();
  await commit({ '.gitattributes': 'a.txt export-ignore filter=shout\n', 'a.txt': 'hello' });
  const home = temporaryFolder();
  writeFiles(home, { '.gitconfig': '[filter "shout"]\nsmudge = tr a-z A-Z\n' });
  expect(await read('a.txt', { url }, { env: { HOME: home, GIT_CONFIG_GLOBAL: `${home}/.gitconfig` } })).toBe('hello');
});

test('files keep every byte, and links are followed only within the repository', async () => {
  const { url, commit } = await servedRepository();
  const bytes = Buffer.concat([randomBytes(100_000), Buffer.from('\r')]);
  await commit({
    'a/b/é x.txt': 'text',
    empty: '',
    'z.bin': bytes,
    deep: link('a/b'),
    up: link('deep/../../empty'),
    circle: link('circle'),
    out: link('a/../../git'),
  });
  const tree = await (await download({ url })).checkOut();
  expect(await Promise.all(['z.bin', 'deep/é x.txt', 'up'].map(tree.read))).toEqual([
    bytes,
    Buffer.from('text'),
    Buffer.of(),
  ]);
  for (const path of ['circle', 'out/config'])
    await expect(tree.read(path)).rejects.toThrow('does not lead to a file of the repository');
});

test('a redirect is not followed, so the login reaches no other host', async () => {
  const elsewhere = await webServer((_, response) => response.end());
  const { url } = await webServer((request, response) =>
    response.writeHead(301, { location: elsewhere.url + request.url }).end(),
  );
  await expect(headOf({ url }, { data: { password: 'secret' } })).rejects.toThrow('the host redirects');
  expect(elsewhere.requests).toEqual([]);
});

test('a download past the limit is stopped', async () => {
  const { url, commit } = await servedRepository();
  await commit({ 'noise.bin': randomBytes(3 * 2 ** 20) });
  await expect(download({ url }, { limits: { downloadBytes: 2 ** 20 } })).rejects.toThrow(
    'the download is larger than 1 MiB',
  );
});

test('a silent host is given up on, and no git is left running', async () => {
  const silent = Object.assign(await tcpProxy(0), { hangs: true });
  const url = `http://127.0.0.1:${silent.port}/fleet.git`;
  await expect(headOf({ url }, { limits: { timeoutMs: 1000 } })).rejects.toThrow('git ls-remote did not end within 1s');
  expect(await processesNaming(url)).toEqual([]);
});

describe('verify', () => {
  const verify = async (location, data) => (await download(location)).verify({ name: 'signers', data });
  const signers = {
    async SSH() {
      const { path, publicKey } = await sshKey();
      return { entry: { 'team.sshpub': publicKey }, config: { 'gpg.format': 'ssh', 'user.signingKey': path } };
    },
    async PGP(home) {
      const { gpg, fingerprint } = await gpgKey(home, { name: 'keys' });
      return {
        entry: { 'team.asc': String(await gpg('--export', '--armor', fingerprint)) },
        config: { 'user.signingKey': fingerprint },
      };
    },
  };

  test.each(Object.keys(signers))('accepts only what a listed %s key has signed', async (type) => {
    const home = temporaryFolder();
    const [trusted, stranger] = [await signers[type](home), await signers[type](temporaryFolder())];
    const { url, git, commit } = await servedRepository({ env: { GNUPGHOME: `${home}/keys` } });
    for (const setting of Object.entries(trusted.config)) await git('config', ...setting);

    await commit({}, 'Signed', '--gpg-sign');
    await verify({ url }, trusted.entry);
    await expect(verify({ url }, stranger.entry)).rejects.toThrow(
      'the commit has no valid signature by a key in Secret signers',
    );
    await commit({}, 'Not signed');
    await expect(verify({ url }, trusted.entry)).rejects.toThrow('no valid signature');

    await git('tag', '--sign', '--message=Release', 'v1.0.0');
    await verify({ url, semver: '*' }, trusted.entry);
    await git('update-ref', 'refs/tags/v9.0.0', await git('rev-parse', 'v1.0.0'));
    await expect(verify({ url, semver: '*' }, trusted.entry)).rejects.toThrow('neither tag v9.0.0 nor its commit');
  });

  test('names a Secret that has no usable key', async () => {
    const { url, commit } = await servedRepository();
    await commit();
    await expect(verify({ url }, { 'cosign.pub': 'x' })).rejects.toThrow('has no key that ends in .asc or .sshpub');
    await expect(verify({ url }, { 'a.asc': 'x' })).rejects.toThrow('a.asc in Secret signers is not a PGP public key');
    await expect(verify({ url }, { 'a.sshpub': 'x' })).rejects.toThrow('is not an SSH public key');
  });
});
