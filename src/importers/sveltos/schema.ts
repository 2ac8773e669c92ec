import { z } from 'zod';
import { driftExclusion } from '../../helm/objects/spec/drift-exclusion.ts';
import { patchTarget } from '../../helm/spec/patch.ts';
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

const fluxKinds = ['GitRepository', 'OCIRepository', 'Bucket'] as const;

const policyRef = reference.extend({
  kind: z.enum([...reference.shape.kind.options, ...fluxKinds]),
  path: text,
  remoteURL: unsupported(useGit),
  deploymentType: unsupported('register the management cluster, and give it an Addon of its own', 'Remote'),
  force: unsupported('an object whose immutable fields change must be renamed, or deleted by hand'),
  skipNamespaceCreation: unsupported('Sluice creates a namespace that is missing'),
  tier: unsupported('two addons may not manage the same object on a cluster', 100),
});

const kustomizationRef = policyRef.extend({
  kind: z.enum(fluxKinds, `is supported only for ${fluxKinds.join(', ')}; ${useGit}`),
  targetNamespace: text,
  components: unsupported("list them in the folder's kustomization.yaml"),
  values: z.record(z.string(), z.string()).optional(),
  valuesFrom: z.array(reference).optional(),
});
export type KustomizationRef = z.infer<typeof kustomizationRef>;

const templateResource = z.strictObject({
  identifier: z.string(),
  resource: z.strictObject({ apiVersion: text, kind: z.string(), name: z.string(), namespace: text }),
  optional: flag,
  ignoreStatusChanges: flag,
  watchFields: unsupported('a template reads the whole object from the files, so remove this'),
});
export type TemplateResource = z.infer<typeof templateResource>;

export const patch = z.strictObject({ patch: z.string(), target: patchTarget.optional() });

const useCel = `write the check in evaluateCEL, or ${useGates}`;

const healthCheck = z.strictObject({
  name: text,
  featureID: text,
  group: text,
  version: text,
  kind: z.string(`is required; for a check of metrics or by a Job, ${useGates}`),
  namespace: text,
  labelFilters: z
    .array(
      z.strictObject({ key: z.string(), operation: z.enum(['Equal', 'Different', 'Has', 'DoesNotHave']), value: text }),
    )
    .optional(),
  evaluateCEL: z.array(z.strictObject({ name: text, rule: z.string() }), `is required; ${useCel}`).min(1),
  script: unsupported(useCel),
  metricSource: unsupported(useGates),
  metricQueries: unsupported(useGates),
  jobCheck: unsupported('use a gate with a Job'),
});
export type HealthCheck = z.infer<typeof healthCheck>;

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
  postRenderStrategy: z.enum(['combined', 'separate', 'nohooks']).optional(),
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

const objectName = z.strictObject({ name: z.string(), namespace: text });
const secretName = objectName.optional();

const helmChart = z.strictObject({
  repositoryURL: z
    .string()
    .regex(
      /^(https?|oci|gitrepository|ocirepository|bucket):\/\//i,
      'must start with https://, http://, oci:// or the kind of a Flux source, such as gitrepository://',
    ),
  repositoryName: text,
  chartName: text,
  chartVersion: text,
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
  signatureVerification: z
    .strictObject({
      provider: z
        .string()
        .refine(
          (given) => given === 'PublicKey',
          'is supported only as PublicKey; sign the chart with a key of your own',
        ),
      secretRef: secretName,
      matchOIDCIdentity: z.unknown().optional(),
    })
    .optional(),
  provenanceVerification: z.strictObject({ keyringSecretRef: objectName }).optional(),
});
export type SveltosChart = z.infer<typeof helmChart>;

const useLabels = 'label those clusters, and select them by that';
const usePatches = 'use patches';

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
  kustomizationRefs: z.array(kustomizationRef).optional(),
  templateResourceRefs: z.array(templateResource).optional(),
  patches: z.array(patch).optional(),
  patchesFrom: z.array(reference).optional(),
  extraLabels: unsupported(usePatches),
  extraAnnotations: unsupported(usePatches),
  validateHealths: z.array(healthCheck).optional(),
  preDeployChecks: unsupported(useGates),
  preDeleteChecks: unsupported("use a chart's pre-delete hook"),
  postDeleteChecks: unsupported("use a chart's post-delete hook"),
  reloader: flag,
  tier: unsupported('two addons may not manage the same Helm release on a cluster, so use overrides', 100),
  continueOnConflict: flag,
  continueOnError: flag,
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
      data: z.record(z.string(), z.string()).optional(),
      consecutiveFailureThreshold: unsupported('a cluster counts as unreachable as soon as it does not answer', 3),
      pullMode: unsupported('Sluice runs no agent, and must reach the API server'),
      workloadIdentity: unsupported("use a context with the provider's exec plugin"),
      tokenRequestRenewalOption: unsupported(useRegister),
      readinessChecks: unsupported(useGates),
      livenessChecks: unsupported(useGates),
    })
    .optional(),
);
