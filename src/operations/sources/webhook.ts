import { createHash, createHmac, timingSafeEqual } from 'node:crypto';
import type { IncomingHttpHeaders } from 'node:http';
import { resourceName } from '../../model/resources/resource.ts';
import { pollRequestAnnotation, sourceType } from '../../model/resources/source.ts';
import type { Runtime } from '../runtime/runtime.ts';
import { signalSource } from './sync-now.ts';

export interface WebhookCall {
  readonly headers: IncomingHttpHeaders;
  readonly body: AsyncIterable<Uint8Array>;
}

const sha256 = (text: string): Buffer => createHash('sha256').update(text).digest();
const isSame = (given: unknown, expected: string): boolean =>
  typeof given === 'string' && timingSafeEqual(sha256(given), sha256(expected));

/** GitLab sends the secret itself. GitHub and Gitea sign the body, which is hashed as it arrives and never kept. */
async function isAuthentic({ headers, body }: WebhookCall, token: string): Promise<boolean> {
  const hmac = createHmac('sha256', token);
  for await (const chunk of body) hmac.update(chunk);
  return (
    isSame(headers['x-hub-signature-256'], `sha256=${hmac.digest('hex')}`) || isSame(headers['x-gitlab-token'], token)
  );
}

/**
 * Has the leader poll a Source at once, if the call proves that it knows the webhook's secret. Returns whether it does.
 * Nothing in the call decides what is read, so a replayed call costs one poll and no more.
 */
export async function receiveWebhook(runtime: Runtime, name: string, call: WebhookCall): Promise<boolean> {
  const { store } = runtime;
  const source = resourceName.safeParse(name).success ? await store.get(sourceType, name) : undefined;
  const secretName = source?.spec.webhook?.secretRef.name;
  const token = secretName && (await store.secrets.get(secretName))?.data.token?.trim();
  if (!token || !(await isAuthentic(call, token))) return false;
  await signalSource(runtime, name, pollRequestAnnotation);
  return true;
}
