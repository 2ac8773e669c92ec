// Posts the status of a commit to GitHub, GitLab or Gitea.
import { STATUS_CODES } from 'node:http';
import type { Secret } from '../../model/resources/secret.ts';
import type { SourceSpec } from '../../model/resources/source.ts';
import { readStream } from '../../system/files/read-text.ts';
import { fetchFor, networkCauseOf } from '../../system/network/dispatcher.ts';
import { trustingIntermediates } from '../../system/network/tls.ts';
import { withDeadline } from '../../system/time/deadline.ts';
import { basicAuthorization } from '../remote.ts';

export interface CommitStatus {
  readonly commit: string;
  /** A host keeps one status for each commit and context. */
  readonly context: string;
  readonly state: 'pending' | 'success' | 'failure' | 'cancelled';
  readonly description: string;
}

/** The host refuses this status, as it does for a commit that a force-push has removed. It may accept others. */
export class StatusRefused extends Error {}

type Settings = NonNullable<SourceSpec['commitStatus']>;

interface Provider {
  /** Returns the root of the API, and the path of the repository's statuses under it. */
  locate(origin: string, repository: string[]): [root: string, statuses: string];
  body(status: CommitStatus): object;
}

const providers: Record<Settings['provider'], Provider> = {
  github: {
    locate: (origin, repository) => [
      /\/\/(ssh\.)?github\.com$/.test(origin)
        ? 'https://api.github.com'
        : /\.ghe\.com$/.test(origin)
          ? origin.replace('//', '//api.')
          : `${origin}/api/v3`,
      `repos/${repository.join('/')}/statuses`,
    ],
    body: ({ context, state, description }) => ({
      context,
      description,
      state: state === 'cancelled' ? 'error' : state,
    }),
  },
  gitlab: {
    locate: (origin, repository) => [`${origin}/api/v4`, `projects/${repository.join('%2F')}/statuses`],
    body: ({ context, state, description }) => ({
      name: context,
      description,
      state: { pending: 'pending', success: 'success', failure: 'failed', cancelled: 'canceled' }[state],
    }),
  },
  gitea: {
    // Gitea may be served under a path, which then comes before the owner.
    locate: (origin, repository) => [
      [origin, ...repository.slice(0, -2), 'api/v1'].join('/'),
      `repos/${repository.slice(-2).join('/')}/statuses`,
    ],
    body: ({ context, state, description }) => ({
      context,
      description,
      state: state === 'cancelled' ? 'warning' : state,
    }),
  },
};

export function statusesUrl(gitUrl: string, { provider, address }: Omit<Settings, 'secretRef'>): string {
  const url = new URL(gitUrl);
  const origin = url.protocol === 'ssh:' ? `https://${url.hostname}` : url.origin;
  const repository = url.pathname
    .replace(/(\.git)?\/*$/, '')
    .split('/')
    .filter(Boolean);
  const [root, statuses] = providers[provider].locate(origin, repository);
  return `${address?.replace(/\/+$/, '') ?? root}/${statuses}`;
}

function authorizationFor({ provider }: Settings, { name, data }: Secret): string {
  // With basic authentication, Gitea accepts both an account's password and an access token.
  if (provider === 'gitea' && data.username && data.password && !data.token)
    return basicAuthorization(data.username, data.password);
  const token = (data.token ?? data.bearerToken ?? data.password)?.trim();
  if (!token || /[^!-~]/.test(token))
    throw new Error(`Secret ${name} must have a token, under token, bearerToken or password`);
  return `Bearer ${token}`;
}

/** This is GitHub's limit. */
const longestDescription = 140;
const timeoutMs = 15_000;

/** Returns a function that posts one status, and throws unless the host has it afterwards. */
export function commitStatusPoster(gitUrl: string, settings: Settings, login: Secret, env: NodeJS.ProcessEnv) {
  const fetch = fetchFor(env, { connect: trustingIntermediates({ ca: login.data['ca.crt'] }) });
  const url = statusesUrl(gitUrl, settings);
  const headers = {
    authorization: authorizationFor(settings, login),
    'content-type': 'application/json',
    'user-agent': 'sluice',
  };

  return async (status: CommitStatus, stop: AbortSignal): Promise<void> => {
    const description = [...status.description].slice(0, longestDescription).join('');
    const body = JSON.stringify(providers[settings.provider].body({ ...status, description }));
    const [code, answer] = await withDeadline(timeoutMs, stop, async (signal) => {
      const response = await fetch(`${url}/${status.commit}`, {
        method: 'POST',
        headers,
        body,
        signal,
        redirect: 'manual',
      });
      return [response.status, response.body ? await readStream(response.body, 1024 * 1024) : ''] as const;
    }).catch((error) => Promise.reject(new Error(`cannot reach ${url}: ${networkCauseOf(error)}`)));
    // GitLab refuses a status that is in that state already.
    if (code < 300 || (code === 400 && answer.includes('Cannot transition status'))) return;
    const message = `${url} answered ${code} (${STATUS_CODES[code] ?? 'unknown'})`;
    throw [400, 404, 422, 500].includes(code) ? new StatusRefused(message) : new Error(message);
  };
}
