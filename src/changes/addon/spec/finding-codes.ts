import type { CodeSection } from '../../../model/reporting/codes.ts';

export const addonFindings = [
  {
    title: 'Addons',
    rows: [
      [['RenderFailed'], 'A chart or a manifest cannot be rendered.', 'Blocker'],
      [['ValueIgnored'], 'The values have a [key that the chart does not use](ignored-values.md).', 'Warning'],
      [['ValuesFileUnused'], 'An optional path in `valuesFiles` matches a file that no cluster reads.', 'Warning'],
      [
        ['CrdsNotRolledBack', 'HooksNotRolledBack'],
        'A rollback will not undo the change of a CRD, or what a hook does.',
        'Warning',
      ],
      [
        ['DryRunRefused'],
        'The API server refuses an object in a [dry run](plan.md#dry-runs). This is a Warning if the object had to be tried in another namespace, or Kubernetes is upgraded first.',
        'Blocker',
      ],
      [['DryRunFailed'], 'The API server did not judge an object, as when a webhook is down.', 'Warning'],
      [['KindNotServed'], 'The cluster lacks the API of an object, and the change does not bring its CRD.', 'Warning'],
      [
        ['RandomValues'],
        'A chart generates [random values](plan.md#differences) anew with every upgrade. Where `lookup` may keep them and cannot be used, this is an Info.',
        'Warning',
      ],
      [
        ['CrdMigratesObjects'],
        'A [CRD](data.md#crds) drops a stored version, so its objects are migrated first.',
        'Warning',
      ],
      [
        ['CrdOwnedElsewhere'],
        "A CRD in a chart's `crds/` has [another owner](data.md#crds), and is left as it is.",
        'Warning',
      ],
      [['OwnsData'], 'An object that a release drops [owns data](data.md#deletions), and is left running.', 'Warning'],
      [['VersionPinned'], 'An override keeps clusters at another version of a chart.', 'Info'],
      [['HistoryMoved'], "Flux keeps a release's history in another namespace, from which Sluice moves it.", 'Info'],
      [['NotImported'], '`import helm` left a release out. The message says why.', 'Blocker'],
      [['ChartStored'], 'An imported chart is printed as Content. `--repository` refers to it instead.', 'Info'],
      [['NothingToImport'], 'Every release has an addon already.', 'Info'],
    ],
  },
] as const satisfies CodeSection[];

declare module '../../../model/reporting/codes.ts' {
  interface FindingCatalogue {
    addon: typeof addonFindings;
  }
}
