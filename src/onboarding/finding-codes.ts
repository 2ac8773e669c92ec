import type { CodeSection } from '../model/reporting/codes.ts';

export const onboardingFindings = [
  {
    title: 'Onboarding',
    note: "About [Sluice's own account](clusters.md) in a cluster.",
    rows: [
      [['AwaitingBootstrap'], 'The cluster has yet to get that account.', 'Info'],
      [
        ['OnboardingFailed', 'RenewalFailed'],
        'The account could not be set up, or its credential not be renewed.',
        'Blocker',
      ],
      [
        ['MissingPermission'],
        'The credential lacks a rule that a revision needs. With a credential that Sluice did not make it is a warning, and with a bootstrap secret that can add the rule an Info.',
        'Blocker',
      ],
      [
        ['EscalationWithheld'],
        'A change needs rules that would let Sluice widen its own role. They take `--allow-escalation`.',
        'Warning',
      ],
      [['PermissionsUnknown'], 'What a change needs, or what the credential has, could not be found out.', 'Warning'],
      [
        ['ConnectionReplaced'],
        '`cluster register` changed the connection. A file that declares the Cluster must follow.',
        'Info',
      ],
    ],
  },
] as const satisfies CodeSection[];

declare module '../model/reporting/codes.ts' {
  interface FindingCatalogue {
    onboarding: typeof onboardingFindings;
  }
}
