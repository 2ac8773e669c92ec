import {
  type ApiClient,
  ApiFailure,
  type InputOf,
  type ResponseOf,
  type RouteKey,
} from '../../src/server/api/client.ts';
import { clientFor } from './connection.ts';
import { renewCredential } from './oidc.ts';
import { type SessionCredential, session, setSession } from './session.ts';

/** Returns whether the server refused the request itself, so that repeating the request would not help. */
export const isClientError = (error: unknown): error is ApiFailure =>
  error instanceof ApiFailure && error.status < 500 && error.status !== 429;

export const isNotFound = (error: unknown): boolean => error instanceof ApiFailure && error.status === 404;

const renewals = new WeakMap<SessionCredential, Promise<SessionCredential | undefined>>();

/**
 * Renews a credential only once, however many requests find it expired, because a refresh token may be good for one use
 * only. Resolves to undefined if renewal is refused. After an outage it rejects, and the next request tries again.
 */
function renewOnce(expired: SessionCredential): Promise<SessionCredential | undefined> {
  const { refreshToken } = expired;
  if (!refreshToken) return Promise.resolve(undefined);
  const renewal =
    renewals.get(expired) ??
    renewCredential(refreshToken).catch((error) => {
      if (isClientError(error)) return undefined;
      renewals.delete(expired);
      throw error;
    });
  renewals.set(expired, renewal);
  return renewal;
}

/** Makes a request as the signed-in user. After a 401, the credential is renewed. If it is refused, the session ends. */
async function withCredential<Result>(
  request: (client: ApiClient) => Promise<Result>,
  { credential, isRenewed }: { credential?: SessionCredential; isRenewed?: boolean } = session.get(),
): Promise<Result> {
  try {
    return await request(clientFor(credential));
  } catch (error) {
    if (!credential || !(error instanceof ApiFailure) || error.status !== 401) throw error;
    const fresh = isRenewed ? undefined : await renewOnce(credential);
    if (session.get().credential === credential) setSession(fresh ? { credential: fresh } : { problem: error.message });
    if (!fresh) throw error;
    return withCredential(request, { credential: fresh, isRenewed: true });
  }
}

export const callApi = <Key extends RouteKey>(
  key: Key,
  input: InputOf<Key>,
  signal?: AbortSignal,
): Promise<ResponseOf<Key>> => withCredential((client) => client.call(key, input, signal));

export const openEventStream = (signal: AbortSignal): Promise<Response> =>
  withCredential((client) => client.open('GET /events', {}, signal));
