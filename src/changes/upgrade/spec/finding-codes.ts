import type { CodeSection } from '../../../model/reporting/codes.ts';

export const upgradeFindings = [
  {
    title: 'Upgrades',
    note: 'From the [preflight](../kinds/cluster-upgrade.md#preflight). A cluster that a blocker stalls shows its code as the reason.',
    rows: [
      [
        ['VersionNotOffered', 'VersionSkew'],
        'The provider does not offer the version, or a minor version on the way to it, or the skew policy forbids it. A pool that has only fallen behind is an Info.',
        'Blocker',
      ],
      [
        ['RemovedApiInUse'],
        'Something has requested an API that the new version removes. The metric covers one API server since its start, so silence proves nothing.',
        'Blocker, unless acknowledged',
      ],
      [
        ['RemovedApiInRelease', 'ChartIncompatible'],
        'A Helm release has an object of a removed API, or its `kubeVersion` excludes the new version, and no addon [replaces it in time](../concepts/ordering.md#addons-and-kubernetes).',
        'Blocker, unless acknowledged',
      ],
      [
        ['BudgetAllowsNoDisruption', 'OverlappingBudgets'],
        'A PodDisruptionBudget would block the drain for ever. With `Quarantine` these only warn.',
        'Blocker, unless acknowledged',
      ],
      [['BarePod'], 'A pod has no controller. Acknowledged, it is evicted for good.', 'Blocker, unless acknowledged'],
      [
        ['LocalData'],
        "[Data on a node's disk](../kinds/cluster-upgrade.md#preflight) would be lost with the node. An `emptyDir` only warns.",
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
        "Nodes that Sluice cannot upgrade would fall too far behind or be upgraded unwatched, or a pool's image is discontinued before the new version.",
        'Blocker, unless acknowledged',
      ],
      [
        ['FullUpgradeRequired'],
        'The cluster is [out of support](aks.md#clusters-that-are-out-of-support), and its pools must be upgraded with its control plane.',
        'Blocker, unless acknowledged',
      ],
      [
        ['UnmanagedNodes'],
        'Nodes with an older kubelet are in no pool that Sluice can upgrade.',
        'Blocker, unless acknowledged',
      ],
      [
        ['ImagePinned'],
        "A Karpenter pool's [image is pinned](karpenter.md#pinned-images). This only warns until the pool's turn.",
        'Blocker, unless acknowledged',
      ],
      [
        ['ProviderPaused', 'PoolHeld'],
        'The cluster or a pool is paused at the provider, or its budgets forbid drift.',
        'Blocker',
      ],
      [
        ['ProviderDenied'],
        'The cloud knows no such cluster, or denies [a read](clouds.md#least-permissions).',
        'Blocker',
      ],
      [['StrategyUnsupported'], 'The pool cannot be upgraded with that strategy, or with those settings.', 'Blocker'],
      [['StrategyChanged'], "Rolling replaces the pool's own blue-green strategy at the provider.", 'Warning'],
      [['SoakTooLong'], 'With NativeBlueGreen, the provider would delete blue before the soaks end.', 'Blocker'],
      [
        ['AddonNotUpgraded'],
        "An add-on that depends on the Kubernetes version is not the provider's to upgrade.",
        'Warning',
      ],
      [
        ['ProviderAutoUpgrade'],
        "[The cloud's own upgrades](clouds.md#the-clouds-own-upgrades) are on. It blocks only on AKS, and otherwise warns.",
        'Blocker',
      ],
      [
        ['ControlPlaneNotRolledBack'],
        'A control plane is never rolled back, nor is a Rolling or Drift pool.',
        'Warning',
      ],
      [
        ['NodeProtected'],
        'Karpenter does not replace a node that is annotated `karpenter.sh/do-not-disrupt`.',
        'Warning',
      ],
      [['PoolNotFound'], '`nodePools` names a pool that the cluster lacks.', 'Warning'],
      [['PoolNotDrained'], 'The provider rolls the pool without a drain, so no budget protects its pods.', 'Warning'],
      [
        ['OwnedElsewhere'],
        "Another tool owns the cluster's Cluster API objects, and must be told to leave their versions alone.",
        'Warning',
      ],
      [
        ['OfferUnread'],
        "A provider's versions could not be read. Its clusters get only a version that was resolved for another cluster.",
        'Warning',
      ],
      [
        ['ApiUsageUnknown'],
        "The API server's `/metrics` cannot be read, so the use of removed APIs is unknown.",
        'Warning',
      ],
      [['BlueGreenCost'], 'How many extra nodes and node-hours the upgrade needs.', 'Info'],
    ],
  },
] as const satisfies CodeSection[];

declare module '../../../model/reporting/codes.ts' {
  interface FindingCatalogue {
    upgrade: typeof upgradeFindings;
  }
}
