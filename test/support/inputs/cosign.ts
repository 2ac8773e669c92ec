import { mkdtempSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import { findOrInstall } from '../../../src/sandbox/programs/install.ts';
import { dockerConfigFor } from '../../../src/system/network/docker-config.ts';
import { whileInstalling } from '../guard/loopback-only.js';
import { installOptions } from '../sandbox/programs.ts';
import { publisher } from '../servers/registry.ts';
import { webServer } from '../servers/web-server.ts';

const cosignPackage = {
  name: 'cosign',
  programs: ['cosign'],
  defaultVersion: '3.0.4',
  versionArgs: ['version'],
  downloads() {
    throw new Error('the tests install it with micromamba, mamba or conda');
  },
};

export const cosignProgram = async (version = '3') =>
  (await whileInstalling(() => findOrInstall(cosignPackage, version, installOptions))).cosign;

/** Starts a proxy that forwards nothing, so that cosign cannot reach the public Sigstore. `asked` lists its attempts. */
export async function deadEndProxy() {
  const { url, requests, server } = await webServer((_, response) => response.writeHead(403).end());
  server.on('connect', (request, socket) => {
    requests.push(request);
    socket.end('HTTP/1.1 403 Forbidden\r\n\r\n');
  });
  const env = { HTTPS_PROXY: url, HTTP_PROXY: url, NO_PROXY: '', no_proxy: '' };
  return { env, asked: () => requests.map((request) => request.url) };
}

/** Makes a key pair with the real cosign, in a new folder in `parent`. It signs in the registries of `chartRegistry`. */
export async function cosignKey(parent, { ca } = {}) {
  const cwd = mkdtempSync(join(parent, 'cosign-'));
  const env = { ...(await deadEndProxy()).env, COSIGN_PASSWORD: '', DOCKER_CONFIG: cwd, HOME: cwd };
  const cosign = async (version, ...args) => execa(await cosignProgram(version), args, { cwd, env, stdin: 'ignore' });
  await cosign('3', 'generate-key-pair');
  if (ca) writeFileSync(join(cwd, 'ca.crt'), ca);
  writeFileSync(join(cwd, 'report.json'), '{}');
  const publish = (version, command, reference) => {
    writeFileSync(join(cwd, 'config.json'), dockerConfigFor(reference.split('/')[0], publisher));
    const offline = ['--tlog-upload=false', ...(version === '3' ? ['--use-signing-config=false'] : [])];
    const transport = ca ? '--registry-cacert=ca.crt' : '--allow-http-registry';
    return cosign(version, ...command, '--key=cosign.key', '--yes', ...offline, transport, reference);
  };
  return {
    publicKey: readFileSync(join(cwd, 'cosign.pub'), 'utf8'),
    /** cosign 3 writes a bundle, and cosign 2 a `.sig` tag. */
    sign: (reference, version = '3') => publish(version, ['sign'], reference),
    attest: (reference) =>
      publish('3', ['attest', '--predicate=report.json', '--type=https://example.com/scan'], reference),
  };
}
