import { createRemoteJWKSet, customFetch, type JWTVerifyGetKey } from 'jose';
import { z } from 'zod';
import { Unreachable } from '../../../model/reporting/errors.ts';
import { isSecureUrl } from '../../../model/values/secure-url.ts';
import { type Fetch, fetchFor, networkCauseOf } from '../../../system/network/dispatcher.ts';
import { withDeadline } from '../../../system/time/deadline.ts';
import type { OidcSettings } from './settings.ts';

const secureUrl = z.string().refine((text) => URL.canParse(text) && isSecureUrl(new URL(text)));

/** A provider for workloads, such as that of GitHub Actions, has keys but no endpoints for signing in. */
const configuration = z.object({
  issuer: z.string(),
  jwks_uri: secureUrl,
  authorization_endpoint: secureUrl.optional(),
  token_endpoint: secureUrl.optional(),
  scopes_supported: z.array(z.string()).optional(),
  token_endpoint_auth_methods_supported: z.array(z.string()).optional(),
  id_token_signing_alg_values_supported: z.array(z.string()).optional(),
  authorization_response_iss_parameter_supported: z.boolean().optional(),
});
export type ProviderConfiguration = z.infer<typeof configuration>;

const keySet = z.object({ keys: z.array(z.looseObject({})) });

export interface ProviderAnswer {
  readonly status: number;
  /** This is undefined if the body is not JSON. */
  readonly json: unknown;
}

export interface ProviderOptions {
  readonly env: NodeJS.ProcessEnv;
  /** Tells the operator of a problem that only users would otherwise see. */
  warn(message: string): void;
}

/**
 * Makes every request to one OpenID provider, which is first contacted when it is needed. A request that the provider
 * fails to serve throws Unreachable, so that an outage is never taken for a bad credential.
 */
export class IdentityProvider {
  readonly settings: OidcSettings;
  readonly warn: ProviderOptions['warn'];
  readonly #fetch: Fetch;
  #known: ProviderConfiguration | undefined;
  #discovering: Promise<ProviderConfiguration> | undefined;
  #keys: { uri: string; find: JWTVerifyGetKey } | undefined;

  constructor(settings: OidcSettings, { env, warn }: ProviderOptions) {
    this.settings = settings;
    this.warn = warn;
    this.#fetch = fetchFor(env, { maxResponseSize: 2 ** 20 });
  }

  /** Returns the configuration that was last discovered, and discovers it if there is none. */
  async configuration(): Promise<ProviderConfiguration> {
    return this.#known ?? this.discover();
  }

  /** Reads the provider's configuration now. Callers share a request that is under way. */
  discover(): Promise<ProviderConfiguration> {
    this.#discovering ??= this.#readConfiguration().finally(() => {
      this.#discovering = undefined;
    });
    return this.#discovering;
  }

  /** Returns a function that finds the key of a token. jose caches the keys, and reads them again for an unknown one. */
  async keys(): Promise<JWTVerifyGetKey> {
    const { jwks_uri: uri } = await this.configuration();
    if (this.#keys?.uri === uri) return this.#keys.find;
    const read = async (): Promise<Response> => {
      const what = 'the signing keys';
      const { data } = keySet.safeParse(this.bodyOf(what, await this.send(what, uri)));
      if (!data) throw this.failure(what, 'its answer is not a set of keys');
      return Response.json(data);
    };
    this.#keys = { uri, find: createRemoteJWKSet(new URL(uri), { [customFetch]: read }) };
    return this.#keys.find;
  }

  /** Sends one request and reads the whole answer, within the time limit. `what` names the thing that is asked for. */
  async send(what: string, url: string, init: RequestInit = {}): Promise<ProviderAnswer> {
    try {
      return await withDeadline(this.settings.timeoutMs ?? 10_000, undefined, async (signal) => {
        const response = await this.#fetch(url, { ...init, redirect: 'manual', signal });
        const json = await response
          .json()
          .catch((error) => (error instanceof SyntaxError ? undefined : Promise.reject(error)));
        return { status: response.status, json };
      });
    } catch (error) {
      throw this.failure(what, networkCauseOf(error));
    }
  }

  /** Returns the JSON of a successful answer, and throws for any other. */
  bodyOf(what: string, { status, json }: ProviderAnswer): unknown {
    if (status !== 200) throw this.failure(what, `it answered with status ${status}`);
    if (json === undefined) throw this.failure(what, 'its answer is not JSON');
    return json;
  }

  /** Logs that the provider has failed, and returns the error for the user. */
  failure(what: string, cause: string): Unreachable {
    const message = `cannot get ${what} from the identity provider ${this.settings.issuer}: ${cause}`;
    this.warn(message);
    return new Unreachable(message);
  }

  async #readConfiguration(): Promise<ProviderConfiguration> {
    const { issuer } = this.settings;
    const what = 'the OpenID configuration';
    const answer = await this.send(what, `${issuer.replace(/\/$/, '')}/.well-known/openid-configuration`);
    const { data, error } = configuration.safeParse(this.bodyOf(what, answer));
    if (!data) {
      const [field = 'issuer'] = error.issues[0]?.path ?? [];
      const needed = /_(uri|endpoint)$/.test(String(field)) ? 'https address as' : 'valid';
      throw this.failure(what, `its answer has no ${needed} ${String(field)}`);
    }
    if (data.issuer !== issuer)
      throw this.failure(what, `it calls itself ${data.issuer}, and --oidc-issuer must be exactly that name`);
    this.#known = data;
    return data;
  }
}
