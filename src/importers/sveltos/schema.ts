import { z } from 'zod';
import { driftExclusion } from '../../helm/objects/spec/drift-exclusion.ts';
import { selector } from '../../model/expressions/selector.ts';
import { sameJson } from '../../model/values/digest.ts';
import { labels } from '../../model/values/labels.ts';

/**
 * Refuses a field that Sluice has no counterpart for. Its default is accepted, since `kubectl get` prints all defaults.
 */
const unsupported = (instead: string, ...defaults: unknown[]) =>
  z
    .unknown()
    .refine(
      (given) => [false, '', [], {}, ...defaults].some((each) => sameJson(each, given)),
      `is not supported; ${instead}`,
    )
    .optional();

const text = z.string().optional();
const flag = z.boolean().optional();
const useGates = 'use gates, which are checked before a stage passes';
const useGit = 'keep the files beside an Addon, and name them in its manifests';

const labelSelector = selector.omit({ cel: true });
export type SveltosSelector = z.infer<typeof labelSelector>;

const reference = z.strictObject({
  kind: z.enum(['ConfigMap', 'Secret']),
  name: z.string(),
  namespace: text,
  optional: flag,
});
export type ObjectReference = z.infer<typeof reference>;

const policyRef = reference.extend({
  kind: z.string().refine((kind) => kind === 'ConfigMap' || kind === 'Secret', {
    error: ({ input }) => `${input} is not supported, only ConfigMap and Secret are; ${useGit}`,
  }),
  path: unsupported(useGit),
  remoteURL: unsupported(useGit),
  deploymentType: unsupported('register the management cluster, and give it an Addon of its own', 'Remote'),
  force: unsupported('an object whose immutable fields change must be renamed, or deleted by hand'),
  skipNamespaceCreation: unsupported('Sluice creates a namespace that is missing'),
  tier: unsupported('two addons may not manage the same object on a cluster', 100),
});

const wholeValues = unsupported('Sluice always passes the complete values to helm, so put them all into values');

const options = z.strictObject({
  atomic: flag,
  wait: flag,
  waitForJobs: flag,
  timeout: text,
  dependencyUpdate: flag,
  enableClientCache: flag,
  description: text,
  labels: z.record(z.string(), z.string()).optional(),
  disableHooks: flag,
  disableOpenAPIValidation: flag,
  skipCRDs: flag,
  skipSchemaValidation: flag,
  runTests: flag,
  passCredentialsAll: unsupported("credentials go only to the repository's own host"),
  postRenderStrategy: unsupported('Sluice never patches hooks'),
  installOptions: z
    .strictObject({
      createNamespace: flag,
      disableHooks: flag,
      takeOwnership: flag,
      replace: flag,
      recoverAfterConsecutiveFailures: unsupported('Sluice recovers an interrupted Helm release automatically', 5),
    })
    .optional(),
  upgradeOptions: z
    .strictObject({
      cleanupOnFail: flag,
      disableHooks: flag,
      force: flag,
      maxHistory: z.int().optional(),
      resetValues: flag,
      subNotes: flag,
      takeOwnership: flag,
      upgradeCRDs: flag,
      recreate: unsupported("put a checksum of the configuration into the pods' annotations"),
      reuseValues: wholeValues,
      resetThenReuseValues: wholeValues,
    })
    .optional(),
  uninstallOptions: z
    .strictObject({
      deletionPropagation: z.enum(['orphan', 'foreground', 'background']).optional(),
      disableHooks: flag,
      keepHistory: flag,
    })
    .optional(),
});
export type SveltosHelmOptions = z.infer<typeof options>;

const secretName = z.strictObject({ name: z.string(), namespace: text }).optional();
const unverified = unsupported('Sluice pins a chart by its digest, and checks no signature');

