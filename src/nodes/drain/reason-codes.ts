import type { CodeSection } from '../../model/reporting/codes.ts';

export const drainReasons = [
  {
    title: 'Drains',
    rows: [
      [['Evicting', 'PodTerminating'], 'A pod is on its way out.', 'Itself'],
      [['AwaitingBudget'], 'A disruption budget has nothing to spare at the moment.', 'A pod becoming ready'],
      [
        ['LastReplicas'],
        'A workload without a budget would fall below half of its ready pods.',
        'A pod becoming ready',
      ],
      [
        ['AwaitingReplacement', 'AwaitingDetach'],
        'A workload is not as ready as it was, or a volume is still attached.',
        'Itself',
      ],
      [['PodProtected'], 'A pod is annotated as not to be disturbed.', 'Its end, or removing the annotation'],
      [['EvictionRefused'], 'The API server or a webhook refused.', 'A fix; it keeps trying'],
      [
        ['BudgetAllowsNoDisruption'],
        'A budget would allow nothing even with all its pods healthy.',
        'Editing the budget, or more replicas',
      ],
      [['OverlappingBudgets'], 'A pod is under two budgets. Nothing is evicted from its node.', 'Narrowing one'],
      [
        ['BarePod', 'LocalData', 'DaemonSetPod'],
        'A pod would be lost, or lose data. Nothing is evicted from its node.',
        'Removing the pod, or consenting',
      ],
    ],
  },
] as const satisfies CodeSection[];

declare module '../../model/reporting/codes.ts' {
  interface ReasonCatalogue {
    drain: typeof drainReasons;
  }
}
