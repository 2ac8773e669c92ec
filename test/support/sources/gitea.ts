import { randomUUID } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import getPort from 'get-port';
import { expect, onTestFinished } from 'vitest';
import { findOrInstall } from '../../../src/sandbox/programs/install.ts';
import { fetchFor } from '../../../src/system/network/dispatcher.ts';
import { whileInstalling } from '../guard/loopback-only.js';
import { installOptions } from '../sandbox/programs.ts';
import { certificate } from '../servers/api-server.ts';
import { temporaryFolder, workingCopy, writeFiles } from './repository.ts';

const giteaPackage = {
  name: 'gitea',
  programs: ['gitea'],
  defaultVersion: '1.25.5',
  versionArgs: ['--version'],
  downloads() {
    throw new Error('the tests install it with micromamba, mamba or conda');
  },
};

const settings = ({ home, port, sshPort }) => `
I_AM_BEING_UNSAFE_RUNNING_AS_ROOT = true
[server]
PROTOCOL = https
HTTP_ADDR = 127.0.0.1
HTTP_PORT = ${port}
ROOT_URL = https://127.0.0.1:${port}/
LOCAL_ROOT_URL = https://127.0.0.1:${port}/
CERT_FILE = ${home}/tls.crt
KEY_FILE = ${home}/tls.key
START_SSH_SERVER = true
BUILTIN_SSH_SERVER_USER = git
SSH_LISTEN_HOST = 127.0.0.1
SSH_PORT = ${sshPort}
SSH_SERVER_HOST_KEYS = ${home}/host_key
OFFLINE_MODE = true
[database]
DB_TYPE = sqlite3
[security]
INSTALL_LOCK = true
PASSWORD_HASH_ALGO = pbkdf2_v1
[webhook]
ALLOWED_HOST_LIST = loopback
[cron.update_checker]
ENABLED = false
[actions]
ENABLED = false
[log]
LEVEL = Warn
`;

/** Makes an SSH key with the real ssh-keygen. */
export async function sshKey(path = join(temporaryFolder(), 'key')) {
  await execa('ssh-keygen', ['-q', '-t', 'ed25519', '-N', '', '-f', path]);
  return { path, privateKey: readFileSync(path, 'utf8'), publicKey: readFileSync(`${path}.pub`, 'utf8') };
}

/** Starts a real Gitea for one test, with HTTPS, SSH and the private repository platform/fleet. */
export async function startGitea() {
  const { gitea } = await whileInstalling(() => findOrInstall(giteaPackage, '1.25', installOptions));
  const home = temporaryFolder();
  const [port, sshPort] = [await getPort({ host: '127.0.0.1' }), await getPort({ host: '127.0.0.1' })];
  const [tls, hostKey] = [await certificate('gitea'), await sshKey(join(home, 'host_key'))];
  writeFiles(home, { 'app.ini': settings({ home, port, sshPort }), 'tls.crt': tls.cert, 'tls.key': tls.key });
  const run = (...args) =>
    execa(gitea, [`--work-path=${home}`, `--config=${home}/app.ini`, ...args], {
      env: { PATH: process.env.PATH, HOME: home },
      extendEnv: false,
      killSignal: 'SIGKILL',
    });
  const login = { username: 'platform', password: randomUUID() };
  await run('migrate');
  const { stdout } = await run(
    ...['admin', 'user', 'create', `--username=${login.username}`, `--password=${login.password}`],
    ...['--email=platform@example.com', '--must-change-password=false', '--access-token'],
  );
  const [token] = /\b[0-9a-f]{40}\b/.exec(stdout);

  const origin = `https://127.0.0.1:${port}`;
  const fetch = fetchFor({}, { connect: { ca: tls.cert } });
  async function api(method, path, body) {
    const headers = { authorization: `token ${token}`, 'content-type': 'application/json' };
    const response = await fetch(`${origin}/api/v1/${path}`, { method, headers, body: JSON.stringify(body) });
    if (!response.ok) throw new Error(`Gitea answered ${response.status}: ${await response.text()}`);
    return response.status === 204 ? undefined : response.json();
  }
  let server;
  async function start() {
    server = run('web');
    server.catch(() => {});
    await expect.poll(() => api('GET', 'version')).toBeDefined();
  }
  async function stop() {
    server.kill();
    await server.catch(() => {});
  }
  onTestFinished(stop);
  await start();
  await api('POST', 'user/repos', { name: 'fleet', private: true, default_branch: 'trunk' });

  const url = `${origin}/platform/fleet.git`;
  return {
    url,
    sshUrl: `ssh://git@127.0.0.1:${sshPort}/platform/fleet.git`,
    knownHosts: `[127.0.0.1]:${sshPort} ${hostKey.publicKey}`,
    ca: tls.cert,
    login,
    token,
    api,
    start,
    stop,
    /** Returns a working copy in `root`, whose `push` commits and force-pushes, and returns the commit's hash. */
    async workingCopy(root) {
      const copy = await workingCopy(root, { env: { GIT_SSL_CAINFO: join(home, 'tls.crt') } });
      await copy.git('config', 'http.extraHeader', `Authorization: token ${token}`);
      const push = async (...args) => {
        const id = await copy.commit(...args);
        await copy.git('push', '--force', '--tags', url, 'trunk');
        return id;
      };
      return { ...copy, push };
    },
    /** Returns every status that was posted for a commit, oldest first. */
    async statusesOf(commit) {
      const all = await api('GET', `repos/platform/fleet/statuses/${commit}?limit=50`);
      return all.sort((a, b) => a.id - b.id);
    },
    /** Returns the state that Gitea shows beside a commit. */
    stateOf: async (commit) => (await api('GET', `repos/platform/fleet/commits/${commit}/status`)).state,
  };
}
