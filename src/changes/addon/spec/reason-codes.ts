import type { CodeSection } from '../../../model/reporting/codes.ts';

export const addonReasons = [
  {
    title: 'Addons',
    rows: [
      [['RunningHelm', 'Applying'], 'Sluice is running helm, or applying manifests.', 'Waiting'],
      [['HelmInterrupted'], 'helm has been interrupted repeatedly, so Sluice pauses between attempts.', 'Waiting'],
      [
        ['ApiServerFault'],
        'The API server [fails a write](helm.md#api-server-faults), or is slow to answer it.',
        'The server recovering',
      ],
      [
        ['AwaitingWebhook'],
        "A write waits for one of the addon's own webhooks to start.",
        'The webhook starting, or `timeout`',
      ],
      [
        ['WebhookFailing'],
        "A webhook that is not the addon's fails a write, or a pod's creation.",
        'Mending that webhook',
      ],
      [
        ['ReleaseLocked'],
        "Someone else's helm has left the release pending.",
        'That helm finishing, or `helm rollback`',
      ],
      [
        ['HelmFailed', 'ApplyFailed', 'HealthTimeout'],
        'helm failed, a manifest was refused, or the addon made no progress toward health for `timeout`.',
        'A fix, or `retry`',
      ],
      [['TestFailed'], "One of the chart's [Helm tests](helm.md#helm-tests) failed.", 'A fix, or `retry`'],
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
      [['NotJudged'], 'The cluster is done, but Sluice cannot tell the [health](health.md) of some objects.'],
      [['AwaitingDeletion'], 'A deleted object is not gone yet.', 'Its finalizers'],
      [
        ['Conflict'],
        'Another change or release [owns](rollouts.md#ownership) the release or object.',
        'Editing either change',
      ],
      [
        ['ReleaseInTheWay'],
        "The addon's new release shares an object with a release that the addon has dropped.",
        'Renaming the Addon',
      ],
      [
        ['ManagedElsewhere'],
        'Flux, Argo CD or Sveltos manages an object.',
        '[Taking it over](../guides/adopt-helm-releases.md#take-over-from-another-tool)',
      ],
      [['ObjectExists'], 'An object already exists, and belongs to no release.', '`takeOwnership`'],
      [
        ['RecordElsewhere'],
        "The release is installed, but Helm's history of it is [stored elsewhere](../guides/adopt-helm-releases.md#releases-stored-elsewhere).",
        'Moving the history, or `acknowledge`',
      ],
      [
        ['ValuesDropped'],
        '[Adopting](../guides/adopt-helm-releases.md) the release would drop values that it has.',
        'Adding the values, or `acknowledge`',
      ],
      [
        ['VersionSteps'],
        'A release goes through [several versions](chart-versions.md#maxversionstep). In a plan, this shows its path.',
        'Waiting',
      ],
      [
        ['VersionStepMissing'],
        'The release would [skip a version](chart-versions.md#a-missing-step), which `maxVersionStep` forbids.',
        'Delivering that version, or `acknowledge`',
      ],
      [
        ['CrdDropsFields', 'CrdDropsVersion'],
        'A [CRD](data.md#crds) lacks a field or a version that stored objects use.',
        'Another CRD, or `acknowledge`',
      ],
      [
        ['ScaleDownDeletesClaims'],
        'Scaling a StatefulSet down would [delete claims](data.md#deletions).',
        '`whenScaled: Retain`, or `acknowledge`',
      ],
      [
        ['AccountNamespace'],
        "The addon uses the namespace of Sluice's ServiceAccount, which `cluster deregister` deletes.",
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
