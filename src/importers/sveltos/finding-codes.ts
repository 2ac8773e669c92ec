import type { CodeSection } from '../../model/reporting/codes.ts';

export const sveltosFindings = [
  {
    title: 'Templates and sources of Sveltos',
    note: '[The guide](../guides/import-from-sveltos.md#templates) says what becomes of each.',
    rows: [
      [['VariableNeeded'], "A template reads the cluster's spec or annotations, which become its `vars`.", 'Warning'],
      [
        ['ClustersNarrowed'],
        'A template names an object or a folder that the files lack for some clusters.',
        'Warning',
      ],
      [['ResourceCopied'], 'A template reads an object as the files have it, and not the live one.', 'Warning'],
      [['ObjectsCopied'], "The Addon has a copy of a folder's objects, as Sveltos would change them.", 'Warning'],
      [['SourceNotFollowed'], 'No Source follows the repository of a checkout.', 'Warning'],
      [['ObjectNotUsed'], 'No converted profile uses an object in the files.', 'Warning'],
      [['HealthOfOwnObjects'], "A health rule judges only the Addon's own objects.", 'Warning'],
      [
        ['ProfileOptionDiffers'],
        'Sluice delivers the same objects, but does not do what an option asks for.',
        'Warning',
      ],
    ],
  },
] as const satisfies CodeSection[];

declare module '../../model/reporting/codes.ts' {
  interface FindingCatalogue {
    sveltos: typeof sveltosFindings;
  }
}
