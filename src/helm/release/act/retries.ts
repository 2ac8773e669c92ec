// Retries a change's writes through faults of the API server and of webhooks.

import type { FailedWebhook } from '../../../kube/client/faults.ts';
import { blamesForeignWebhook } from '../../../kube/client/faults.ts';
import { RetriesExhausted, type RetryPolicy, type RetryReason } from '../../../kube/client/retrier.ts';
import type { KubeSession } from '../../../kube/connections.ts';
import { because, type Reason } from '../../../model/reporting/reason.ts';
import { HelmError } from '../../program/binary.ts';
import { isOwnWebhook } from '../observe/webhooks.ts';
import type { ReleaseOwner, ReleaseRequest } from '../spec/request.ts';
import { shortenError } from './shorten.ts';

/**
 * A lost connection is retried for long enough that an API server can restart, so that helm need not begin again and
 * repeat its hooks.
 */
const outageMs = 20_000;

const codes = {
  ApiServer: 'ApiServerFault',
  Connection: 'ApiServerFault',
  OwnWebhook: 'AwaitingWebhook',
  OtherWebhook: 'WebhookFailing',
} as const;

export const reasonOfRetry = ({ cause, message }: RetryReason, redact: (text: string) => string): Reason =>
  because(codes[cause], `${shortenError(redact(message)).replace(/\.$/, '')}. Sluice keeps trying.`);

export function retryPolicyOf(
  request: ReleaseRequest,
  session: KubeSession,
  { redact, onWebhookFailure }: { redact(text: string): string } & Pick<RetryPolicy, 'onWebhookFailure'>,
): RetryPolicy {
  const known = new Set<string>();
  return {
    faultTimeoutMs: request.settings.timeoutMs,
    outageMs,
    onWebhookFailure,
    onRetryReason: (retryReason) => request.onWait?.(retryReason && reasonOfRetry(retryReason, redact)),
    async isOwnWebhook(webhook) {
      const key = JSON.stringify(webhook);
      // Only a yes is cached: a webhook may become the change's own when helm creates its Service.
      if (known.has(key) || (await isOwnWebhook(request, webhook, session))) known.add(key);
      return known.has(key);
    },
  };
}

/** A hook whose pod someone else's broken webhook keeps from being created has not failed. Other errors are returned as they are. */
export async function attributeToWebhook(error: unknown, owner: ReleaseOwner, session: KubeSession): Promise<unknown> {
  const isOwn = (webhook: FailedWebhook) => isOwnWebhook(owner, webhook, session);
  if (!(error instanceof HelmError && (await blamesForeignWebhook(error.message, isOwn)))) return error;
  return new RetriesExhausted({ cause: 'OtherWebhook', message: error.message });
}
