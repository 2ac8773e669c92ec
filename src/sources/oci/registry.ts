// The three reads of the OCI distribution API that a Source needs, with Docker's token authentication.
import { STATUS_CODES } from 'node:http';
import { z } from 'zod';
import type { Secret } from '../../model/resources/secret.ts';
import type { OciLocation } from '../../model/resources/source-location.ts';
import { isSecureUrl } from '../../model/values/secure-url.ts';
import { readBytes } from '../../system/files/read-text.ts';
import { type Fetch, fetchFor, networkCauseOf } from '../../system/network/dispatcher.ts';
import { trustingIntermediates } from '../../system/network/tls.ts';
import { withDeadline } from '../../system/time/deadline.ts';
import { basicAuthorization, type RemoteOptions } from '../remote.ts';

export interface RegistryLogin {
  readonly username?: string;
  readonly password?: string;
  readonly ca?: string;
}

const manifestTypes = [
  'application/vnd.oci.image.manifest.v1+json',
  'application/vnd.oci.image.index.v1+json',
  'application/vnd.docker.distribution.manifest.v2+json',
];
/** The distribution specification lets a registry refuse a larger manifest. */
const maxJsonBytes = 4 * 1024 * 1024;
const maxTagPages = 100;

const tagPage = z.object({ tags: z.array(z.string()).nullish() });
const tokenAnswer = z.object({ token: z.string().optional(), access_token: z.string().optional() });
const dockerConfig = z.object({
  auths: z.record(z.string(), z.object({ username: z.string(), password: z.string(), auth: z.string() }).partial()),
});

/** Parses JSON. The parser's own error is not shown, since it quotes the text, which may be a credential. */
export function parseJson<Value>(schema: z.ZodType<Value>, text: Buffer | string, subject: string): Value {
  try {
    return schema.parse(JSON.parse(text.toString()));
  } catch {
    throw new Error(`${subject} is not the JSON that was expected`);
  }
}

const isDockerHub = (host: string): boolean => /^((index|registry-1)\.)?docker\.io$/.test(host);

function loginFor(host: string, secret: Secret | undefined): RegistryLogin {
  const { username, password, 'ca.crt': ca, '.dockerconfigjson': config } = secret?.data ?? {};
  if (!config) return { username: username?.trim(), password: password?.replace(/\r?\n$/, ''), ca };
  const subject = `.dockerconfigjson in Secret ${secret?.name}`;
  const [, entry] =
    Object.entries(parseJson(dockerConfig, config, subject).auths).find(([key]) => {
      const named = key.replace(/^https?:\/\//, '').split('/')[0] ?? '';
      return named === host || (isDockerHub(named) && isDockerHub(host));
    }) ?? [];
  if (!entry) throw new Error(`${subject} has no login for ${host}`);
  const [, user, secretText] = /^([^:]*):(.*)$/s.exec(Buffer.from(entry.auth ?? '', 'base64').toString()) ?? [];
  return { username: entry.username ?? user, password: entry.password ?? secretText, ca };
}

/** One repository of a registry. */
export class Registry {
  readonly login: RegistryLogin;
  readonly #base: URL;
  readonly #options: RemoteOptions;
  readonly #fetch: Fetch;
  #authorization: string | undefined;

  constructor({ url, plainHTTP }: OciLocation, options: RemoteOptions) {
    const { host, pathname } = new URL(url);
    const server = isDockerHub(host) ? 'registry-1.docker.io' : host;
    this.login = loginFor(host, options.login);
    this.#base = new URL(`${plainHTTP ? 'http' : 'https'}://${server}/v2${pathname}/`);
    this.#options = options;
    this.#fetch = fetchFor(options.env, { connect: trustingIntermediates({ ca: this.login.ca }) });
  }

  async tags(): Promise<string[]> {
    const tags: string[] = [];
    let url = new URL('tags/list', this.#base);
    for (let page = 0; page < maxTagPages; page++) {
      const { bytes, headers } = await this.#get(url, 'the list of tags', maxJsonBytes);
      for (const tag of parseJson(tagPage, bytes, 'the list of tags').tags ?? []) tags.push(tag);
      const [, next] = /<([^>]+)>;\s*rel="?next/.exec(headers.get('link') ?? '') ?? [];
      if (!next) return tags;
      // Only the link's query is used, so that the login goes to no other host.
      url = new URL(`tags/list${new URL(next, url).search}`, this.#base);
    }
    throw new Error(`the repository has more than ${maxTagPages} pages of tags`);
  }

  async manifest(reference: string): Promise<Buffer> {
    return (await this.#get(new URL(`manifests/${reference}`, this.#base), reference, maxJsonBytes)).bytes;
  }

  async blob(digest: string): Promise<Buffer> {
    const { downloadBytes } = this.#options.limits;
    return (await this.#get(new URL(`blobs/${digest}`, this.#base), 'its layer', downloadBytes)).bytes;
  }

  async #get(url: URL, subject: string, limit: number): Promise<{ bytes: Buffer; headers: Headers }> {
    let answer = await this.#request(url, this.#authorization, limit);
    if (answer.status === 401) {
      this.#authorization = await this.#authorize(answer.headers.get('www-authenticate') ?? '');
      answer = await this.#request(url, this.#authorization, limit);
    }
    if (answer.status === 200) return answer;
    if (answer.status === 404) throw new Error(`the registry does not have ${subject}`);
    throw failureOf(answer.status);
  }

  /** Returns the Authorization header that answers a challenge. */
  async #authorize(challenge: string): Promise<string | undefined> {
    const { username = '', password } = this.login;
    const basic = password && basicAuthorization(username, password);
    if (!/^Bearer /i.test(challenge)) return basic;
    const parameters = Object.fromEntries([...challenge.matchAll(/(\w+)="([^"]*)"/g)].map((match) => match.slice(1)));
    const realm = URL.parse(parameters.realm ?? '');
    if (!realm || !isSecureUrl(realm)) throw new Error('the registry asks for a login at an address without TLS');
    for (const name of ['service', 'scope']) if (parameters[name]) realm.searchParams.set(name, parameters[name]);
    const { status, bytes } = await this.#request(realm, basic, maxJsonBytes);
    if (status !== 200) throw failureOf(status);
    const { token, access_token: accessToken } = parseJson(tokenAnswer, bytes, "the registry's token");
    return `Bearer ${token ?? accessToken}`;
  }

  /** `fetch` follows redirects, as to an object store, and does not send the Authorization header to another origin. */
  async #request(url: URL, authorization: string | undefined, limit: number) {
    const headers = { accept: [...manifestTypes, '*/*'].join(', '), ...(authorization && { authorization }) };
    try {
      return await withDeadline(this.#options.limits.timeoutMs, this.#options.signal, async (signal) => {
        const response = await this.#fetch(url.href, { headers, signal });
        const bytes = response.body ? await readBytes(response.body, limit) : Buffer.of();
        return { status: response.status, headers: response.headers, bytes };
      });
    } catch (error) {
      throw new Error(networkCauseOf(error));
    }
  }
}

const failureOf = (status: number): Error =>
  new Error(
    status === 401 || status === 403
      ? 'the registry refuses the login, or needs one; check oci.secretRef'
      : `the registry answered ${status} (${STATUS_CODES[status] ?? 'unknown'})`,
  );
