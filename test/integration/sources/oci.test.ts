import { join } from 'node:path';
import { execa } from 'execa';
import { create } from 'tar';
import { expect, test } from 'vitest';
import { digestOf } from '../../../src/model/values/digest.ts';
import { findOciHead } from '../../../src/sources/oci/artifact.ts';
import { sourceLimits } from '../../../src/sources/remote.ts';
import { dockerConfigFor } from '../../../src/system/network/docker-config.ts';
import { resource, workspace } from '../../support/cli/workspace.ts';
import { programPath } from '../../support/image/programs.ts';
import { cosignKey, cosignProgram, deadEndProxy } from '../../support/inputs/cosign.ts';
import { certificate, reply } from '../../support/servers/api-server.ts';
import { chartRegistry, publisher } from '../../support/servers/registry.ts';
import { webServer } from '../../support/servers/web-server.ts';
import { temporaryFolder, writeFiles } from '../../support/sources/repository.ts';

const secret = (name, stringData) => ({ apiVersion: 'v1', kind: 'Secret', metadata: { name }, stringData });
const login = { username: 'reader', password: 'pass:word' };

/** Starts a real registry with TLS and a login. `push` publishes files with the real oras, and returns their digest. */
async function privateRegistry() {
  const tls = await certificate('registry');
  const url = `${(await chartRegistry({ login, tls })).url}/fleet`;
  const { host } = new URL(url);
  async function push(tag, files) {
    const cwd = temporaryFolder();
    writeFiles(join(cwd, 'files'), files);
    writeFiles(cwd, { 'ca.crt': tls.cert, 'config.json': dockerConfigFor(host, publisher) });
    await create({ cwd: join(cwd, 'files'), file: join(cwd, 'fleet.tgz'), gzip: true }, ['.']);
    const flags = [
      '--ca-file=ca.crt',
      '--registry-config=config.json',
      '--annotation=org.opencontainers.image.revision=main@sha1:3f2a91c',
    ];
    const layer = 'fleet.tgz:application/vnd.cncf.flux.content.v1.tar+gzip';
    const { stdout } = await execa(await programPath('oras'), ['push', ...flags, `${url.slice(6)}:${tag}`, layer], {
      cwd,
      env: { no_proxy: '*', NO_PROXY: '*' },
    });
    return /^Digest: (.*)/m.exec(stdout)[1];
  }
  return { url, host, push, ca: tls.cert };
}

const headOf = (location, data, limits) =>
  findOciHead(location, {
    folder: temporaryFolder(),
    login: data && { name: 'login', data },
    env: {},
    limits: { ...sourceLimits, ...limits },
    signal: new AbortController().signal,
  });

test('a tag, range or digest selects its artifact in a real registry', async () => {
  const { url, host, push, ca } = await privateRegistry();
  const digests = {};
  for (const tag of ['1.9.0', '1.10.0_build.1', '2.0.0', 'latest']) digests[tag] = await push(tag, { 'a.txt': tag });
  const data = { ...login, 'ca.crt': ca };
  const selected = async (ref, secretData = data, limits = {}) => {
    const download = await (await headOf({ url, ...ref }, secretData, limits)).download();
    const tag = String(await (await download.checkOut()).read('a.txt'));
    expect(download.commit).toEqual({ id: digests[tag], subject: 'main@sha1:3f2a91c' });
    return tag;
  };
  expect(await selected({})).toBe('latest');
  expect(await selected({ semver: '1.x' })).toBe('1.10.0_build.1');
  expect(await selected({ digest: digests['1.9.0'] })).toBe('1.9.0');
  expect(await selected({ tag: '2.0.0' }, { 'ca.crt': ca, '.dockerconfigjson': dockerConfigFor(host, login) })).toBe(
    '2.0.0',
  );
  await expect(selected({ tag: 'absent' })).rejects.toThrow('the registry does not have absent');
  await expect(selected({}, { 'ca.crt': ca })).rejects.toThrow('or set oci.secretRef');
  await expect(selected({}, login)).rejects.toThrow(/certificate/);
  await expect(selected({}, data, { downloadBytes: 10 })).rejects.toThrow('the download is larger than');
  await expect(selected({}, data, { files: 1 })).rejects.toThrow('it has more than 1 files');
});

test('with verify, only an artifact that cosign has signed is applied', async () => {
  const { url, push, ca } = await privateRegistry();
  const space = workspace({ SLUICE_COSIGN: await cosignProgram(), ...(await deadEndProxy()).env });
  const key = await cosignKey(space.root, { ca });
  const spec = { oci: { url, secretRef: { name: 'login' } }, verify: { secretRef: { name: 'keys' } } };
  const setUp = [
    secret('login', { ...login, 'ca.crt': ca }),
    secret('keys', { 'cosign.pub': key.publicKey }),
    resource('Source', 'platform', spec),
  ];
  await space.expecting(0, ['apply', '-f', space.write('source.yaml', ...setUp)]);
  const digest = await push('latest', { 'fleet.yaml': resource('Fleet', 'retail', {}) });
  expect((await space.expecting(1, 'run')).all).toContain('has no cosign signature');
  expect((await space.json('get fleets')).items).toEqual([]);
  await key.sign(`${url.slice(6)}@${digest}`);
  await space.expecting(0, 'run');
  expect((await space.json('get fleets')).items).toHaveLength(1);
});

/** Serves one layer as the distribution specification says, with two pages of tags. A real registry checks digests. */
async function registryServing(layer, { declared = layer } = {}) {
  const { url } = await webServer((request, response) => {
    if (request.url.endsWith('/tags/list'))
      return reply(response, 200, { tags: ['1.0.0'] }, { link: '</v2/fleet/tags/list?last=1.0.0>; rel="next"' });
    if (request.url.endsWith('?last=1.0.0')) return reply(response, 200, { tags: ['1.1.0'] });
    if (request.url.endsWith('/manifests/1.1.0'))
      return reply(response, 200, { layers: [{ digest: digestOf(declared), size: declared.length }] });
    return request.url.includes('/blobs/') ? response.end(layer) : reply(response, 404);
  });
  const location = { url: `${url.replace('http', 'oci')}/fleet`, plainHTTP: true, semver: '*' };
  return (await (await headOf(location)).download()).checkOut();
}

test('a layer that is damaged, is no archive or leaves its folder is refused', async () => {
  const cwd = temporaryFolder();
  writeFiles(cwd, { 'a.yaml': 'a: b', 'inner/b.yaml': 'a: b' });
  const archive = (path) => create({ cwd: join(cwd, 'inner'), gzip: true, preservePaths: true }, [path]).concat();
  expect(String(await (await registryServing(await archive('b.yaml'))).read('b.yaml'))).toBe('a: b');
  await expect(registryServing(await archive('b.yaml'), { declared: Buffer.of(1) })).rejects.toThrow('a damaged layer');
  await expect(registryServing(Buffer.from('kind: Fleet'))).rejects.toThrow('is not a whole .tgz archive');
  await expect(registryServing(await archive('../a.yaml'))).rejects.toThrow('"../a.yaml" leaves its folder');
});
