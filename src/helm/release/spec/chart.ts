import { z } from 'zod';
import { selector } from '../../../model/expressions/selector.ts';
import { hasValidPlaceholders, withNulls } from '../../../model/expressions/substitution.ts';
import { contentDigest } from '../../../model/resources/content.ts';
import { dnsLabel, type Reference, resourceName } from '../../../model/resources/resource.ts';
import { secretKey, secretNameRef, secretReference } from '../../../model/resources/secret.ts';
import { secretSource, secretSourceReference } from '../../../model/resources/secret-source.ts';
import { exactlyOneOf, uniqueBy } from '../../../model/validation/unique.ts';
import { kubeVersionRange } from '../../../model/values/kube-version-range.ts';
import { helmOptions } from '../../spec/options.ts';
import { type ReleaseName, releaseKey } from '../../spec/release-name.ts';
import { follow, followsARange } from './follow.ts';
import { gitChart, gitChartPayloadOf } from './git-chart.ts';
import { patchList } from './patches.ts';
import { authoredValuesFile } from './values-files.ts';
import { canBeVerified, verify, verifyReferences } from './verify.ts';
import { maxVersionStep } from './version-steps.ts';

export type HelmValues = Record<string, unknown>;

const values = z.record(z.string(), z.unknown()).superRefine(hasValidPlaceholders);

export const repositoryURL = z
  .string()
  .regex(/^(https?|oci):\/\/[^\s/]\S*$/, { error: 'must start with https://, http:// or oci://', abort: true })
  .refine(
    (url) => !/^\w+:\/\/[^/]*@/.test(url),
    'must not hold credentials; put them in a Secret and set credentials.secretRef',
  );

const chartVersion = z
  .string()
  .min(1)
  .describe('A version, or a range. A range keeps its version until it is edited or followed.');

