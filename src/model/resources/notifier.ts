import { z } from 'zod';
import { optionalReason } from '../reporting/reason.ts';
import { sourceCommit } from '../values/commit.ts';
import { conditionFields } from './conditions.ts';
import { type ResourceType, resourceName, type Stored, timestamp } from './resource.ts';
import { secretKeyRef, secretReference } from './secret.ts';

const event = z.enum([
  'AdvanceNotice',
  'ApprovalNeeded',
  'Halted',
  'Stalled',
  'RollingBack',
  'RolledBack',
  'Completed',
  'Degraded',
  'Recovered',
]);
export type NotifiedEvent = z.infer<typeof event>;

const changePattern = z
  .string()
  .regex(
    /^[a-z]+\/(\*|[a-z0-9][-a-z0-9.]{0,52})$/,
    'must be a change, such as addon/podinfo, or a kind, such as addon/*',
  );

const filter = <Item extends z.ZodType>(item: Item) =>
  z.array(item).min(1, 'would let nothing through; leave it out to get everything').max(200).optional();

const spec = z
  .strictObject({
    webhook: z
      .strictObject({
        urlFrom: secretKeyRef,
        signingKeyFrom: secretKeyRef.describe(
          'A Secret with the signing key: whsec_ and at least 24 bytes in base64. To rotate it, put the old and the new key on separate lines, and both sign.',
        ),
      })
      .optional()
      .describe('Post JSON, signed as Standard Webhooks specifies.'),
    slack: z.strictObject({ urlFrom: secretKeyRef }).optional().describe('Post to an incoming webhook of Slack.'),
    events: filter(event).describe('The events to send. By default, all.'),
    changes: filter(changePattern).describe(
      'The changes to report on, such as addon/podinfo or addon/*. By default, all.',
    ),
    scopes: filter(resourceName).describe(
      'The fleets whose mesh migrations to report on. Add "all" to get the other kinds of change too.',
    ),
  })
  .refine(({ webhook, slack }) => !webhook !== !slack, 'needs exactly one of webhook and slack');
export type NotifierSpec = z.infer<typeof spec>;

const details = z.object({
  title: z.string(),
  message: z.string().optional(),
  change: z.string().optional(),
  revision: z.int().optional(),
  scope: z.string().optional(),
  summary: z.string().optional(),
  commit: sourceCommit.optional(),
  stage: z.string().optional(),
  count: z.int().optional().describe('How many clusters the notification is about.'),
  clusters: z.array(z.string()).optional().describe('The first five of those clusters.'),
  earliestStart: timestamp.optional(),
});
export type NotificationData = z.infer<typeof details>;

const notification = z.object({ id: z.string(), type: z.enum([...event.options, 'Test']), timestamp, data: details });
export type Notification = z.infer<typeof notification>;

const status = z.object({
  ...conditionFields,
  state: z.enum(['Ready', 'Sending', 'Failing']).optional(),
  ...optionalReason,
  pending: z.int().optional(),
  lastDelivered: timestamp.optional(),
  outbox: z.array(notification).optional().describe('The notifications that the receiver has yet to accept, in order.'),
  noted: z
    .record(z.string(), z.record(z.string(), z.number()))
    .optional()
    .describe('For each Rollout, the events that have already been queued.'),
});
export type NotifierStatus = z.infer<typeof status>;
export type Notifier = Stored<NotifierSpec, NotifierStatus>;

/** A Notifier is one receiver of notifications. Its status records what has yet to be sent to it. */
export const notifierType: ResourceType<NotifierSpec, NotifierStatus> = {
  kind: 'Notifier',
  plural: 'notifiers',
  shortNames: [],
  columns: { State: '.status.state', Pending: '.status.pending', Reason: '.status.reason' },
  author: 'user',
  spec,
  status,
  references: ({ webhook, slack }) => [
    ...secretReference(webhook?.urlFrom, ['webhook', 'urlFrom']),
    ...secretReference(webhook?.signingKeyFrom, ['webhook', 'signingKeyFrom']),
    ...secretReference(slack?.urlFrom, ['slack', 'urlFrom']),
  ],
};
