import type { CodeSection } from '../../../model/reporting/codes.ts';

export const addonReasons = [
  {
    title: 'Addons',
    rows: [
      [['RunningHelm', 'Applying'], 'It is at work.', 'Itself'],
      [['HelmInterrupted'], 'helm keeps being cut short, so Sluice pauses between attempts.', 'Time'],
      [
        ['ApiServerFault'],
        'The API server [fails a write](addons.md#api-server-faults), or is slow to answer it.',
        'Itself',
      ],
      [['AwaitingWebhook'], "A write waits for one of the addon's own webhooks to come up.", 'That, or `timeout`'],
      [
        ['WebhookFailing'],
        "A webhook that is not the addon's fails a write, or a pod's creation.",
        'Mending that webhook',
      ],
      [['ReleaseLocked'], "Someone else's helm has the release.", 'That ending'],
      [['HelmFailed', 'ApplyFailed', 'HealthTimeout'], 'It failed.', 'A fix, or `retry`'],
      [['TestFailed'], "One of the chart's [Helm tests](addons.md#helm-tests) failed.", 'A fix, or `retry`'],
      [
        ['BlockedByNode'],
        'A [node that is down](health.md#nodes-that-are-down) keeps a workload from being healthy.',
        'Repairing or deleting the node',
      ],
      [
        ['NotProven'],
        'No pod has [run the version](health.md#versions-that-no-pod-has-run) on this cluster.',
        'A pod that runs it, or `acknowledge`',
      ],
      [['NotJudged'], 'The cluster is done, but Sluice could not [judge](health.md) some of its objects or pods.'],
      [['AwaitingDeletion'], 'A deleted object is not gone yet.', 'Its finalizers'],
      [['Conflict'], 'Another change or release has what it [claims](adoption.md#claims).', 'Editing either'],
      [
        ['ReleaseInTheWay'],
        'A release that the addon has dropped has an object of its successor.',
        'Renaming the Addon',
      ],
      [['ManagedElsewhere'], 'Flux, Argo CD or Sveltos manages an object.', 'The [handover](adoption.md#other-tools)'],
      [['ObjectExists'], 'An object is there already, and has no release.', '`takeOwnership`'],
      [
        ['RecordElsewhere'],
        'The release is installed, and has its [records elsewhere](adoption.md#records-elsewhere).',
        'Moving them, or `acknowledge`',
      ],
      [
        ['ValuesDropped'],
        '[Adopting](adoption.md#releases) the release would drop values that it has.',
        'Adding them, or `acknowledge`',
      ],
      [
        ['CrdDropsFields', 'CrdDropsVersion'],
        'A [CRD](addons.md#crds) lacks a field or a version that stored objects use.',
        'Another CRD, or `acknowledge`',
      ],
      [
        ['ScaleDownDeletesClaims'],
        'Scaling a StatefulSet down would [delete claims](addons.md#deletions).',
        '`whenScaled: Retain`, or `acknowledge`',
      ],
      [
        ['AccountNamespace'],
        "The addon would go into the namespace of Sluice's [account](clusters.md#deregistering).",
        'Another namespace, or `acknowledge`',
      ],
      [
        ['Drifted'],
        'A release or an object was [changed or removed](drift.md) outside Sluice.',
        '`retry --cluster`, or `drift: Correct`',
      ],
    ],
  },
] as const satisfies CodeSection[];

declare module '../../../model/reporting/codes.ts' {
  interface ReasonCatalogue {
    addon: typeof addonReasons;
  }
}
