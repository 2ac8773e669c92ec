import type { CodeSection } from '../../../model/reporting/codes.ts';

export const meshFindings = [
  {
    title: 'Mesh migrations',
    note: 'A finding of the mesh check has the name of its rule as its code: [the rule sets](mesh-check.md#the-rule-sets) list them, and you can add your own.',
    rows: [
      [['ChartMovesPods'], "The new istiod's values lack its `revision`, or set `revisionTags`.", 'Blocker'],
      [
        ['ShortSoak'],
        "`finalizeAfter` is under 6 business days, so the way back closes before a whole week's traffic has been seen.",
        'Warning',
      ],
      [['UnknownOrder'], 'The order of a cluster or its fleet is misspelt, and counts as the default.', 'Warning'],
    ],
  },
] as const satisfies CodeSection[];

declare module '../../../model/reporting/codes.ts' {
  interface FindingCatalogue {
    mesh: typeof meshFindings;
  }
}
