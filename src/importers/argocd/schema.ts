// The fields of Argo CD 3's resources. Every schema is strict, so that a newer field is reported and not dropped.
import { z } from 'zod';

const text = z.string().optional();
const flag = z.boolean().optional();
const texts = z.array(z.string()).optional();
const textMap = z.record(z.string(), z.string()).optional();
const mapping = z.record(z.string(), z.unknown());
const unread = z.unknown().optional();

const helm = z.strictObject({
  releaseName: text,
  namespace: text,
  valueFiles: texts,
  ignoreMissingValueFiles: flag,
  values: text,
  valuesObject: mapping.optional(),
  parameters: z.array(z.strictObject({ name: z.string(), value: text, forceString: flag })).optional(),
  fileParameters: z.array(z.strictObject({ name: z.string(), path: z.string() })).optional(),
  skipCrds: flag,
  skipSchemaValidation: flag,
  skipTests: flag,
  passCredentials: flag,
  version: text,
  kubeVersion: text,
  apiVersions: texts,
});
export type HelmSettings = z.infer<typeof helm>;

const kustomize = z.strictObject({
  namePrefix: text,
  nameSuffix: text,
  namespace: text,
  images: texts,
  replicas: z.array(z.strictObject({ name: z.string(), count: z.union([z.int(), z.string()]) })).optional(),
  commonLabels: textMap,
  labelWithoutSelector: flag,
  labelIncludeTemplates: flag,
  forceCommonLabels: flag,
  commonAnnotations: textMap,
  commonAnnotationsEnvsubst: flag,
  forceCommonAnnotations: flag,
  patches: z.array(mapping).optional(),
  components: texts,
  ignoreMissingComponents: flag,
  version: text,
  kubeVersion: text,
  apiVersions: texts,
});
export type KustomizeSettings = z.infer<typeof kustomize>;

const directory = z.strictObject({
  recurse: flag,
  include: text,
  exclude: text,
  disableExtensionFilter: flag,
  jsonnet: unread,
});
export type DirectorySettings = z.infer<typeof directory>;

export const source = z.strictObject({
  repoURL: z.string(),
  targetRevision: text,
  tagPrefix: text,
  path: text,
  chart: text,
  ref: text,
  name: text,
  helm: helm.optional(),
  kustomize: kustomize.optional(),
  directory: directory.optional(),
  plugin: unread,
});
export type Source = z.infer<typeof source>;

const ignoredDifference = z.strictObject({
  group: text,
  kind: z.string(),
  name: text,
  namespace: text,
  jsonPointers: texts,
  jqPathExpressions: texts,
  managedFieldsManagers: texts,
});
export type IgnoredDifference = z.infer<typeof ignoredDifference>;

const metadata = z.looseObject({
  name: z.string().min(1),
  namespace: text,
  labels: textMap,
  annotations: textMap,
  finalizers: texts,
});

const resource = { apiVersion: text, kind: text, metadata, status: unread };

export const application = z.strictObject({
  ...resource,
  operation: unread,
  spec: z.strictObject({
    project: text,
    destination: z.strictObject({ name: text, server: text, namespace: text }),
    source: source.optional(),
    sources: z.array(source).optional(),
    sourceHydrator: unread,
    syncPolicy: z
      .strictObject({
        automated: z.strictObject({ enabled: flag, prune: flag, selfHeal: flag, allowEmpty: flag }).optional(),
        syncOptions: texts,
        retry: unread,
        managedNamespaceMetadata: z.strictObject({ labels: textMap, annotations: textMap }).optional(),
      })
      .optional(),
    ignoreDifferences: z.array(ignoredDifference).optional(),
    info: unread,
    revisionHistoryLimit: unread,
  }),
});
export type Application = z.infer<typeof application>;

const step = z.strictObject({
  matchExpressions: z
    .array(z.strictObject({ key: z.string(), operator: z.enum(['In', 'NotIn']), values: texts }))
    .optional(),
  maxUpdate: z.union([z.int().min(0), z.string().regex(/^\d+%$/, 'must be a number or a percentage')]).optional(),
});
export type Step = z.infer<typeof step>;

export const applicationSet = z.strictObject({
  ...resource,
  spec: z.strictObject({
    goTemplate: flag,
    goTemplateOptions: texts,
    generators: z.array(z.unknown()),
    template: mapping,
    templatePatch: text,
    syncPolicy: z.strictObject({ preserveResourcesOnDeletion: flag, applicationsSync: text }).optional(),
    strategy: z
      .strictObject({
        type: z.enum(['AllAtOnce', 'RollingSync']).optional(),
        rollingSync: z.strictObject({ steps: z.array(step).optional() }).optional(),
        deletionOrder: text,
      })
      .optional(),
    applyNestedSelectors: flag,
    preservedFields: unread,
    ignoreApplicationDifferences: unread,
  }),
});
export type ApplicationSet = z.infer<typeof applicationSet>;

/** Its keys and values are not checked, since they may be templates, or the names of a generator's parameters. */
const labelSelector = z.strictObject({
  matchLabels: textMap,
  matchExpressions: z
    .array(
      z.strictObject({ key: z.string(), operator: z.enum(['In', 'NotIn', 'Exists', 'DoesNotExist']), values: texts }),
    )
    .optional(),
});

const template = mapping.optional();
const patterns = z.array(z.strictObject({ path: z.string(), exclude: flag })).optional();

const gitGenerator = z.strictObject({
  repoURL: z.string(),
  revision: text,
  directories: patterns,
  files: patterns,
  pathParamPrefix: text,
  values: textMap,
  requeueAfterSeconds: unread,
  template,
});
export type GitGenerator = z.infer<typeof gitGenerator>;

export const generator = z.strictObject({
  selector: labelSelector.optional(),
  clusters: z
    .strictObject({ selector: labelSelector.optional(), values: textMap, flatList: flag, template })
    .optional(),
  list: z.strictObject({ elements: z.array(mapping).optional(), elementsYaml: text, template }).optional(),
  git: gitGenerator.optional(),
  matrix: z.strictObject({ generators: z.tuple([z.unknown(), z.unknown()]), template }).optional(),
  merge: z
    .strictObject({ generators: z.array(z.unknown()).min(2), mergeKeys: z.array(z.string()).min(1), template })
    .optional(),
  scmProvider: unread,
  pullRequest: unread,
  clusterDecisionResource: unread,
  plugin: unread,
});
export type Generator = z.infer<typeof generator>;

export const secret = z.looseObject({ metadata, data: textMap, stringData: textMap });
