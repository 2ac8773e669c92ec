import type { CodeSection } from '../model/reporting/codes.ts';

export const notifierReasons = [
  {
    title: 'Notifiers',
    rows: [
      [['NothingPending', 'Sending'], 'Its outbox is empty, or is being sent.'],
      [['SecretUnusable'], 'Its URL or signing key is missing or malformed.', 'Correcting the Secret'],
      [['NoReceiver'], 'A hub took it without `webhook` or `slack`.', 'Editing it'],
      [
        ['ReceiverUnreachable'],
        'There was no connection, or no answer within 15 seconds.',
        'An answer; it keeps trying',
      ],
      [['ReceiverFailed'], 'The answer was not 2xx.', 'A 2xx; it keeps trying'],
      [['MessageRefused'], 'The answer was 400, 413 or 422. That message goes to the back.', 'A 2xx; it keeps trying'],
    ],
  },
] as const satisfies CodeSection[];

declare module '../model/reporting/codes.ts' {
  interface ReasonCatalogue {
    notifier: typeof notifierReasons;
  }
}
