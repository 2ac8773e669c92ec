import type { CodeSection } from '../../../model/reporting/codes.ts';

export const taintReasons = [
  {
    title: 'Taint policies',
    note: 'A policy that is moving pods shows the reasons of [drains](#drains).',
    rows: [
      [['Tainting', 'StepSoaking', 'Verifying'], 'It is at work.', 'Itself'],
      [['PreflightBlocked'], 'The [preflight](taints.md#steps) found a blocker.', 'A fix, or `acknowledge`'],
      [
        ['PodWouldReturn'],
        'A pod that must move came back during the drain.',
        'Narrower tolerations, or `acknowledge`',
      ],
      [['DrainTimeout'], 'A drain has outlasted `drainTimeout`.', 'Freeing the pod that it names'],
      [['TaintRefused'], 'Admission denies the write to a node.', 'A fix; it is tried every minute'],
      [
        ['PodsPending', 'SystemDaemonSetUnhealthy'],
        'The cluster is unhealthy, and fails after `timeout`.',
        'Health, a fix, or `retry`',
      ],
      [['VerificationFailed'], 'A probe pod got the wrong answer.', 'A fix, or `retry`'],
      [['NoNodes'], 'It is done, and its selector matches no node yet.'],
    ],
  },
] as const satisfies CodeSection[];

declare module '../../../model/reporting/codes.ts' {
  interface ReasonCatalogue {
    taint: typeof taintReasons;
  }
}
