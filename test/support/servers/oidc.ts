import { createHash, randomUUID } from 'node:crypto';
import { text } from 'node:stream/consumers';
import { exportJWK, generateKeyPair, SignJWT } from 'jose';
import { webServer } from './web-server.ts';

/**
 * Starts a stand-in for an OIDC provider, for one test. It has discovery, keys, and the code flow with PKCE for a
 * public client. It asks for no password, and signs in with the claims in `user`.
 */
export async function oidcProvider({ clientId = 'sluice', now = Date.now } = {}) {
  const { publicKey, privateKey } = await generateKeyPair('ES256');
  const grants = new Map();
  const refreshTokens = new Set();
  async function issue(nonce) {
    const refreshToken = randomUUID();
    refreshTokens.add(refreshToken);
    const idToken = await provider.sign({ ...provider.user, nonce });
    return { token_type: 'Bearer', access_token: randomUUID(), id_token: idToken, refresh_token: refreshToken };
  }
  /** A code or a refresh token is good once. */
  function redeem(form) {
    if (refreshTokens.delete(form.get('refresh_token'))) return issue();
    const asked = grants.get(form.get('code'));
    grants.delete(form.get('code'));
    const challenge = createHash('sha256')
      .update(String(form.get('code_verifier')))
      .digest('base64url');
    const isGenuine = asked?.get('code_challenge') === challenge && asked.get('client_id') === clientId;
    return isGenuine ? issue(asked.get('nonce') ?? undefined) : undefined;
  }
  const { url: issuer, requests } = await webServer(async (request, response) => {
    const { pathname, searchParams: query } = new URL(request.url, issuer);
    const answer = (body, status = 200) =>
      response
        .writeHead(status, { 'content-type': 'application/json', 'access-control-allow-origin': '*' })
        .end(JSON.stringify(body));
    if (provider.isDown) return answer({}, 503);
    if (pathname === '/keys') return answer({ keys: [{ ...(await exportJWK(publicKey)), kid: 'one' }] });
    if (pathname === '/authorize') {
      const back = new URL(query.get('redirect_uri'));
      back.search = new URLSearchParams({ code: randomUUID(), state: query.get('state') });
      grants.set(back.searchParams.get('code'), query);
      return response.writeHead(302, { location: back.href }).end();
    }
    if (pathname === '/token') {
      const tokens = await redeem(new URLSearchParams(await text(request)));
      return tokens ? answer(tokens) : answer({ error: 'invalid_grant' }, 400);
    }
    const endpoints = { authorization_endpoint: `${issuer}/authorize`, token_endpoint: `${issuer}/token` };
    return answer({
      issuer,
      jwks_uri: `${issuer}/keys`,
      id_token_signing_alg_values_supported: ['ES256'],
      ...endpoints,
    });
  });
  const provider = {
    issuer,
    clientId,
    requests,
    isDown: false,
    user: { sub: 'ana', groups: [] },
    sign(claims, key = privateKey, alg = 'ES256') {
      const iat = Math.floor(now() / 1000);
      const whole = { iss: issuer, aud: clientId, iat, exp: iat + 3600, ...claims };
      return new SignJWT(whole).setProtectedHeader({ alg, kid: 'one' }).sign(key);
    },
  };
  return provider;
}
