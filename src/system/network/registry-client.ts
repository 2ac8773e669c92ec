import { rootCertificates } from 'node:tls';
import { z } from 'zod';
import { isSecureUrl } from '../../model/values/secure-url.ts';
import { readBytes } from '../files/read-text.ts';
import { withDeadline } from '../time/deadline.ts';
import { type Fetch, fetchFor, networkCauseOf } from './dispatcher.ts';
import { isDockerHub } from './docker-config.ts';
import { trustingIntermediates } from './tls.ts';

const tagList = z.object({ tags: z.array(z.string()).nullish() });
const tokenAnswer = z.object({ token: z.string().optional(), access_token: z.string().optional() });
const manifestFields = z.object({
  layers: z.array(z.object({ digest: z.string().regex(/^\w+:[0-9a-f]+$/), size: z.number() })).nullish(),
  annotations: z.record(z.string(), z.string()).nullish(),
});

const acceptedTypes = [
  'application/vnd.oci.image.manifest.v1+json',
  'application/vnd.oci.image.index.v1+json',
  'application/vnd.docker.distribution.manifest.v2+json',
  'application/json',
];
const maxJsonBytes = 16 * 1024 * 1024;
const maxPages = 200;

export interface RegistryAccess {
  /** The registry has no TLS. */
  readonly plainHTTP?: boolean;
  /** The login as HTTP's basic authentication encodes it. */
  readonly auth?: string;
  /** A CA to trust besides the usual ones. */
  readonly ca?: string;
  /** The field that names the Secret with the login, for messages. */
  readonly loginField: string;
  readonly env: NodeJS.ProcessEnv;
  /** The time for each request. */
  readonly timeoutMs: number;
  readonly signal: AbortSignal;
}

interface Answer {
  readonly status: number;
  readonly headers: Headers;
  readonly bytes: Buffer;
}

/** Reads one repository of a registry, as the OCI distribution specification and Docker's token protocol describe. */
export class RegistryClient {
  readonly #repository: string;
  readonly #base: URL;
  readonly #access: RegistryAccess;
  readonly #fetch: Fetch;
  #authorization: string | undefined;

  /** `url` is `oci://HOST/REPOSITORY`. */
  constructor(url: string, access: RegistryAccess) {
    const { host, pathname } = new URL(url);
    const apiHost = isDockerHub(host) ? 'registry-1.docker.io' : host;
    this.#repository = pathname.slice(1);
    this.#base = new URL(`${access.plainHTTP ? 'http' : 'https'}://${apiHost}/v2${pathname}/`);
    this.#access = access;
    const ca = access.ca && [...rootCertificates, access.ca].join('\n');
    this.#fetch = fetchFor(access.env, { connect: trustingIntermediates({ ca }) });
  }

  async tags(): Promise<string[]> {
    const pages: string[][] = [];
    for (let url: URL | undefined = new URL('tags/list', this.#base); url; ) {
      if (pages.length === maxPages) throw new Error(`the registry lists more than ${maxPages} pages of tags`);
      const answer = await this.#get(url, `the repository ${this.#repository}`);
      pages.push(jsonOf(answer, tagList).tags ?? []);
      url = nextPageOf(answer, url);
    }
    return pages.flat();
  }

  /** Returns the manifest of a tag or digest, with the bytes from which its digest follows. */
  async manifest(reference: string): Promise<z.infer<typeof manifestFields> & { bytes: Buffer }> {
    const answer = await this.#get(new URL(`manifests/${reference}`, this.#base), reference);
    return { ...jsonOf(answer, manifestFields), bytes: answer.bytes };
  }

  async blob(digest: string, maxBytes: number): Promise<Buffer> {
    return (await this.#get(new URL(`blobs/${digest}`, this.#base), `the layer ${digest}`, maxBytes)).bytes;
  }

  async #get(url: URL, subject: string, maxBytes = maxJsonBytes): Promise<Answer> {
    let answer = await this.#send(url, this.#authorization, maxBytes);
    if (answer.status === 401) {
      this.#authorization = await this.#authorize(answer.headers.get('www-authenticate') ?? '');
      answer = await this.#send(url, this.#authorization, maxBytes);
    }
    if (answer.status === 404) throw new Error(`the registry does not have ${subject}`);
    return this.#accepted(answer, 'the registry');
  }

  /** Returns the Authorization header that a challenge asks for. */
  async #authorize(challenge: string): Promise<string | undefined> {
    const basic = this.#access.auth && `Basic ${this.#access.auth}`;
    if (!/^bearer /i.test(challenge)) return basic;
    const { realm = '', ...parameters } = Object.fromEntries(
      [...challenge.matchAll(/\b(realm|service|scope)="([^"]*)"/g)].map(([, name, value]) => [name, value]),
    );
    const url = URL.parse(realm);
    if (!url || !(isSecureUrl(url) || this.#access.plainHTTP))
      throw new Error(`the registry names a token service that is no https:// address: ${realm}`);
    const scope = `repository:${this.#repository}:pull`;
    for (const [name, value] of Object.entries({ scope, ...parameters })) url.searchParams.set(name, String(value));
    const answer = this.#accepted(await this.#send(url, basic, maxJsonBytes), "the registry's token service");
    const { token, access_token } = jsonOf(answer, tokenAnswer);
    return `Bearer ${token || access_token}`;
  }

  /** `fetch` follows redirects, as to an object store, and does not send the Authorization header to another origin. */
  async #send(url: URL, authorization: string | undefined, maxBytes: number): Promise<Answer> {
    const headers = { accept: acceptedTypes.join(', '), ...(authorization && { authorization }) };
    try {
      return await withDeadline(this.#access.timeoutMs, this.#access.signal, async (signal) => {
        const response = await this.#fetch(url.href, { headers, signal });
        const bytes = response.body ? await readBytes(response.body, maxBytes) : Buffer.of();
        return { status: response.status, headers: response.headers, bytes };
      });
    } catch (error) {
      this.#access.signal.throwIfAborted();
      throw new Error(`${url.origin}: ${networkCauseOf(error)}`, { cause: error });
    }
  }

  #accepted(answer: Answer, server: string): Answer {
    const { status } = answer;
    if (status === 200) return answer;
    if (status !== 401 && status !== 403) throw new Error(`${server} answers with status ${status}`);
    throw new Error(
      this.#access.auth
        ? `${server} refuses access with this login (${status}); check the login, and that it may read ${this.#repository}`
        : `${server} refuses access (${status}); check the name ${this.#repository}, or set ${this.#access.loginField} to a Secret with username and password`,
    );
  }
}

/** An answer is never quoted in an error, since it may hold a token. */
function jsonOf<Body>({ bytes }: Answer, schema: z.ZodType<Body>): Body {
  try {
    return schema.parse(JSON.parse(bytes.toString()));
  } catch {
    throw new Error('the answer is incomplete, or not that of a registry');
  }
}

/** Keeps the origin of the current page, so that the token goes to no other host. */
function nextPageOf({ headers }: Answer, current: URL): URL | undefined {
  const [, link] = /<([^>]*)>\s*;\s*rel="?next"?/.exec(headers.get('link') ?? '') ?? [];
  if (!link) return undefined;
  const { pathname, search } = new URL(link, current);
  return Object.assign(new URL(current), { pathname, search });
}
