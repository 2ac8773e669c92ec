import { EKSClient, EKSServiceException, type Update } from '@aws-sdk/client-eks';
import { fromIni } from '@aws-sdk/credential-provider-ini';
import { messageOf } from '../../model/reporting/errors.ts';
import { withDeadline } from '../../system/time/deadline.ts';
import { cloudMessage, oncePerAccount, pollMsOf, requestTimeoutMs } from '../cloud/clients.ts';
import { ProviderBusy, ProviderDenied, ProviderRejected } from '../contract/operations.ts';

export interface EksScope {
  readonly region: string;
  /** The name of a profile in the AWS configuration of the process. */
  readonly profile?: string;
}

const busyErrors = ['ResourceInUseException', 'ThrottlingException', 'TooManyRequestsException'];
const denials = ['AccessDeniedException', 'ResourceNotFoundException'];

function configOf({ region, profile }: EksScope, service: 'EKS' | 'SSM', env: NodeJS.ProcessEnv) {
  const {
    AWS_ACCESS_KEY_ID: accessKeyId,
    AWS_SECRET_ACCESS_KEY: secretAccessKey,
    AWS_SESSION_TOKEN: sessionToken,
  } = env;
  const hasKeys = accessKeyId && secretAccessKey && !env.AWS_PROFILE;
  const keys = hasKeys ? { accessKeyId, secretAccessKey, sessionToken } : undefined;
  return {
    region,
    profile,
    endpoint: env[`AWS_ENDPOINT_URL_${service}`] || env.AWS_ENDPOINT_URL || undefined,
    // The default chain would pass over a misspelt profile, to the process's own account and a namesake there.
    credentials: profile ? fromIni({ profile }) : keys,
    // Retries are off, since the SDK would wait out throttling without showing it.
    maxAttempts: 1,
  };
}

/** One region of one AWS account. */
export class AwsRegion {
  readonly pollMs: number;
  readonly eks: EKSClient;
  /**
   * Caches finished updates by id. EKS lists every update that there has ever been, and a finished one never changes.
   */
  readonly endedUpdates = new Map<string, Update>();
  readonly #parameters: () => Promise<(name: string, abortSignal: AbortSignal) => Promise<string | undefined>>;

  constructor(scope: EksScope, env: NodeJS.ProcessEnv) {
    this.pollMs = pollMsOf(env);
    // The SDK's notice about its own future releases would break a log of JSON lines.
    process.env.AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED ??= 'true';
    this.eks = new EKSClient(configOf(scope, 'EKS', env));
    const load = async () => {
      const { SSMClient, GetParametersCommand } = await import('@aws-sdk/client-ssm');
      const ssm = new SSMClient(configOf(scope, 'SSM', env));
      return async (name: string, abortSignal: AbortSignal) =>
        (await ssm.send(new GetParametersCommand({ Names: [name] }), { abortSignal })).Parameters?.[0]?.Value;
    };
    let loading: ReturnType<typeof load> | undefined;
    this.#parameters = () => (loading ??= load());
  }

  /** Reads one of the public parameters under which AWS names its newest images. */
  parameter(name: string, signal: AbortSignal): Promise<string | undefined> {
    return this.call(signal, async (_, { abortSignal }) => (await this.#parameters())(name, abortSignal));
  }

  /** Throws ProviderBusy, ProviderRejected, ProviderDenied, or another error that is worth a retry. */
  async call<Result>(
    signal: AbortSignal,
    send: (client: EKSClient, options: { abortSignal: AbortSignal }) => Promise<Result>,
  ): Promise<Result> {
    try {
      return await withDeadline(requestTimeoutMs, signal, (abortSignal) => send(this.eks, { abortSignal }));
    } catch (error) {
      signal.throwIfAborted();
      throw this.#translate(error);
    }
  }

  #translate(error: unknown): Error {
    const message = messageOf(error);
    const { name, $metadata } = error as Partial<EKSServiceException>;
    const status = $metadata?.httpStatusCode;
    if (busyErrors.includes(name ?? '') || status === 429) return new ProviderBusy(message, this.pollMs);
    if (denials.includes(name ?? '')) return new ProviderDenied(cloudMessage('EKS', message));
    if (name === 'ResourceLimitExceededException') return new ProviderRejected({ kind: 'Capacity', message });
    const isRefusal = status === 400 && error instanceof EKSServiceException && name !== 'ClientException';
    return isRefusal
      ? new ProviderRejected({ kind: 'Other', message })
      : new Error(cloudMessage('EKS', message), { cause: error });
  }
}

/** Turns a not-found error into undefined. Use it within `call`. */
export const ignoreAwsNotFound = (error: Error): undefined | Promise<never> =>
  error.name === 'ResourceNotFoundException' ? undefined : Promise.reject(error);

export const regionOf = oncePerAccount((scope: EksScope, env) => new AwsRegion(scope, env));
