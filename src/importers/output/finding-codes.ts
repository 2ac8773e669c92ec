import type { CodeSection } from '../../model/reporting/codes.ts';

export const importOutputFindings = [
  {
    title: "Importing another tool's files",
    note: '[The reference](import.md) says how the output is made.',
    rows: [
      [['ClustersNotNamed'], 'The files name no clusters, so the Addons select by the label `environment`.', 'Warning'],
      [['SequenceProposed'], 'The order of the stages is a guess from the names of the environments.', 'Info'],
      [['AddonSplit'], 'Environments differ in what no override can change, so each has its own Addon.', 'Info'],
      [
        ['SettingDiffers'],
        'Environments differ in a setting such as `timeout`, and that of the last is taken.',
        'Warning',
      ],
      [['DependencyLeftOut'], 'A dependency was not imported, or is not on all the same clusters.', 'Warning'],
      [['PathsRelative', 'FilesWritten'], 'Where the output belongs, or where it was written.', 'Info'],
    ],
  },
] as const satisfies CodeSection[];

declare module '../../model/reporting/codes.ts' {
  interface FindingCatalogue {
    importOutput: typeof importOutputFindings;
  }
}
