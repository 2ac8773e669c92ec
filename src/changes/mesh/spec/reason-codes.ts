import type { CodeSection } from '../../../model/reporting/codes.ts';

export const meshReasons = [
  {
    title: 'Mesh migrations',
    rows: [
      [['Deferred', 'NotListed'], 'The fleet is not to start.', 'Making it `Automatic`, or `scheduled`'],
      [['Compatible'], 'The [check](mesh-check.md) has only warnings.', "The finding's fix"],
      [['NoMesh'], 'The cluster has no Istio, and is left alone.'],
      [['WrongRelease'], '`from.release` does not hold the old revision.', 'Correcting it'],
      [['OtherMigration'], 'The cluster is between two other revisions.', 'Finalizing or rolling back those'],
      [['NotInjecting'], 'A dry-run pod got no proxy of the revision that is wanted.', 'A working istiod'],
      [['MovingWorkloads', 'Finalizing'], 'It is at work.', 'Itself'],
      [['WaveSoak'], 'A wave soaks.', 'Time, or `complete`'],
      [
        ['PodsNotCreated', 'WaveStuck'],
        'A workload of the wave cannot create pods, or none has moved in time.',
        'A fix',
      ],
      [['LabelPutBack'], 'Something has undone a switch.', 'Changing it at its source, or `retry`'],
      [
        ['RevisionInUse'],
        'A proxy, label, tag or validator uses the revision that is to go.',
        'The command in the message',
      ],
    ],
  },
] as const satisfies CodeSection[];

declare module '../../../model/reporting/codes.ts' {
  interface ReasonCatalogue {
    mesh: typeof meshReasons;
  }
}
