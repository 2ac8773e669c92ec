import * as oauth from 'oauth4webapi';
import type { Credential } from './session.ts';
import type { Provider } from './types.ts';

export const callbackPath = '/signed-in';

const storageKey = 'sluice.oidc';
const redirectUri = location.origin + callbackPath;

/** What must survive the trip to the provider and back. */
interface Attempt {
  readonly state: string;
  readonly nonce: string;
  readonly verifier: string;
  readonly returnTo: string;
}

async function discover({ issuer, clientId }: Provider) {
  const url = new URL(issuer);
  // The server decides which issuers may go without TLS.
  const options = { [oauth.allowInsecureRequests]: url.protocol === 'http:' };
  const server = await oauth.processDiscoveryResponse(url, await oauth.discoveryRequest(url, options));
  return { server, client: { client_id: clientId }, options };
}

function credentialOf({ id_token, refresh_token }: oauth.TokenEndpointResponse, earlier?: string): Credential {
  if (!id_token) throw new Error('the provider gave no ID token');
  return { token: id_token, refreshToken: refresh_token ?? earlier };
}

/** Leaves for the provider, by the code flow with PKCE. */
export async function beginSignIn(provider: Provider): Promise<void> {
  if (!isSecureContext) throw new Error('single sign-on needs this page to be served over HTTPS');
  const { server, client } = await discover(provider);
  const attempt: Attempt = {
    state: oauth.generateRandomState(),
    nonce: oauth.generateRandomNonce(),
    verifier: oauth.generateRandomCodeVerifier(),
    returnTo: location.pathname + location.search,
  };
  const url = new URL(server.authorization_endpoint ?? '');
  const query = {
    ...client,
    response_type: 'code',
    redirect_uri: redirectUri,
    scope: provider.scopes.join(' '),
    state: attempt.state,
    nonce: attempt.nonce,
    code_challenge: await oauth.calculatePKCECodeChallenge(attempt.verifier),
    code_challenge_method: 'S256',
  };
  for (const [name, value] of Object.entries(query)) url.searchParams.set(name, value);
  sessionStorage.setItem(storageKey, JSON.stringify(attempt));
  location.assign(url);
}

/** Call at `callbackPath`. Whatever comes of it, the address is again the one at which signing in began. */
export async function finishSignIn(provider: Promise<Provider>): Promise<Credential> {
  const answer = new URL(location.href);
  const attempt: Attempt | null = JSON.parse(sessionStorage.getItem(storageKey) ?? 'null');
  sessionStorage.removeItem(storageKey);
  history.replaceState(null, '', location.origin + (attempt?.returnTo ?? '/'));
  const { server, client, options } = await discover(await provider);
  if (!attempt) throw new Error('signing in did not begin in this tab');
  const code = oauth.validateAuthResponse(server, client, answer, attempt.state);
  const response = await oauth.authorizationCodeGrantRequest(
    server,
    client,
    oauth.None(),
    code,
    redirectUri,
    attempt.verifier,
    options,
  );
  return credentialOf(
    await oauth.processAuthorizationCodeResponse(server, client, response, { expectedNonce: attempt.nonce }),
  );
}

export async function renew(provider: Provider, refreshToken: string): Promise<Credential> {
  const { server, client, options } = await discover(provider);
  const response = await oauth.refreshTokenGrantRequest(server, client, oauth.None(), refreshToken, options);
  return credentialOf(await oauth.processRefreshTokenResponse(server, client, response), refreshToken);
}

/** With the provider's own words, where it gave any. */
export function problemOf(error: Error): string {
  const isAnswer = error instanceof oauth.AuthorizationResponseError || error instanceof oauth.ResponseBodyError;
  return isAnswer ? `the provider answered: ${error.error_description ?? error.error}` : error.message;
}
