import type { CodeSection } from '../../../model/reporting/codes.ts';

export const upgradeFindings = [
  {
    title: 'Upgrades',
    note: 'From the [preflight](upgrades.md#preflight). A cluster that a blocker stalls shows its code as the reason.',
    rows: [
      [
        ['VersionNotOffered', 'VersionSkew'],
        'The target, or a minor on the way, cannot be had. A pool that has only fallen behind is an Info.',
        'Blocker',
      ],
      [
        ['RemovedApiInUse'],
        'The API server has been asked for an API that the target removes. Its metric covers one server since its start, so silence proves nothing.',
        'Blocker, unless acknowledged',
      ],
      [
        ['RemovedApiInRelease', 'ChartIncompatible'],
        "A Helm release has such an object, or its chart's `kubeVersion` leaves the target out.",
        'Blocker, unless acknowledged',
      ],
      [
        ['BudgetAllowsNoDisruption', 'OverlappingBudgets'],
        'A drain could not end. With `Quarantine` these only warn.',
        'Blocker, unless acknowledged',
      ],
      [['BarePod'], 'A pod has no controller. Acknowledged, it is evicted for good.', 'Blocker, unless acknowledged'],
      [
        ['LocalData'],
        "[Data on a node's disk](upgrades.md#data-on-nodes) would be lost with the node. An `emptyDir` only warns.",
        'Blocker, unless acknowledged',
      ],
      [
        ['FitsNowhere'],
        'Pods would not fit on the new nodes, one for each old one, zone by zone. A local volume fits on none.',
        'Blocker, unless acknowledged',
      ],
      [
        ['SelectsOldPool'],
        "A workload selects the pool's name, which green will not have.",
        'Blocker, unless acknowledged',
      ],
      [['PoolOwnedElsewhere'], 'Terraform or Git owns the pool, so BlueGreen must not replace it.', 'Blocker'],
      [
        ['UnmanagedNodesTooOld', 'PoolUnsupported'],
        "Nodes that Sluice cannot upgrade would be left too far behind, or upgraded unwatched, or a pool's kind of image ends before the target.",
        'Blocker, unless acknowledged',
      ],
      [['ProviderPaused', 'PoolHeld'], 'The provider has been told not to move.', 'Blocker'],
      [
        ['ProviderDenied'],
        'The cloud knows no such cluster, or denies [a read](clouds.md#least-permissions).',
        'Blocker',
      ],
      [['StrategyUnsupported'], 'NativeBlueGreen was asked of a provider other than GKE.', 'Blocker'],
      [
        ['ProviderAutoUpgrade'],
        "[The cloud's own upgrades](clouds.md#the-clouds-own-upgrades) are on. It blocks only on AKS, and otherwise warns.",
        'Blocker',
      ],
      [['ControlPlaneNotRolledBack'], 'A control plane is never rolled back, nor is a Rolling pool.', 'Warning'],
      [['UnmanagedNodes'], "Nodes are in none of the provider's pools, and are not upgraded.", 'Warning'],
      [['PoolNotFound'], '`nodePools` names a pool that the cluster lacks.', 'Warning'],
      [['PoolNotDrained'], 'The provider rolls the pool without a drain, so no budget protects its pods.', 'Warning'],
      [
        ['OwnedElsewhere'],
        "Another tool owns the cluster's Cluster API objects, and must be told to leave their versions alone.",
        'Warning',
      ],
      [
        ['OfferUnread'],
        "A provider's versions could not be read. Its clusters get only what the revision has for others.",
        'Warning',
      ],
      [
        ['ApiUsageUnknown'],
        "The API server's `/metrics` cannot be read, so the use of removed APIs is unknown.",
        'Warning',
      ],
      [['BlueGreenCost'], 'The extra nodes and node-hours.', 'Info'],
    ],
  },
] as const satisfies CodeSection[];

declare module '../../../model/reporting/codes.ts' {
  interface FindingCatalogue {
    upgrade: typeof upgradeFindings;
  }
}
