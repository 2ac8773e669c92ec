import type { CodeSection } from '../../model/reporting/codes.ts';

export const argocdFindings = [
  {
    title: 'Importing from Argo CD',
    note: '[The reference](import-argocd.md) maps each field.',
    rows: [
      [
        ['ClusterNotInFiles'],
        'A destination has no cluster Secret among the files, so you must register it.',
        'Warning',
      ],
      [
        ['CredentialsNotImported'],
        "A cluster's credentials are never imported, and a repository's only in part.",
        'Info or Warning',
      ],
      [
        ['AnnotationWithheld'],
        "A cluster's annotation may be a credential, and so is not among its `vars`.",
        'Warning',
      ],
      [
        ['EvaluatedAtImport'],
        'A field takes no placeholder, and has the values of the clusters that are known.',
        'Warning',
      ],
      [['ClusterLacksValue'], 'A cluster lacks a label or annotation that a placeholder reads.', 'Warning'],
      [['ClustersLeftOut'], 'The template fails for some labels, so the Addon does not select those.', 'Warning'],
      [['GeneratedOnce'], 'A Git generator or a pattern was evaluated for the files of today.', 'Warning'],
      [['CheckoutAssumed'], 'A repository or path comes from cluster Secrets that are not among the files.', 'Warning'],
      [['NamespaceAssumed'], 'A destination has no namespace, so `default` is taken.', 'Warning'],
      [['FilesCopied'], 'Values or objects are copied into the Addon, so their files no longer count.', 'Warning'],
      [['DependenciesMissing'], 'A chart of the repository lacks its dependencies under `charts/`.', 'Warning'],
      [
        ['SyncDiffers', 'DeletionDiffers'],
        'Sluice applies or deletes objects otherwise than the sync policy says.',
        'Warning',
      ],
      [['WavesNotKept'], "Sluice does not read Argo CD's sync waves and hooks.", 'Warning'],
      [['WaveAsDependency'], 'The sync wave of an Application in an app of apps became `dependsOn`.', 'Info'],
      [['HelmVersionDiffers'], 'Values end in a way that Helm 3 reads otherwise than Helm 4 and Sluice do.', 'Warning'],
      [['StepsDiffer'], 'A Sequence differs from the steps of a RollingSync.', 'Info or Warning'],
      [
        ['RestrictionNotKept'],
        "An AppProject's limits, or a cluster's list of namespaces, are left out.",
        'Info or Warning',
      ],
      [['ArgoCDLeftOut'], 'An Application installs Argo CD itself.', 'Warning'],
      [['NothingToDeliver'], 'An Application has no objects, or its ApplicationSet is converted in its place.', 'Info'],
    ],
  },
] as const satisfies CodeSection[];

declare module '../../model/reporting/codes.ts' {
  interface FindingCatalogue {
    importArgoCD: typeof argocdFindings;
  }
}
