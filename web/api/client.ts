import { ApiClient, ApiFailure, type InputOf, type ResponseOf, type RouteKey } from '../../src/server/api/client.ts';
import { renew } from './oidc.ts';
import { type Credential, session, setSession } from './session.ts';
import type { Provider } from './types.ts';

export const isRefusal = (error: unknown): error is ApiFailure =>
  error instanceof ApiFailure && error.status < 500 && error.status !== 429;

const send = (url: string, init: RequestInit): Promise<Response> =>
  fetch(url, init).catch((cause) => {
    throw new Error('Sluice does not answer', { cause });
  });

const clientOf = (credential?: Credential) => new ApiClient({ url: '', token: credential?.token, fetch: send });

export async function provider(): Promise<Provider> {
  const { oidc } = await clientOf().call('GET /sign-in', {});
  if (!oidc) throw new Error('this server has no single sign-on');
  return oidc;
}

const renewals = new WeakMap<Credential, Promise<Credential | undefined>>();

/** Once for each credential, however many requests find it expired. */
function renewed(expired: Credential): Promise<Credential | undefined> {
  const { refreshToken } = expired;
  if (!refreshToken) return Promise.resolve(undefined);
  const renewal =
    renewals.get(expired) ??
    provider()
      .then((settings) => renew(settings, refreshToken))
      .catch(() => undefined);
  renewals.set(expired, renewal);
  return renewal;
}

/** A credential that the server refuses is renewed if it can be, and otherwise ends the session. */
async function signed<Result>(
  request: (client: ApiClient) => Promise<Result>,
  { credential, isRenewed }: { credential?: Credential; isRenewed?: boolean } = session.get(),
): Promise<Result> {
  try {
    return await request(clientOf(credential));
  } catch (error) {
    if (!credential || !(error instanceof ApiFailure) || error.status !== 401) throw error;
    const fresh = isRenewed ? undefined : await renewed(credential);
    if (session.get().credential === credential) setSession(fresh ? { credential: fresh } : { problem: error.message });
    if (!fresh) throw error;
    return signed(request, { credential: fresh, isRenewed: true });
  }
}

export const call = <Key extends RouteKey>(
  key: Key,
  input: InputOf<Key>,
  signal?: AbortSignal,
): Promise<ResponseOf<Key>> => signed((client) => client.call(key, input, signal));

export const openEvents = (signal: AbortSignal): Promise<Response> =>
  signed((client) => client.open('GET /events', {}, signal));
