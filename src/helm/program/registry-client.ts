// helm can neither list the tags of an OCI repository nor say when one was pushed, so Sluice asks the registry itself.
import { rootCertificates } from 'node:tls';
import { z } from 'zod';
import { type Fetch, fetchFor, networkCauseOf } from '../../system/network/dispatcher.ts';
import { isSecureUrl } from '../../system/network/secure-url.ts';
import type { ChartSource } from './pull.ts';

const tagList = z.object({ tags: z.array(z.string()).nullish() });
const manifest = z.object({ annotations: z.record(z.string(), z.string()).nullish() });
const tokenAnswer = z.object({ token: z.string().optional(), access_token: z.string().optional() });

const requestTimeoutMs = 30_000;
const maxAnswerBytes = 16 * 1024 * 1024;
const maxPages = 200;

export interface RegistryAccess {
  /** The login as HTTP's basic authentication encodes it. */
  readonly auth?: string;
  readonly env: NodeJS.ProcessEnv;
  readonly signal: AbortSignal;
}

/** Reads one chart's repository in a registry, as the OCI distribution specification describes. */
export class RegistryClient {
  readonly #base: URL;
  readonly #access: RegistryAccess;
  readonly #fetch: Fetch;
  #authorization: string | undefined;

  constructor({ repositoryURL, chartName, plainHTTP, login }: ChartSource, access: RegistryAccess) {
    const { host, pathname } = new URL(repositoryURL);
    const apiHost = /^(index\.)?docker\.io$/.test(host) ? 'registry-1.docker.io' : host;
    const repository = `${pathname.replace(/\/+$/, '')}/${chartName}`;
    this.#base = new URL(`${plainHTTP ? 'http' : 'https'}://${apiHost}/v2${repository}/`);
    this.#access = access;
    const connect = login?.ca ? { ca: [...rootCertificates, login.ca] } : undefined;
    this.#fetch = fetchFor(access.env, { connect, maxResponseSize: maxAnswerBytes });
  }

  async tags(): Promise<string[]> {
    const pages: string[][] = [];
    for (let url: URL | undefined = new URL('tags/list', this.#base); url; ) {
      if (pages.length === maxPages) throw new Error(`the registry lists more than ${maxPages} pages of tags`);
      const response = await this.#get(url, 'application/json');
      pages.push((await bodyOf(response, tagList)).tags ?? []);
      url = nextPageOf(response, url);
    }
    return pages.flat();
  }

  /** Returns the time that `helm push` has written into a tag's manifest, if it has. */
  async createdOf(tag: string): Promise<string | undefined> {
    const accept = 'application/vnd.oci.image.manifest.v1+json, application/vnd.oci.image.index.v1+json';
    const response = await this.#get(new URL(`manifests/${tag}`, this.#base), accept);
    return (await bodyOf(response, manifest)).annotations?.['org.opencontainers.image.created'];
  }

  async #get(url: URL, accept: string): Promise<Response> {
    let response = await this.#send(url, this.#authorization, accept);
    if (response.status === 401) {
      await response.body?.cancel();
      this.#authorization = await this.#answer(response.headers.get('www-authenticate') ?? '');
      response = await this.#send(url, this.#authorization, accept);
    }
    return this.#accepted(response, 'the registry');
  }

  /** Returns the Authorization header that a challenge asks for. */
  async #answer(challenge: string): Promise<string | undefined> {
    const basic = this.#access.auth && `Basic ${this.#access.auth}`;
    if (!/^bearer /i.test(challenge)) return basic;
    const { realm = '', ...parameters } = Object.fromEntries(
      [...challenge.matchAll(/\b(realm|service|scope)="([^"]*)"/g)].map(([, name, value]) => [name, value]),
    );
    const url = URL.canParse(realm) ? new URL(realm) : undefined;
    if (!url || !(isSecureUrl(url) || this.#base.protocol === 'http:'))
      throw new Error(`the registry names a token service that is no https:// address: ${realm}`);
    const scope = `repository:${this.#base.pathname.slice('/v2/'.length, -1)}:pull`;
    for (const [name, value] of Object.entries({ scope, ...parameters })) url.searchParams.set(name, String(value));
    const response = await this.#accepted(await this.#send(url, basic), "the registry's token service");
    const { token, access_token } = await bodyOf(response, tokenAnswer);
    return `Bearer ${token || access_token}`;
  }

  async #send(url: URL, authorization: string | undefined, accept = 'application/json'): Promise<Response> {
    const signal = AbortSignal.any([this.#access.signal, AbortSignal.timeout(requestTimeoutMs)]);
    try {
      return await this.#fetch(url.href, { headers: { accept, ...(authorization && { authorization }) }, signal });
    } catch (error) {
      this.#access.signal.throwIfAborted();
      throw new Error(`${url.origin}: ${networkCauseOf(error)}`, { cause: error });
    }
  }

  async #accepted(response: Response, server: string): Promise<Response> {
    const { ok, status } = response;
    if (ok) return response;
    await response.body?.cancel();
    if (status === 404) throw new Error(`${server} has no such chart or version`);
    if (status !== 401 && status !== 403) throw new Error(`${server} answers with status ${status}`);
    throw new Error(
      this.#access.auth
        ? `${server} refuses access with this login (${status}); check the login, and that it may list the chart's tags`
        : `${server} refuses access (${status}); check the chart's name, or set credentials.secretRef to a Secret with username and password`,
    );
  }
}

/** An answer is never quoted in an error, since it may hold a token. */
async function bodyOf<Body>(response: Response, schema: z.ZodType<Body>): Promise<Body> {
  const { data } = schema.safeParse(await response.json().catch(() => undefined));
  if (!data)
    throw new Error(`the answer from ${new URL(response.url).origin} is incomplete, or not that of a registry`);
  return data;
}

/** Keeps the origin of the current page, so that the token goes to no other host. */
function nextPageOf(response: Response, current: URL): URL | undefined {
  const [, link] = /<([^>]*)>\s*;\s*rel="?next"?/.exec(response.headers.get('link') ?? '') ?? [];
  if (!link) return undefined;
  const { pathname, search } = new URL(link, current);
  return Object.assign(new URL(current), { pathname, search });
}
