import { z } from 'zod';
import { commonMetadata, flag, localReference, optionalFields, sourceReference, text } from './common.ts';

const verification = optionalFields({
  provider: z.enum(['cosign', 'notation']),
  secretRef: localReference,
  matchOIDCIdentity: z.array(z.unknown()),
  trustedRootSecretRef: localReference,
});
export type Verification = z.infer<typeof verification>;

const remote = optionalFields({
  interval: text,
  timeout: text,
  suspend: flag,
  secretRef: localReference,
  provider: text,
  accessFrom: z.unknown(),
}).extend({ url: text });

const withTls = { certSecretRef: localReference.optional(), insecure: flag.optional() };
const withFiles = optionalFields({ ignore: text, serviceAccountName: text, proxySecretRef: localReference }).shape;

export const helmRepositorySpec = remote.extend({
  ...withTls,
  passCredentials: flag.optional(),
  type: z.enum(['default', 'oci']).optional(),
});

export const ociRepositorySpec = remote.extend({
  ...withTls,
  ...withFiles,
  ref: optionalFields({ digest: text, semver: text, semverFilter: text, tag: text }).optional(),
  layerSelector: optionalFields({ mediaType: text, operation: text }).optional(),
  verify: verification.optional(),
});
export type OciRepositorySpec = z.infer<typeof ociRepositorySpec>;

export const gitRepositorySpec = remote.extend({
  ...withFiles,
  ...optionalFields({
    ref: optionalFields({ branch: text, tag: text, semver: text, name: text, commit: text }),
    verify: z.unknown(),
    recurseSubmodules: flag,
    include: z.array(optionalFields({ fromPath: text, toPath: text }).extend({ repository: localReference })),
    sparseCheckout: z.array(text),
    gitImplementation: text,
  }).shape,
});
export type GitRepositorySpec = z.infer<typeof gitRepositorySpec>;

/** Of a Bucket, only `ignore` changes which files of a local copy count. */
export const bucketSpec = z.looseObject({ ignore: text.optional() });

/** The spec of a HelmChart, and the `chart.spec` of a HelmRelease. */
export const helmChartSpec = optionalFields({
  version: text,
  interval: text,
  reconcileStrategy: z.enum(['ChartVersion', 'Revision']),
  valuesFiles: z.array(text),
  valuesFile: text,
  ignoreMissingValuesFiles: flag,
  suspend: flag,
  verify: verification,
}).extend({ chart: text, sourceRef: sourceReference(['HelmRepository', 'GitRepository', 'Bucket']) });
export type HelmChartSpec = z.infer<typeof helmChartSpec>;

const copyOperation = optionalFields({ exclude: z.array(text), strategy: text }).extend({ from: text, to: text });
export type CopyOperation = z.infer<typeof copyOperation>;

export const artifactGeneratorSpec = optionalFields({ commonMetadata, pathPattern: text }).extend({
  sources: z.array(z.strictObject({ alias: text, kind: text, name: text, namespace: text.optional() })),
  artifacts: z.array(
    optionalFields({ revision: text, originRevision: text }).extend({ name: text, copy: z.array(copyOperation) }),
  ),
});
