import type { CodeSection } from '../../../model/reporting/codes.ts';

export const addonFindings = [
  {
    title: 'Addons',
    rows: [
      [['RenderFailed'], 'A chart or a manifest cannot be rendered.', 'Blocker'],
      [['ValuesFileUnused'], 'An optional path in `valuesFiles` matches a file that no cluster reads.', 'Warning'],
      [
        ['CrdsNotRolledBack', 'HooksNotRolledBack'],
        "A rollback will not undo a chart's `crds/`, or what its hooks do.",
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
