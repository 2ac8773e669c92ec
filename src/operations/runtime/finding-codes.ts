import type { CodeSection } from '../../model/reporting/codes.ts';

export const operationFindings = [
  {
    title: 'Plans',
    rows: [
      [
        ['DurationAssumed', 'ApprovalAssumed'],
        "What the [timetable](plan.md#the-timetable) takes for granted: how long a cluster's work lasts, and approval at once.",
        'Info',
      ],
      [['NoForecast'], "A stage's end cannot be forecast. The message says what it waits for.", 'Warning'],
      [['CatchesUp'], 'A cluster first gets an earlier revision, which its stage has passed.', 'Warning'],
      [['RolloutStopped'], 'The files are a revision that has stopped, so applying them changes nothing.', 'Warning'],
      [
        ['NotCompared'],
        "What would differ is not known: a cluster could not be read. With `--offline`, or in a [viewer's plan](api.md#plans), it is an Info.",
        'Warning',
      ],
      [['NotContacted'], "In a viewer's plan: the Cluster is not stored yet, and is taken to be reachable.", 'Info'],
    ],
  },
  {
    title: 'Status and state',
    rows: [
      [['LongPause'], 'A cluster has been paused for long. The message says what it is behind on.', 'Warning'],
      [['NotRead'], "An addon's objects on a cluster could not be listed.", 'Warning'],
      [
        ['WorkStranded'],
        'A deleted Cluster is left with a change half done. Apply it again to finish or undo that.',
        'Warning',
      ],
      [
        ['StillDriven'],
        'The state was exported while a process drove it. That suits a backup, and not a move.',
        'Warning',
      ],
      [
        ['SecretMissing'],
        'The dump was made without `--secrets`. Create the Secret before anything drives.',
        'Warning',
      ],
      [['SecretLeftOut'], '`render` and `import helm` print a Secret only with `--secrets`.', 'Warning'],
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
    note: 'Each is a check of [`sluice doctor`](setup.md#sluice-doctor), with its severity if it fails. One that passes is an Info.',
    rows: [
      [['Node', 'Helm'], 'Each runs, in a supported version.', 'Blocker'],
      [['Kubeconfig', 'ExecPlugin'], 'Each context is whole, and its credential plugin is installed.', 'Warning'],
      [['State'], 'The state directory or the hub can be read.', 'Blocker'],
      [['NoClusters'], 'The state has a Cluster.', 'Warning'],
      [
        ['Unreachable', 'DuplicateCluster'],
        'Each Cluster answers to its credential, and no two are the same cluster.',
        'Blocker',
      ],
      [
        ['IdentityChanged'],
        "A Cluster's [identity](connections.md#unreachable-clusters) is the one on record.",
        'Warning',
      ],
      [['Server'], 'With `--server`, in place of all but `Node`: it takes the token.', 'Blocker'],
      [['Clusters'], 'How many clusters were reached, with no doubt about their identity.', 'Info'],
    ],
  },
] as const satisfies CodeSection[];

declare module '../../model/reporting/codes.ts' {
  interface FindingCatalogue {
    operation: typeof operationFindings;
  }
}
