import type { CodeSection } from '../../model/reporting/codes.ts';

export const helmfileFindings = [
  {
    title: 'Importing from helmfile',
    note: '[The reference](import-helmfile.md) maps each field.',
    rows: [
      [['ReleaseNotInstalled'], 'A release is left out, because of its `installed` or its `condition`.', 'Info'],
      [['MissingFileSkipped'], 'A file does not exist, and `missingFileHandler` lets helmfile skip it.', 'Info'],
      [
        ['ValuesFileCopied'],
        'Sluice cannot use a values file as it is, so the Addon has a copy of its values.',
        'Info',
      ],
      [['ContextNamespaceAssumed'], 'A release names no namespace, so it gets `default`.', 'Warning'],
      [['VersionNotPinned'], 'A release names no version, so it gets the newest at the first apply.', 'Warning'],
      [['SecretToCreate'], 'An Addon refers to a Secret whose contents are not in the files.', 'Warning'],
      [['DependenciesNotBuilt'], 'A local chart has dependencies, and no folder `charts/`.', 'Warning'],
      [['OrderNotKept'], 'helmfile keeps an order that `dependsOn` does not express.', 'Warning'],
      [['ReleaseOptionDiffers'], 'Sluice does not do what an option of the release asks for.', 'Warning'],
    ],
  },
] as const satisfies CodeSection[];

declare module '../../model/reporting/codes.ts' {
  interface FindingCatalogue {
    helmfile: typeof helmfileFindings;
  }
}
