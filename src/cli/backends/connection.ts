import { InvalidInput, Refused, Unreachable } from '../../model/reporting/errors.ts';
import { isSecureUrl } from '../../model/values/secure-url.ts';
import { ApiClient, ApiFailure, type InputOf, type ResponseOf, type RouteKey } from '../../server/api/client.ts';
import { plainCause, readText } from '../../system/files/read-text.ts';
import { fetchFor, networkCauseOf } from '../../system/network/dispatcher.ts';
import type { Invocation } from '../invocation.ts';

/**
 * Calls a route. It throws the error that the operation would have thrown locally, so that the exit status is the same.
 */
export type Call = <Key extends RouteKey>(key: Key, input: InputOf<Key>) => Promise<ResponseOf<Key>>;

const longestTokenFile = 1024 * 1024;

/** Checks the server's address. No error quotes the address, since it might hold a login. */
function urlOf(server: string): URL {
  const url = URL.parse(server);
  if (!url || !/^https?:$/.test(url.protocol) || url.username || url.password || url.search || url.hash)
    throw new InvalidInput(
      '--server must be an address such as https://sluice.example.com, without a login or a token',
    );
  if (!isSecureUrl(url))
    throw new InvalidInput(
      'the token would be sent unencrypted; give --server an https address (http works only for this machine)',
    );
  return url;
}

async function tokenOf({ options, io: { env } }: Invocation): Promise<string> {
  const file = options.tokenFile || (env.SLUICE_TOKEN ? undefined : env.SLUICE_TOKEN_FILE);
  const read = (path: string) =>
    readText(path, longestTokenFile).catch((error) => {
      // The message leaves out the file's name, since a token is easily given in its place.
      throw new InvalidInput(`cannot read the token file: ${plainCause(error)}`);
    });
  const token = (file ? await read(file) : env.SLUICE_TOKEN)?.trim();
  if (token === undefined)
    throw new InvalidInput('--server needs a token, in SLUICE_TOKEN or in the file that --token-file names');
  if (!/^[\w.~+/=:-]+$/.test(token))
    throw new InvalidInput(`${file || 'SLUICE_TOKEN'} must hold one token and nothing else`);
  return token;
}

function asLocalError(error: unknown, { origin }: URL): Error {
  if (!(error instanceof ApiFailure))
    return new Unreachable(`cannot reach ${origin}: ${networkCauseOf(error)}`, { cause: error });
  const { code, problems } = error.failure ?? {};
  if (code === 'InvalidInput' || code === 'NotFound' || code === 'TooLarge')
    return new InvalidInput(problems ?? error.message);
  return new Refused(code ? error.message : `${origin}: ${error.message}`);
}

export async function connect(invocation: Invocation, server: string): Promise<Call> {
  const url = urlOf(server);
  const client = new ApiClient({
    url: url.href.replace(/\/api\/v1\/?$/, ''),
    token: await tokenOf(invocation),
    fetch: fetchFor(invocation.io.env),
  });
  return (key, input) =>
    client.call(key, input, invocation.io.signal).catch((error) => Promise.reject(asLocalError(error, url)));
}
