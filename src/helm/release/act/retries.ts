// How an addon's writes outlast the faults of the API server and of webhooks.

import { releaseKey } from '../../../changes/addon/spec/claims.ts';
import type { AddonRequest } from '../../../changes/addon/spec/types.ts';
import { unlessForbidden } from '../../../kube/client/client.ts';
import { type FailedWebhook, failedWebhookIn } from '../../../kube/client/faults.ts';
import { RetriesExhausted, type RetryPolicy, type RetryReason } from '../../../kube/client/retrier.ts';
import type { KubeSession } from '../../../kube/connections.ts';
import { type KubeObject, pathOf } from '../../../model/kubernetes/objects.ts';
import { because, type Reason } from '../../../model/reporting/reason.ts';
import { timeoutOf } from '../../../model/resources/change.ts';
import { ownerMarksOf } from '../../objects/spec/marks.ts';
import { HelmError } from '../../program/binary.ts';
import { addonName } from '../decide/ownership.ts';
import { configurationsWith } from '../observe/webhooks.ts';
import { shorten } from './shorten.ts';

/** Long enough for an API server to restart, so that helm need not begin again and repeat its hooks. */
const outageMs = 20_000;

const codes = {
  ApiServer: 'ApiServerFault',
  Connection: 'ApiServerFault',
  OwnWebhook: 'AwaitingWebhook',
  OtherWebhook: 'WebhookFailing',
} as const;

export const reasonFor = ({ cause, message }: RetryReason, hide: (text: string) => string): Reason =>
  because(codes[cause], `${shorten(hide(message)).replace(/\.$/, '')}. Sluice keeps trying.`);

export function retryPolicyOf(
  request: AddonRequest,
  reach: KubeSession,
  { hide, onWebhookFailure }: { hide(text: string): string } & Pick<RetryPolicy, 'onWebhookFailure'>,
): RetryPolicy {
  const known = new Set<string>();
  return {
    faultTimeoutMs: timeoutOf(request),
    outageMs,
    onWebhookFailure,
    onRetryReason: (retryReason) => request.onWait?.(retryReason && reasonFor(retryReason, hide)),
    async isOwnWebhook(webhook) {
      const key = JSON.stringify(webhook);
      // A webhook that is not the addon's may become so, when helm creates its Service.
      if (known.has(key) || (await isOwnWebhook(request, webhook, reach))) known.add(key);
      return known.has(key);
    },
  };
}

/**
 * The objects that say whose a webhook is: the Service behind it, or else the configurations that have it. Some programs
 * register their webhooks themselves, so the Service comes first. What the credential may not read is not the addon's.
 */
async function partsOf(webhook: FailedWebhook, reach: KubeSession): Promise<KubeObject[]> {
  const { service } = webhook;
  const { kube, signal } = reach;
  const path = service && pathOf({ apiVersion: 'v1', plural: 'services' }, service);
  const backend = path && (await unlessForbidden(kube.client.find<KubeObject>(path, { signal })));
  // A configuration of the addon's may point to another's Service, as Istio's base chart does to istiod.
  const marks = backend ? ownerMarksOf(backend) : undefined;
  if (backend && (marks?.release || marks?.addon)) return [backend];
  return (await configurationsWith(webhook, reach)).map(({ live }) => live);
}

function belongsTo({ change, checkpoint }: AddonRequest, object: KubeObject): boolean {
  const { addon, release } = ownerMarksOf(object);
  return release ? releaseKey(release) in (checkpoint?.releases ?? {}) : addon === addonName(change);
}

export async function isOwnWebhook(
  request: AddonRequest,
  webhook: FailedWebhook,
  reach: KubeSession,
): Promise<boolean> {
  return (await partsOf(webhook, reach)).some((part) => belongsTo(request, part));
}

/** A hook whose pod someone else's broken webhook keeps from being created has not failed. Other errors stay as they are. */
export async function blamingWebhook(error: unknown, request: AddonRequest, reach: KubeSession): Promise<unknown> {
  const webhook = error instanceof HelmError && failedWebhookIn(error.message);
  if (!webhook || (await isOwnWebhook(request, webhook, reach))) return error;
  return new RetriesExhausted({ cause: 'OtherWebhook', message: error.message });
}
