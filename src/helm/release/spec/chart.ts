import { z } from 'zod';
import { selector } from '../../../model/expressions/selector.ts';
import { hasSoundPlaceholders, withNulls } from '../../../model/expressions/substitution.ts';
import { contentDigest } from '../../../model/resources/content.ts';
import { dnsLabel, resourceName } from '../../../model/resources/resource.ts';
import { secretKey, secretKeyRef } from '../../../model/resources/secret.ts';
import { exactlyOneOf } from '../../../model/validation/unique.ts';
import { labels } from '../../../model/values/labels.ts';

export type HelmValues = Record<string, unknown>;

const values = z.record(z.string(), z.unknown()).superRefine(hasSoundPlaceholders);

export const repositoryURL = z
  .string()
  .regex(/^(https?|oci):\/\/[^\s/]\S*$/, { error: 'must start with https://, http:// or oci://', abort: true })
  .refine(
    (url) => !/^\w+:\/\/[^/]*@/.test(url),
    'must not hold credentials; put them in a Secret and set credentials.secretRef',
  );

const chartVersion = z.string().min(1).describe('A version, or a range that is resolved once per revision.');

const sourceFields = z.strictObject({
  secretRef: secretKeyRef.optional(),
  values: values.optional().describe('The loader sets it from configMapRef.'),
  targetPath: z
    .string()
    .regex(
      /^([^.[\\]|\\\.)+(\.([^.[\\]|\\\.)+)*$/,
      'must be keys joined by ".", such as auth.password, with \\. for a dot in a key, and no list index',
    )
    .optional()
    .describe('Where the source goes, as a string. Without it, the source is a YAML mapping of values.'),
});

function placesOnlyText({ values, targetPath }: ValuesSource, context: z.RefinementCtx): void {
  if (values && targetPath)
    context.addIssue({ code: 'custom', path: ['targetPath'], message: 'cannot be used together with values' });
}

const valuesSource = sourceFields.superRefine(exactlyOneOf('secretRef', 'values')).superRefine(placesOnlyText);
export type ValuesSource = z.infer<typeof sourceFields>;

const authoredSource = sourceFields
  .extend({
    configMapRef: z.strictObject({ name: z.string().min(1), key: secretKey }).optional(),
    env: z
      .string()
      .regex(/^[A-Za-z_]\w{0,252}$/, 'must be the name of an environment variable, without $')
      .optional(),
  })
  .superRefine(exactlyOneOf('secretRef', 'configMapRef', 'env', 'values'))
  .superRefine(placesOnlyText);
export type AuthoredSource = z.infer<typeof authoredSource>;

/** helm keeps these labels of a release record for itself. */
const isReserved = (key: string): boolean =>
  /^(name|owner|status|version|createdAt|modifiedAt|sluice\.dev\/.*)$/.test(key);

const flag = (description: string) => z.boolean().optional().describe(description);

const helmOptions = z.strictObject({
  createNamespace: flag('Default true.'),
  skipCRDs: flag('Do not apply crds/.'),
  skipSchemaValidation: flag('Do not check the values against values.schema.json. Needs Helm 3.16.'),
  disableOpenAPIValidation: flag("Do not check the rendered objects against the cluster's schemas."),
  disableHooks: flag('Run no hooks, on any operation.'),
  test: flag("Run the chart's Helm tests once the release is healthy. A failed test fails the revision."),
  force: flag('Replace objects on an upgrade instead of patching them.'),
  serverSideApply: flag(
    'Helm 4 only. false applies client side, as Helm 3 does. Default as the release was last applied.',
  ),
  labels: labels
    .refine(
      (given) => !Object.keys(given).some(isReserved),
      'cannot set name, owner, status, version, createdAt, modifiedAt or sluice.dev/…',
    )
    .optional()
    .describe('For the release record.'),
  description: z.string().max(512).optional().describe('Shown by helm history.'),
  maxHistory: z.int().min(0).optional().describe('How many versions helm keeps; 0 is all. Default 10.'),
  keepHistory: flag('Keep the release records after an uninstall.'),
  deletionPropagation: z
    .enum(['background', 'foreground', 'orphan'])
    .optional()
    .describe('For an uninstall. Default background.'),
});
export type HelmOptions = z.infer<typeof helmOptions>;

const storedChart = contentDigest.optional().describe('A stored chart. The loader sets it from path.');

const override = z.strictObject({
  selector,
  values: values.optional(),
  valuesFrom: z.array(valuesSource).optional(),
  chartVersion: chartVersion.optional(),
  content: storedChart,
});

const chartFields = z.strictObject({
  releaseName: resourceName,
  releaseNamespace: dnsLabel,
  repositoryURL: repositoryURL.optional(),
  chartName: z
    .string()
    .regex(/^\w[-\w./]*$/, 'must be the name of a chart in the repository')
    .optional(),
  chartVersion: chartVersion.optional(),
  credentials: z
    .strictObject({ secretRef: z.strictObject({ name: resourceName }) })
    .optional()
    .describe('A Secret with username and password, ca.crt, or all three.'),
  plainHTTP: z.boolean().optional().describe('For an OCI registry without TLS.'),
  content: storedChart,
  options: helmOptions.optional(),
  values: values.optional(),
  overrides: z.array(override).optional().describe('Each one that selects a cluster is merged in, in order.'),
  valuesFrom: z.array(valuesSource).optional().describe('Merged in last.'),
});
export type HelmChartSpec = z.infer<typeof chartFields>;

const localInputs = {
  path: z.string().min(1).optional(),
  valuesFiles: z.array(z.string()).optional(),
  valuesFrom: z.array(authoredSource).optional(),
};
const authoredChartFields = chartFields.extend({
  ...localInputs,
  overrides: z.array(override.extend(localInputs)).optional(),
});
export type AuthoredChart = z.infer<typeof authoredChartFields>;

function hasOneSource(chart: AuthoredChart, context: z.RefinementCtx): void {
  const complain = (path: PropertyKey[], message: string): void => context.addIssue({ code: 'custom', path, message });
  const [source, ...others] = (['repositoryURL', 'path', 'content'] as const).filter(
    (field) => chart[field] !== undefined,
  );
  if (!source) complain([], 'needs a chart: either path, or repositoryURL with chartName and chartVersion');
  for (const other of others) complain([other], `cannot be used together with ${source}`);
  for (const field of ['chartName', 'chartVersion'] as const) {
    if (source === 'repositoryURL' && !chart[field]) complain([field], 'is required with repositoryURL');
  }
  chart.overrides?.forEach((each, index) => {
    const [first, second] = (['chartVersion', 'path', 'content'] as const).filter((field) => each[field] !== undefined);
    if (second) complain(['overrides', index, second], `cannot be used together with ${first}`);
  });
  if (!source || source === 'repositoryURL') return;
  const needsRepository = 'needs repositoryURL; a local chart says this in its Chart.yaml';
  for (const field of ['chartName', 'chartVersion', 'credentials', 'plainHTTP'] as const) {
    if (chart[field] !== undefined)
      complain([field], field.startsWith('chart') ? needsRepository : 'needs repositoryURL');
  }
  chart.overrides?.forEach((each, index) => {
    if (each.chartVersion) complain(['overrides', index, 'chartVersion'], needsRepository);
  });
}

export const helmChart = chartFields.superRefine(hasOneSource);
export const authoredChart = authoredChartFields.superRefine(hasOneSource);

/** How a repository is reached does not change what is delivered. */
export const chartPayloadOf = ({ credentials: _, plainHTTP: __, ...chart }: HelmChartSpec) => withNulls(chart);
