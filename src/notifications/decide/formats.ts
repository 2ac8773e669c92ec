import { createHmac } from 'node:crypto';
import { listNames } from '../../model/reporting/wording.ts';
import type { Notification } from '../../model/resources/notifier.ts';
import { describeCommit } from '../../model/values/commit.ts';

export interface NotificationBody {
  readonly body: string;
  readonly headers?: Record<string, string>;
}

/**
 * Signs a notification as Standard Webhooks specifies. The time is that of the attempt, so a receiver can refuse a
 * replay.
 */
export function signedWebhook(notification: Notification, keys: readonly Buffer[], now: number): NotificationBody {
  const body = JSON.stringify(notification);
  const { id } = notification;
  const seconds = String(Math.floor(now / 1000));
  const sign = (key: Buffer): string => createHmac('sha256', key).update(`${id}.${seconds}.${body}`).digest('base64');
  const signatures = keys.map((key) => `v1,${sign(key)}`).join(' ');
  return { body, headers: { 'webhook-id': id, 'webhook-timestamp': seconds, 'webhook-signature': signatures } };
}

const longestSlackText = 3000;

/** Escapes text for Slack, which reads mentions and links between angle brackets. */
const escaped = (text: string): string =>
  text.replaceAll('&', '&amp;').replaceAll('<', '&lt;').replaceAll('>', '&gt;').slice(0, longestSlackText);

const plainText = (text: string) => ({ type: 'plain_text', text: escaped(text), emoji: false });

/**
 * Formats a notification for Slack. What users or clusters wrote goes only into plain_text, where Slack links nothing.
 */
export function slackMessage({
  data: { title, message, change, summary, commit, clusters, count = 0 },
}: Notification): NotificationBody {
  const facts = [
    summary && `Revision: ${summary}`,
    commit && `Commit: ${describeCommit(commit)}`,
    clusters && `Clusters: ${listNames(clusters, count)}`,
    change && `Details: sluice status ${change}`,
  ].flatMap((each) => each || []);
  const blocks = [
    ...[title, message].flatMap((text) => (text ? { type: 'section', text: plainText(text) } : [])),
    ...(facts.length > 0 ? [{ type: 'context', elements: facts.map(plainText) }] : []),
  ];
  return { body: JSON.stringify({ text: escaped(title), mrkdwn: false, unfurl_links: false, blocks }) };
}
