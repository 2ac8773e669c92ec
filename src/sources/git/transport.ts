// How git reaches a host and logs in. The keys of the Secret are those that Flux uses.
import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { proxyFor } from '../../system/network/proxy-rules.ts';
import { basicAuthorization, type RemoteOptions } from '../remote.ts';
import type { GitSettings } from './git.ts';

export const transportFor = (url: URL, options: RemoteOptions): Promise<GitSettings> =>
  url.protocol === 'ssh:' ? overSsh(options) : overHttp(url, options);

/** Writes a key or certificate for a program. ssh refuses a key that has Windows line ends, or lacks its last newline. */
export async function writePrivateFile(folder: string, name: string, text: string): Promise<string> {
  const path = join(folder, name);
  await writeFile(path, `${text.trim().replaceAll('\r\n', '\n')}\n`, { mode: 0o600 });
  return path;
}

async function overHttp(url: URL, { folder, login, env }: RemoteOptions): Promise<GitSettings> {
  const { username, password, bearerToken, 'ca.crt': ca } = login?.data ?? {};
  if (login && !password && !bearerToken && !ca)
    throw new Error(`Secret ${login.name} must have username and password, bearerToken or ca.crt`);
  if (/\s/.test(bearerToken?.trim() ?? '')) throw new Error(`bearerToken in Secret ${login?.name} must be one word`);
  const authorization = bearerToken
    ? `Bearer ${bearerToken.trim()}`
    : password && basicAuthorization(username ?? 'git', password);
  const caFile = ca ? await writePrivateFile(folder, 'ca.crt', ca) : env.SSL_CERT_FILE;
  return {
    config: {
      // After a redirect, git would send the header below to whichever host it was led to.
      'http.followRedirects': 'false',
      'http.proxy': proxyFor(url, env)?.href ?? '',
      ...(authorization && { 'http.extraHeader': `Authorization: ${authorization}` }),
      ...(caFile && { 'http.sslCAInfo': caFile }),
    },
  };
}

const sshCommand = [
  'ssh -F /dev/null -i "$IDENTITY" -o "UserKnownHostsFile=\\"$KNOWN_HOSTS\\"" -o GlobalKnownHostsFile=/dev/null',
  '-o StrictHostKeyChecking=yes -o IdentitiesOnly=yes -o BatchMode=yes -o UpdateHostKeys=no -o LogLevel=ERROR',
].join(' ');

async function overSsh({ folder, login }: RemoteOptions): Promise<GitSettings> {
  const { identity, known_hosts: knownHosts } = login?.data ?? {};
  if (!identity || !knownHosts)
    throw new Error('an ssh:// URL needs a secretRef whose Secret has identity and known_hosts');
  return {
    env: {
      GIT_SSH_COMMAND: sshCommand,
      GIT_SSH_VARIANT: 'ssh',
      IDENTITY: await writePrivateFile(folder, 'identity', identity),
      KNOWN_HOSTS: await writePrivateFile(folder, 'known_hosts', knownHosts),
    },
  };
}

const explanations: [pattern: RegExp, explanation: string][] = [
  [/could not read Username|returned error: 40[13]/, 'the host refuses the login, or needs one; check git.secretRef'],
  [
    /returned error: 30\d/,
    'the host redirects, which Sluice does not follow; use the URL that its page gives for cloning',
  ],
  [
    /Host key verification failed|host key has just been changed/,
    "the host's key is not in known_hosts, or has changed",
  ],
  [/Permission denied \(/, 'the host refuses the key in identity, which must have no passphrase'],
];

/** Replaces git's words where they would mislead someone who is not at a terminal. */
export const explainTransportError = (message: string): string =>
  explanations.find(([pattern]) => pattern.test(message))?.[1] ?? message;
