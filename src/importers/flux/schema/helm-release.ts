import { z } from 'zod';
import {
  commonMetadata,
  dependency,
  flag,
  goDuration,
  healthCheckExpression,
  ignoreRule,
  kubeConfig,
  kustomizeFields,
  optionalFields,
  sourceReference,
  text,
} from './common.ts';
import { helmChartSpec } from './sources.ts';

const valuesReference = optionalFields({ valuesKey: text, targetPath: text, optional: flag, literal: flag }).extend({
  kind: z.enum(['ConfigMap', 'Secret']),
  name: text,
});
export type ValuesReference = z.infer<typeof valuesReference>;

const action = { timeout: goDuration, disableWait: flag, disableHooks: flag };
const applyMode = z.enum(['enabled', 'disabled', 'auto']);

const installOrUpgrade = {
  ...action,
  strategy: optionalFields({ name: text, retryInterval: text }),
  remediation: optionalFields({
    retries: z.int(),
    ignoreTestFailures: flag,
    remediateLastFailure: flag,
    strategy: text,
  }),
  disableTakeOwnership: flag,
  disableWaitForJobs: flag,
  disableOpenAPIValidation: flag,
  disableSchemaValidation: flag,
  crds: z.enum(['Skip', 'Create', 'CreateReplace']),
};

export const helmReleaseSpec = optionalFields({
  chart: z.strictObject({ metadata: commonMetadata.optional(), spec: helmChartSpec }),
  chartRef: sourceReference(['OCIRepository', 'HelmChart', 'ExternalArtifact']),
  interval: text,
  kubeConfig,
  suspend: flag,
  releaseName: text,
  targetNamespace: text,
  storageNamespace: text,
  dependsOn: z.array(dependency),
  timeout: goDuration,
  maxHistory: z.int(),
  serviceAccountName: text,
  persistentClient: flag,
  driftDetection: optionalFields({ mode: z.enum(['enabled', 'warn', 'disabled']), ignore: z.array(ignoreRule) }),
  install: optionalFields({
    ...installOrUpgrade,
    replace: flag,
    skipCRDs: flag,
    createNamespace: flag,
    serverSideApply: flag,
  }),
  upgrade: optionalFields({
    ...installOrUpgrade,
    force: flag,
    preserveValues: flag,
    cleanupOnFail: flag,
    serverSideApply: applyMode,
    chartNameChangeStrategy: text,
  }),
  test: optionalFields({ enable: flag, timeout: goDuration, ignoreFailures: flag, filters: z.array(z.unknown()) }),
  rollback: optionalFields({
    ...action,
    disableWaitForJobs: flag,
    recreate: flag,
    force: flag,
    cleanupOnFail: flag,
    serverSideApply: applyMode,
  }),
  uninstall: optionalFields({
    ...action,
    keepHistory: flag,
    deletionPropagation: z.enum(['background', 'foreground', 'orphan']),
  }),
  valuesFrom: z.array(valuesReference),
  values: z.record(text, z.unknown()),
  commonMetadata,
  postRenderers: z.array(optionalFields({ kustomize: optionalFields(kustomizeFields) })),
  postRenderStrategy: z.enum(['nohooks', 'combined', 'separate']),
  waitStrategy: optionalFields({ name: text }),
  healthCheckExprs: z.array(healthCheckExpression),
});
export type HelmReleaseSpec = z.infer<typeof helmReleaseSpec>;
