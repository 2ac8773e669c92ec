import { createPrivateKey, randomUUID, X509Certificate } from 'node:crypto';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { execa } from 'execa';
import { SignJWT } from 'jose';
import { libraryPathOf, unpackDebianPackages } from '../../../src/sandbox/programs/debian.ts';
import { toYaml } from '../../../src/yaml/index.ts';
import { whileInstalling } from '../guard/loopback-only.js';
import { clientPrograms, installOptions } from '../sandbox/programs.ts';
import { certificate, reply } from './api-server.ts';
import { startDaemon } from './daemon.ts';
import { webServer } from './web-server.ts';

const service = 'registry';
const issuer = 'tokens';
export const publisher = { username: 'publisher', password: randomUUID() };

const basic = ({ username, password }) => Buffer.from(`${username}:${password}`).toString('base64');

/**
 * Starts a token server, as the distribution project's "Token Authentication Specification" describes it. A wrong login
 * is refused. Any other caller gets a token for those of the asked actions that it may take, even if that is none.
 */
async function tokenServer({ login, tls }) {
  const signer = await certificate(issuer);
  const header = { alg: 'ES256', typ: 'JWT', x5c: [new X509Certificate(signer.cert).raw.toString('base64')] };
  const issued = [];
  function actionsOf(authorization, repository) {
    if (authorization === `Basic ${basic(publisher)}`) return ['pull', 'push'];
    return !login || (authorization && repository.startsWith('charts/')) ? ['pull'] : [];
  }
  const server = await webServer(async ({ method, url, headers: { authorization } }, response) => {
    // A client that tries OAuth2's POST first falls back to GET.
    if (method !== 'GET') return reply(response, 404);
    if (authorization && ![publisher, login].some((each) => each && authorization === `Basic ${basic(each)}`))
      return reply(response, 401, { errors: [{ code: 'UNAUTHORIZED', message: 'incorrect username or password' }] });
    const query = new URL(url, 'http://127.0.0.1').searchParams;
    const access = query.getAll('scope').map((scope) => {
      const [type, name, asked] = scope.split(':');
      return { type, name, actions: asked.split(',').filter((each) => actionsOf(authorization, name).includes(each)) };
    });
    const token = await new SignJWT({ iss: issuer, aud: query.get('service'), jti: randomUUID(), access })
      .setProtectedHeader(header)
      .setIssuedAt()
      .setNotBefore('0s')
      .setExpirationTime('5m')
      .sign(createPrivateKey(signer.key));
    issued.push(token);
    return reply(response, 200, { token, expires_in: 300 });
  }, tls);
  return { ...server, issued, ca: signer.cert };
}

/** Pushes with the real helm, and returns the manifest's digest. */
async function push(archive, { url, tls, env, provenance }) {
  const folder = mkdtempSync(join(tmpdir(), 'sluice-push-'));
  const write = writerIn(folder);
  const logins = write('logins.json', JSON.stringify({ auths: { [new URL(url).host]: { auth: basic(publisher) } } }));
  const transport = tls ? `--ca-file=${write('ca.crt', tls.cert)}` : '--plain-http';
  if (provenance) write('chart.tgz.prov', provenance);
  try {
    const args = ['push', write('chart.tgz', archive), url, transport, `--registry-config=${logins}`];
    const { all } = await execa((await whileInstalling(clientPrograms)).helm4, args, { env, all: true });
    return /^Digest: (.*)/m.exec(all)[1];
  } finally {
    rmSync(folder, { recursive: true });
  }
}

const writerIn = (folder) => (name, content) => {
  writeFileSync(join(folder, name), content);
  return join(folder, name);
};

/**
 * Starts Debian's docker-registry and its token server, for one test. With a `login`, only that login may pull, and only
 * from charts/. With `host`, both go by that name, which `publish` reaches through the proxy in `env`.
 */
export async function chartRegistry({ login, tls, host = '127.0.0.1', env } = {}) {
  const home = await unpackDebianPackages('docker-registry', ['docker-registry'], installOptions);
  const tokens = await tokenServer({ login, tls });
  const { port } = await startDaemon('listening on', (folder, free) => {
    const write = writerIn(folder);
    const realm = `${tokens.url.replace('127.0.0.1', host)}/token`;
    const config = {
      version: '0.1',
      storage: { inmemory: {} },
      http: {
        addr: `127.0.0.1:${free}`,
        ...(tls && { tls: { certificate: write('tls.crt', tls.cert), key: write('tls.key', tls.key) } }),
      },
      auth: { token: { realm, service, issuer, rootcertbundle: write('tokens.crt', tokens.ca) } },
    };
    const args = ['serve', write('config.yaml', toYaml(config))];
    return [join(home, 'usr/bin/docker-registry'), args, { LD_LIBRARY_PATH: libraryPathOf(home) }];
  });
  const url = `oci://${host}:${port}/charts`;
  // The archive names its own version. The parameter is there so that a registry can take a repository's place.
  return {
    url,
    tokens,
    publish: (_version, archive, { provenance } = {}) => push(archive, { url, tls, env, provenance }),
  };
}
