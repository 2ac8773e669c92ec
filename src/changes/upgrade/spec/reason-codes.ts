import type { CodeSection } from '../../../model/reporting/codes.ts';

export const upgradeReasons = [
  {
    title: 'Upgrades',
    note: 'A cluster may also stall on a [blocker of its preflight](upgrades.md#preflight).',
    rows: [
      [['UpgradingControlPlane', 'StartingPool', 'RollingPool', 'PoolUpgraded'], 'It is at work.', 'Itself'],
      [
        ['FreezingPool', 'MarkingNodes', 'ProvisioningPool', 'Draining', 'GrowingPool', 'DeletingPool'],
        'A blue-green pool is at that step.',
        'Itself',
      ],
      [['BatchSoak', 'FinalSoak'], 'Both pools run.', 'Time, or `complete`'],
      [['ProviderBusy'], 'The provider has another operation under way, or is throttling.', 'Itself'],
      [
        ['NodesQuarantined'],
        'Blue is kept for nodes that could not be drained.',
        'Whatever holds their pods letting go',
      ],
      [['NotUpgradable'], 'The Cluster has no provider.', 'Giving it one, or `skip`'],
      [['NoCapacity', 'ProvisioningTimedOut', 'ProviderFailed'], 'The provider could not do it.', 'A fix, and `retry`'],
      [['WorkloadUnhealthy'], 'A workload is short of ready pods since the upgrade began.', 'A fix, and `retry`'],
      [['DrainTimedOut'], 'A node was not drained in time. Both pools are kept.', '`retry` or `rollback`'],
      [['PartlyRolledBack', 'UpgradedOutOfOrder'], 'What stays after a rollback; or something else has upgraded it.'],
    ],
  },
] as const satisfies CodeSection[];

declare module '../../../model/reporting/codes.ts' {
  interface ReasonCatalogue {
    upgrade: typeof upgradeReasons;
  }
}