const helmChart = z.strictObject({
  repositoryURL: z
    .string()
    .regex(/^(https?|oci):\/\//, 'must start with https://, http:// or oci://; Flux sources are not supported'),
  repositoryName: text,
  chartName: z.string(),
  chartVersion: z.string(),
  releaseName: z.string(),
  releaseNamespace: z.string(),
  helmChartAction: unsupported('remove the chart, and Sluice withdraws its release stage by stage', 'Install'),
  values: text,
  valuesFrom: z.array(reference).optional(),
  options: options.optional(),
  registryCredentialsConfig: z
    .strictObject({
      credentials: secretName,
      ca: secretName,
      plainHTTP: flag,
      key: unsupported('the Secret needs the keys username and password'),
      insecureSkipTLSVerify: unsupported("name a Secret with the registry's ca.crt in ca"),
    })
    .optional(),
  signatureVerification: unverified,
  provenanceVerification: unverified,
});
export type SveltosChart = z.infer<typeof helmChart>;

const useLabels = 'label those clusters, and select them by that';
const useOverrides = "use the chart's values and overrides, or Kustomize in an Addon's manifests";
const inOrder = unsupported('an Addon stops at the first chart that cannot be installed, so split the profile');

const content = z.strictObject({
  helmCharts: z.array(helmChart).optional(),
  policyRefs: z.array(policyRef).optional(),
  dependsOn: z.array(z.string()).optional(),
  syncMode: z
    .enum(['Continuous', 'ContinuousWithDriftDetection', 'DryRun', 'OneTime'])
    .refine((mode) => mode !== 'OneTime', 'OneTime is not supported, since Sluice delivers every edit; use Continuous')
    .optional(),
  maxUpdate: z
    .union([z.int().min(0), z.string().regex(/^(\d+|(100|\d?\d)%)$/)], 'must be a count or a share such as 30%')
    .optional(),
  stopMatchingBehavior: z.enum(['WithdrawPolicies', 'LeavePolicies']).optional(),
  driftExclusions: z
    .array(
      driftExclusion.extend({
        target: driftExclusion.shape.target
          .unwrap()
          .extend({ annotationSelector: unsupported('select by name or labelSelector') })
          .optional(),
      }),
    )
    .optional(),
  kustomizationRefs: unsupported(useGit),
  templateResourceRefs: unsupported('put the data into a Secret for valuesFrom, or into labels of the clusters'),
  patches: unsupported(useOverrides),
  patchesFrom: unsupported(useOverrides),
  extraLabels: unsupported(useOverrides),
  extraAnnotations: unsupported(useOverrides),
  validateHealths: unsupported(useGates),
  preDeployChecks: unsupported(useGates),
  preDeleteChecks: unsupported("use a chart's pre-delete hook"),
  postDeleteChecks: unsupported("use a chart's post-delete hook"),
  reloader: unsupported("put a checksum of the configuration into the pods' annotations"),
  tier: unsupported('two addons may not manage the same Helm release on a cluster, so use overrides', 100),
  continueOnConflict: inOrder,
  continueOnError: inOrder,
  maxConsecutiveFailures: unsupported('use maxFailures in a Sequence'),
});
export type ProfileContent = z.infer<typeof content>;

const metadata = z.looseObject({
  name: z.string().regex(/^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$/, 'must be lowercase letters, digits and inner "-" or "."'),
  namespace: text,
  labels: labels.optional(),
  annotations: z.record(z.string(), z.string()).optional(),
});
export type SveltosMetadata = z.infer<typeof metadata>;

const documentOf = <Spec extends z.ZodType>(group: string, spec: Spec) =>
  z.strictObject({
    apiVersion: z.literal(`${group}.projectsveltos.io/v1beta1`),
    kind: z.string(),
    metadata,
    spec,
    status: z.unknown().optional(),
  });

export const profileDocument = documentOf(
  'config',
  content.extend({
    clusterSelector: labelSelector.optional(),
    clusterRefs: unsupported(useLabels),
    setRefs: unsupported(useLabels),
  }),
);

const trigger = z.strictObject({
  delay: text,
  preHealthCheckDeployment: unsupported('use a gate with a Job'),
  postDelayHealthChecks: unsupported(useGates),
});

const stage = z.strictObject({
  name: z.string(),
  clusterSelector: labelSelector.optional(),
  trigger: z
    .strictObject({
      auto: trigger
        .extend({ promotionWindow: unsupported("give the next stage's clusters a MaintenancePolicy") })
        .optional(),
      manual: trigger
        .extend({
          approved: flag,
          automaticReset: z.literal(true, 'is not supported, since an approval is for one revision').optional(),
        })
        .optional(),
    })
    .refine(({ auto, manual }) => !(auto && manual), 'must have either auto or manual')
    .optional(),
});

export const promotionDocument = documentOf(
  'config',
  z.strictObject({ profileSpec: content, stages: z.array(stage).min(1, 'needs at least one stage') }),
);

const useRegister = 'sluice cluster register makes a credential that Sluice renews';

export const clusterDocument = documentOf(
  'lib',
  z
    .strictObject({
      kubeconfigName: text,
      kubeconfigKeyName: text,
      paused: flag,
      activeWindow: z.strictObject({ from: z.string(), to: z.string() }).optional(),
      data: unsupported('templates can read only labels, so move it there'),
      consecutiveFailureThreshold: unsupported('a cluster counts as unreachable as soon as it does not answer', 3),
      pullMode: unsupported('Sluice runs no agent, and must reach the API server'),
      workloadIdentity: unsupported("use a context with the provider's exec plugin"),
      tokenRequestRenewalOption: unsupported(useRegister),
      readinessChecks: unsupported(useGates),
      livenessChecks: unsupported(useGates),
    })
    .optional(),
);
