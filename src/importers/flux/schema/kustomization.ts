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
  localReference,
  optionalFields,
  sourceReference,
  text,
  textMap,
} from './common.ts';

const postBuild = optionalFields({
  substituteStrategy: z.enum(['WithVariables', 'Always']),
  substitute: textMap,
  substituteFrom: z.array(
    z.strictObject({ kind: z.enum(['ConfigMap', 'Secret']), name: text, optional: flag.optional() }),
  ),
});
export type PostBuild = z.infer<typeof postBuild>;

export const kustomizationSpec = optionalFields({
  ...kustomizeFields,
  commonMetadata,
  dependsOn: z.array(dependency),
  decryption: optionalFields({ provider: z.literal('sops'), serviceAccountName: text, secretRef: localReference }),
  interval: text,
  retryInterval: text,
  kubeConfig,
  path: text,
  postBuild,
  prune: flag,
  deletionPolicy: z.enum(['MirrorPrune', 'Delete', 'WaitForTermination', 'Orphan']),
  healthChecks: z.array(optionalFields({ apiVersion: text, namespace: text }).extend({ kind: text, name: text })),
  namePrefix: text,
  nameSuffix: text,
  serviceAccountName: text,
  suspend: flag,
  targetNamespace: text,
  timeout: goDuration,
  force: flag,
  wait: flag,
  buildMetadata: z.array(z.enum(['originAnnotations', 'transformerAnnotations'])),
  components: z.array(text),
  ignoreMissingComponents: flag,
  healthCheckExprs: z.array(healthCheckExpression),
  ignore: z.array(ignoreRule),
  validation: text,
}).extend({ sourceRef: sourceReference(['GitRepository', 'OCIRepository', 'Bucket', 'ExternalArtifact']) });
export type KustomizationSpec = z.infer<typeof kustomizationSpec>;