const sourceFields = z.strictObject({
  secretRef: secretSource.optional().describe('A key of a Secret. An edit of the Secret goes through the stages.'),
  values: values.optional().describe('What configMapRef held when it was applied. Sluice sets this.'),
  targetPath: z
    .string()
    .regex(
      /^([^.[\\]|\\\.)+(\.([^.[\\]|\\\.)+)*$/,
      'must be keys joined by ".", such as auth.password, with \\. for a dot in a key, and no list index',
    )
    .optional()
    .describe(
      "The value to set to the source's text, such as auth.token, with a backslash before a dot in a key. Without this, the source is a YAML mapping of values.",
    ),
});

function placesOnlyText({ values, targetPath }: ValuesSource, context: z.RefinementCtx): void {
  if (values && targetPath)
    context.addIssue({ code: 'custom', path: ['targetPath'], message: 'cannot be used together with values' });
}

const valuesSource = sourceFields.superRefine(exactlyOneOf('secretRef', 'values')).superRefine(placesOnlyText);
export type ValuesSource = z.infer<typeof sourceFields>;

const authoredSource = sourceFields
  .extend({
    configMapRef: z
      .strictObject({ name: z.string().min(1), key: secretKey })
      .optional()
      .describe(
        'A key of a ConfigMap among the files being applied. It is copied into the change, so an edit makes a new revision.',
      ),
    env: z
      .string()
      .regex(/^[A-Za-z_]\w{0,252}$/, 'must be the name of an environment variable, without $')
      .optional()
      .describe(
        'An environment variable of the command that reads the files. It is stored as a Secret, and must not be empty.',
      ),
  })
  .superRefine(exactlyOneOf('secretRef', 'configMapRef', 'env', 'values'))
  .superRefine(placesOnlyText);
export type AuthoredSource = z.infer<typeof authoredSource>;

const storedChart = contentDigest.optional().describe('The digest of a stored chart. Sluice sets this from path.');

const storedValuesFiles = contentDigest
  .optional()
  .describe('The digest of the stored values files. Sluice sets this if a path in valuesFiles has placeholders.');

const override = z.strictObject({
  selector,
  storedValuesFiles,
  values: values.optional().describe('Helm values. Strings may have placeholders.'),
  valuesFrom: z.array(valuesSource).optional(),
  patches: patchList.describe("More patches, which are applied after the chart's own."),
  chartVersion: chartVersion.optional(),
  git: gitChart.optional(),
  content: storedChart,
});

const chartFields = z.strictObject({
  releaseName: resourceName,
  releaseNamespace: dnsLabel,
  repositoryURL: repositoryURL.optional().describe('A Helm repository (https://) or an OCI registry (oci://).'),
  chartName: z
    .string()
    .regex(/^\w[-\w./]*$/, 'must be the name of a chart in the repository')
    .optional(),
  chartVersion: chartVersion.optional(),
  follow: follow.optional(),
  maxVersionStep: maxVersionStep.optional(),
  credentials: z
    .strictObject({ secretRef: secretNameRef })
    .optional()
    .describe('A Secret with the keys username and password, ca.crt, or all three.'),
  plainHTTP: z.boolean().optional().describe('Reach an OCI registry without TLS.'),
  verify: verify.optional(),
  git: gitChart.optional(),
  content: storedChart,
  kubeVersion: kubeVersionRange
    .optional()
    .describe("The versions of Kubernetes that the release runs on. The chart's own kubeVersion must hold too."),
  options: helmOptions.optional(),
  patches: patchList.describe('Kustomize patches for what the chart renders, apart from hooks and crds/.'),
  storedValuesFiles,
  values: values.optional().describe('Helm values. Strings may have placeholders.'),
  overrides: z.array(override).optional().describe('Each one that selects a cluster is merged in, in order.'),
  valuesFrom: z.array(valuesSource).optional().describe('Merged in last.'),
});
export type HelmChartSpec = z.infer<typeof chartFields>;

const localInputs = {
  path: z.string().min(1).optional().describe("A chart's folder or .tgz, relative to this file."),
  valuesFiles: z
    .array(authoredValuesFile)
    .optional()
    .describe(
      'Files of values, relative to this file, each as a path or as path and optional. A path may have placeholders. They are merged in order, before values.',
    ),
  valuesFrom: z
    .array(authoredSource)
    .optional()
    .describe('Values from Secrets, ConfigMaps or the environment. They are merged last.'),
};
const authoredChartFields = chartFields.extend({
  ...localInputs,
  overrides: z
    .array(override.extend(localInputs))
    .optional()
    .describe(
      'Values, or another chart version, for some clusters. Each entry that selects a cluster is merged, in order.',
    ),
});
export type AuthoredChart = z.infer<typeof authoredChartFields>;

function hasOneSource(chart: AuthoredChart, context: z.RefinementCtx): void {
  const complain = (path: PropertyKey[], message: string): void => context.addIssue({ code: 'custom', path, message });
  canBeVerified(chart, context);
  const [source, ...others] = (['repositoryURL', 'git', 'path', 'content'] as const).filter(
    (field) => chart[field] !== undefined,
  );
  if (!source) complain([], 'needs a chart: either path, git, or repositoryURL with chartName and chartVersion');
  for (const other of others) complain([other], `cannot be used together with ${source}`);
  for (const field of ['chartName', 'chartVersion'] as const) {
    if (source === 'repositoryURL' && !chart[field]) complain([field], 'is required with repositoryURL');
  }
  chart.overrides?.forEach((each, index) => {
    const [first, second] = (['chartVersion', 'git', 'path', 'content'] as const).filter(
      (field) => each[field] !== undefined,
    );
    if (second) complain(['overrides', index, second], `cannot be used together with ${first}`);
  });
  if (!source || source === 'repositoryURL') return;
  const needsRepository = 'needs repositoryURL; a chart in a folder takes its name and version from its Chart.yaml';
  for (const field of ['chartName', 'chartVersion', 'credentials', 'plainHTTP'] as const) {
    if (chart[field] !== undefined)
      complain([field], field.startsWith('chart') ? needsRepository : 'needs repositoryURL');
  }
  chart.overrides?.forEach((each, index) => {
    if (each.chartVersion) complain(['overrides', index, 'chartVersion'], needsRepository);
  });
}

export const helmChart = chartFields.superRefine(hasOneSource).superRefine(followsARange);
export const authoredChart = authoredChartFields.superRefine(hasOneSource).superRefine(followsARange);

/**
 * Returns the fields of a chart whose edit makes a revision. How a repository is reached, and whether it is followed,
 * does not change what is delivered.
 */
export const chartPayloadOf = ({ credentials: _, plainHTTP: __, follow: ___, ...chart }: HelmChartSpec) =>
  withNulls({ ...withoutGitLogin(chart), ...(chart.overrides && { overrides: chart.overrides.map(withoutGitLogin) }) });

const withoutGitLogin = <Part extends Pick<HelmChartSpec, 'git'>>(part: Part): Part =>
  part.git ? { ...part, git: gitChartPayloadOf(part.git) } : part;

/** Returns the release that an entry of `helmCharts` names. */
export const releaseNameOf = ({
  releaseName,
  releaseNamespace,
}: Pick<HelmChartSpec, 'releaseName' | 'releaseNamespace'>): ReleaseName => ({
  name: releaseName,
  namespace: releaseNamespace,
});

/** The schema of a `helmCharts` field, in which no release may be named twice. */
export const chartListOf = <Chart extends AuthoredChart>(chart: z.ZodType<Chart>) =>
  z.array(chart).superRefine(uniqueBy<Chart>('releaseName', (each) => releaseKey(releaseNameOf(each))));

function secretsOf(
  { credentials, git, verify, valuesFrom, overrides = [] }: HelmChartSpec,
  index: number,
): Reference[] {
  const inSources = (sources: HelmChartSpec['valuesFrom'], ...place: PropertyKey[]): Reference[] =>
    (sources ?? []).flatMap(({ secretRef }, at) =>
      secretSourceReference(secretRef, ['helmCharts', index, ...place, 'valuesFrom', at, 'secretRef']),
    );
  return [
    ...secretReference(credentials?.secretRef, ['helmCharts', index, 'credentials', 'secretRef']),
    ...secretReference(git?.secretRef, ['helmCharts', index, 'git', 'secretRef']),
    ...overrides.flatMap((override, at) =>
      secretReference(override.git?.secretRef, ['helmCharts', index, 'overrides', at, 'git', 'secretRef']),
    ),
    ...verifyReferences(verify, ['helmCharts', index, 'verify']),
    ...inSources(valuesFrom),
    ...overrides.flatMap((override, at) => inSources(override.valuesFrom, 'overrides', at)),
  ];
}

export const chartReferences = ({ helmCharts = [] }: { helmCharts?: readonly HelmChartSpec[] }): Reference[] =>
  helmCharts.flatMap(secretsOf);
