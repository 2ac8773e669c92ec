import type { CodeSection } from '../../model/reporting/codes.ts';

export const sourceReasons = [
  {
    title: 'Sources',
    note: 'A Source that fails tries again at every interval.',
    rows: [
      [['Applied'], 'The newest commit has been applied.'],
      [
        ['FetchFailed'],
        'The host cannot be reached, refuses the login or lacks the branch or tag, or the commit is too large.',
        'Correcting what the message names',
      ],
      [['NotVerified'], 'No key under `verify` has signed the commit, tag or artifact.', 'A signed commit'],
      [
        ['CommitInvalid'],
        '`apply` would refuse the files, they have no resource, or they have one of another Source or set.',
        'A commit with a fix',
      ],
      [
        ['ApplyInterrupted'],
        'The store refused a write, or the apply took too long.',
        'Correcting what the message names',
      ],
    ],
  },
] as const satisfies CodeSection[];

declare module '../../model/reporting/codes.ts' {
  interface ReasonCatalogue {
    source: typeof sourceReasons;
  }
}
