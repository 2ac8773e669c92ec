import type { CodeSection } from '../../model/reporting/codes.ts';

export const fluxFindings = [
  {
    title: 'Importing from Flux',
    note: '[The reference](import-flux.md) maps each field.',
    rows: [
      [['FluxObjectLeftOut'], "An object is part of Flux's installation, or only Flux reads it.", 'Info'],
      [['FluxFeatureLeftOut'], 'An alert or an image update has no effect once Flux has let go.', 'Warning'],
      [['FluxBehaviourDiffers'], 'Sluice delivers the same objects, but treats them differently.', 'Warning'],
      [['FluxSourceAssumed'], "A source's files are read from your checkout, which may differ from it.", 'Warning'],
      [['FluxRecordElsewhere'], "Flux keeps Helm's record outside the release's namespace. Sluice moves it.", 'Info'],
      [
        ['FluxChartVersionDiffers'],
        "Flux adds a digest or a commit to the chart's version. Sluice does not.",
        'Warning',
      ],
      [['FluxVariableNeeded'], 'A variable is a placeholder, so each cluster needs it under `vars`.', 'Warning'],
      [['FluxVariableUncertain'], 'A variable is not set, or the files do not show what Flux makes of it.', 'Warning'],
      [['FluxSecretNeeded'], 'An Addon refers to a Secret that you must give to Sluice.', 'Warning'],
      [['FluxOptionalLeftOut'], 'An optional ConfigMap of values is not in the files.', 'Warning'],
    ],
  },
] as const satisfies CodeSection[];

declare module '../../model/reporting/codes.ts' {
  interface FindingCatalogue {
    flux: typeof fluxFindings;
  }
}
