import type { CodeSection } from '../../model/reporting/codes.ts';

export const operationFindings = [
  {
    title: 'Plans',
    rows: [
      [
        ['DurationAssumed', 'ApprovalAssumed'],
        'The [timetable](plan.md#the-timetable) assumes how long each cluster takes, and that approvals come at once.',
        'Info',
      ],
      [['NoForecast'], "A stage's end cannot be forecast. The message says what it waits for.", 'Warning'],
      [
        ['KubernetesOrder'],
        'On this cluster, an addon and an upgrade of Kubernetes go in [this order](../concepts/ordering.md#addons-and-kubernetes).',
        'Info',
      ],
      [
        ['MendedByOtherChange'],
        'A blocker holds the change on this cluster only until [another change](../concepts/ordering.md#changes-that-are-planned-together) has been delivered there.',
        'Info',
      ],
      [
        ['CrdFromOtherChange'],
        'An addon has custom resources whose CRD another addon installs, and lacks `dependsOn`.',
        'Warning',
      ],
      [['CatchesUp'], 'A cluster first gets an earlier revision, which its stage has passed.', 'Warning'],
      [
        ['RolloutStopped'],
        'The files describe a revision that has halted, or was cancelled or rolled back, so applying them changes nothing.',
        'Warning',
      ],
      [
        ['NotCompared'],
        'The plan has no diff, because a cluster could not be read. With `--offline`, or [through a server](api.md#plans), this is an Info.',
        'Warning',
      ],
      [
        ['NotDecrypted'],
        'No key opens a file that SOPS has encrypted. It can be [validated and planned](../guides/encrypt-secrets.md#plan-without-the-key), but not applied.',
        'Info',
      ],
      [
        ['NotContacted'],
        'In a plan through a server: the Cluster is not stored yet, and is assumed to be reachable.',
        'Info',
      ],
    ],
  },
  {
    title: 'Status and state',
    rows: [
      [
        ['LongPause'],
        'A cluster has been paused for over an hour. The message says which revisions it has missed.',
        'Warning',
      ],
      [
        ['DiffersFromGit'],
        "A change's newest revision was rolled back, and its files still ask for that revision.",
        'Warning',
      ],
      [['SourceFailing'], 'A Source cannot read or apply its newest commit. The fleet keeps what it has.', 'Warning'],
      [['CommitStatusFailing'], "A Source's host does not take its commit statuses. Sluice keeps trying.", 'Warning'],
      [
        ['AppliedBySource'],
        '`apply` has changed a resource that a Source applied, whose next commit may undo that.',
        'Warning',
      ],
      [['VersionsNotRead'], "A chart's versions could not be listed, so it may be outdated.", 'Warning'],
      [['NotRead'], "An addon's objects on a cluster could not be listed.", 'Warning'],
      [
        ['WorkStranded'],
        'A deleted Cluster has a change half done. Apply the Cluster again to finish or undo that change.',
        'Warning',
      ],
      [['StillDriven'], 'A controller was running during the export. That suits a backup, but not a move.', 'Warning'],
      [
        ['SecretMissing'],
        'The backup was made without `--secrets`. Create the Secret before you start a controller.',
        'Warning',
      ],
      [
        ['AgentKeysRestored'],
        "The backup has agents' keys or tokens. Revoke again those that you have revoked since.",
        'Warning',
      ],
      [['SecretLeftOut'], '`render` and `import` print a Secret only with `--secrets`.', 'Warning'],
      [['LargeResource'], 'A rendered resource is over 256 KiB, and needs `kubectl apply --server-side`.', 'Warning'],
    ],
  },
  {
    title: 'Discovery',
    rows: [
      [['ListIncomplete'], 'Some locations did not answer, so clusters may be missing.', 'Blocker'],
      [['TagLeftOut'], 'A tag cannot be a Kubernetes label.', 'Warning'],
    ],
  },
  {
    title: 'Doctor',
    note: 'Each is a check of [`sluice doctor`](commands.md#sluice-doctor), with its severity if it fails. One that passes is an Info.',
    rows: [
      [['Node', 'Helm'], 'The program runs, and its version is supported.', 'Blocker'],
      [['Kubeconfig', 'ExecPlugin'], 'Each context is complete, and its credential plugin is installed.', 'Warning'],
      [['State'], 'The state directory or the hub can be read.', 'Blocker'],
      [['NoClusters'], 'The state has a Cluster.', 'Warning'],
      [
        ['Unreachable', 'DuplicateCluster'],
        'Each Cluster answers to its credential, and no two are the same cluster.',
        'Blocker',
      ],
      [
        ['IdentityChanged'],
        "The UID of each cluster's `kube-system` namespace is the one that Sluice has stored.",
        'Warning',
      ],
      [['Server'], 'With `--server`: the server accepts the token. Only `Node` is checked besides.', 'Blocker'],
      [['Clusters'], 'How many clusters were reached, with no doubt about their identity.', 'Info'],
    ],
  },
] as const satisfies CodeSection[];

declare module '../../model/reporting/codes.ts' {
  interface FindingCatalogue {
    operation: typeof operationFindings;
  }
}
