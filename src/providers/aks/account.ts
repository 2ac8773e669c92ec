import { readFileSync } from 'node:fs';
import { ContainerServiceClient, type ErrorDetail } from '@azure/arm-containerservice';
import { DefaultAzureCredential, type TokenCredential } from '@azure/identity';
import type { TokenSource } from '../../kube/auth/kubeconfig.ts';
import { messageOf } from '../../model/reporting/errors.ts';
import { trustingIntermediates } from '../../system/network/tls.ts';
import { withDeadline } from '../../system/time/deadline.ts';
import { cloudMessage, oncePerAccount, pollMsOf, requestTimeoutMs } from '../cloud/clients.ts';
import { createTokenSource } from '../cloud/tokens.ts';
import { ProviderBusy, ProviderDenied, type ProviderProblem, ProviderRejected } from '../contract/operations.ts';

/** This application stands for every AKS API server in Microsoft Entra. */
const apiServerScope = '6dae42f8-4368-4678-94ff-3960e28e3630/.default';

const capacityCodes =
  /Quota|Allocation(Failed|Request)|SKUNotAvailable|SubnetIsFull|InsufficientSubnetSize|PublicIPCountLimitReached/i;

/** Azure reports these errors as conflicts, but they do not end with any operation. */
const permanentConflicts = ['ScopeLocked', 'ReadOnlyDisabledSubscription', 'MissingSubscriptionRegistration'];

/** The fields of the SDK's RestError that Sluice reads. */
interface AzureError extends Error {
  readonly statusCode?: number;
  readonly code?: string;
  readonly response?: { readonly headers: { get(name: string): string | undefined } };
}

/** Azure's reason often sits in `details`, under a code that says only that something failed. */
export function aksProblemOf(error: ErrorDetail): ProviderProblem {
  const flatten = (each: ErrorDetail): ErrorDetail[] => [each, ...(each.details ?? []).flatMap(flatten)];
  const message = flatten(error)
    .map(({ code, message: text }) => [code, text].filter(Boolean).join(': '))
    .join(' ');
  return { kind: capacityCodes.test(message) ? 'Capacity' : 'Other', message };
}

export interface AzureCallOptions {
  readonly abortSignal: AbortSignal;
  onResponse(response: { readonly status: number; readonly bodyAsText?: string | null }): void;
}

/** One Azure subscription. */
export class AzureSubscription {
  readonly pollMs: number;
  readonly clusterTokens: TokenSource;
  readonly #client: ContainerServiceClient;

  constructor(subscriptionId: string, env: NodeJS.ProcessEnv) {
    const { SLUICE_AZURE_ENDPOINT: endpoint, SLUICE_AZURE_CA_FILE: authority } = env;
    const credential = credentialOf({}, env);
    this.pollMs = pollMsOf(env);
    this.#client = new ContainerServiceClient(credential, subscriptionId, {
      ...(endpoint && { endpoint, credentials: { scopes: [new URL('/.default', endpoint).href] } }),
      ...(authority && { tlsOptions: trustingIntermediates({ ca: readFileSync(authority, 'utf8') }) }),
      // Retries are off, since the SDK would wait out throttling without showing it.
      retryOptions: { maxRetries: 0 },
    });
    this.clusterTokens = createTokenSource('azure', async () => {
      const issued = await credential.getToken(apiServerScope);
      if (!issued) throw new Error('Azure issued no token for the cluster');
      return { token: issued.token, expiresAt: issued.expiresOnTimestamp };
    });
  }

  /** Throws ProviderBusy, ProviderRejected, ProviderDenied, or another error that is worth a retry. */
  async call<Result>(
    signal: AbortSignal,
    send: (client: ContainerServiceClient, options: AzureCallOptions) => Promise<Result>,
  ): Promise<Result> {
    // The SDK's error for a list, or for a long operation's first request, comes without Azure's words.
    let body: string | null | undefined;
    const onResponse: AzureCallOptions['onResponse'] = ({ status, bodyAsText }) => {
      if (status >= 400) body = bodyAsText;
    };
    try {
      return await withDeadline(requestTimeoutMs, signal, (abortSignal) =>
        send(this.#client, { abortSignal, onResponse }),
      );
    } catch (error) {
      signal.throwIfAborted();
      throw this.#translate(error as AzureError, body);
    }
  }

  #translate(error: AzureError, body: string | null | undefined): Error {
    const { statusCode, code, message, response } = error;
    if (statusCode === undefined) return new Error(cloudMessage('AKS', messageOf(error)), { cause: error });
    const detail = { code, message, ...errorIn(body) };
    const problem = aksProblemOf(detail);
    if (statusCode === 403 || statusCode === 404 || permanentConflicts.includes(detail.code ?? ''))
      return new ProviderDenied(cloudMessage('AKS', problem.message));
    if (statusCode === 429)
      return new ProviderBusy(problem.message, Number(response?.headers.get('retry-after')) * 1000 || this.pollMs);
    const isConflict = statusCode === 409 || statusCode === 412;
    if (isConflict && problem.kind !== 'Capacity') return new ProviderBusy(problem.message, this.pollMs);
    return isConflict || statusCode === 400
      ? new ProviderRejected(problem)
      : new Error(cloudMessage('AKS', problem.message), { cause: error });
  }
}

function errorIn(body: string | null | undefined): ErrorDetail | undefined {
  try {
    const parsed: ErrorDetail & { error?: ErrorDetail } = JSON.parse(body ?? '{}');
    return parsed.error ?? parsed;
  } catch {
    return undefined;
  }
}

/** Turns a not-found error into undefined. Use it within `call`. */
export const ignoreAzureNotFound = (error: AzureError): undefined | Promise<never> =>
  error.statusCode === 404 ? undefined : Promise.reject(error);

const credentialOf = oncePerAccount(
  (_, { SLUICE_AZURE_TOKEN: token }): TokenCredential =>
    token
      ? { getToken: async () => ({ token, expiresOnTimestamp: Date.now() + 3_600_000 }) }
      : new DefaultAzureCredential(),
);

export const subscriptionOf = oncePerAccount(
  ({ subscriptionId }: { subscriptionId: string }, env) => new AzureSubscription(subscriptionId, env),
);
