import { z } from 'zod';
import { type ChangeStatus, changeColumns, changeReferences, changeSpec, changeStatus } from '../../model/change.ts';
import { dnsLabel, type Reference, type ResourceType, resourceName } from '../../model/resource.ts';
import { secretKeyRef, secretReference } from '../../model/secret.ts';
import { selector } from '../../model/selector.ts';
import { placeholderProblems } from '../../model/substitution.ts';
import { uniqueBy } from '../../model/unique.ts';

export type Values = Record<string, unknown>;

const values = z.record(z.string(), z.unknown()).superRefine((given, context) => {
  for (const { path, message } of placeholderProblems(given))
    context.addIssue({ code: 'custom', path: [...path], message });
});

const repositoryURL = z
  .string()
  .regex(/^(https?|oci):\/\/[^\s/]\S*$/, { error: 'must start with https://, http:// or oci://', abort: true })
  .refine(
    (url) => !/^\w+:\/\/[^/]*@/.test(url),
    'must not hold credentials; put them in a Secret and set credentials.secretRef',
  );

const chartVersion = z.string().min(1).describe('A version, or a range that is resolved once per revision.');

const override = z.strictObject({ selector, values: values.optional(), chartVersion: chartVersion.optional() });

const valuesSource = z.strictObject({
  secretRef: secretKeyRef,
  targetPath: z
    .string()
    .regex(/^[^.]+(\.[^.]+)*$/, 'must be keys joined by ".", such as auth.password')
    .optional()
    .describe('Where the secret goes, as a string. Without it, the secret is a YAML mapping of values.'),
});
export type ValuesSource = z.infer<typeof valuesSource>;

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
  content: z
    .string()
    .regex(/^sha256:[0-9a-f]{64}$/)
    .optional()
    .describe('A stored chart. The loader sets it from path.'),
  values: values.optional(),
  overrides: z.array(override).optional().describe('Each one that selects a cluster is merged in, in order.'),
  valuesFrom: z.array(valuesSource).optional().describe('Merged in last.'),
});
export type HelmChart = z.infer<typeof chartFields>;

const valuesFiles = z.array(z.string()).optional();
const authoredChartFields = chartFields.extend({
  path: z.string().min(1).optional(),
  valuesFiles,
  overrides: z.array(override.extend({ valuesFiles })).optional(),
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

function specWith<Chart extends AuthoredChart>(chart: z.ZodType<Chart>) {
  return changeSpec.extend({
    helmCharts: z
      .array(chart.superRefine(hasOneSource))
      .min(1, 'needs at least one chart')
      .superRefine(uniqueBy<Chart>('releaseName', (each) => `${each.releaseNamespace}/${each.releaseName}`))
      .describe('Installed in order, each once the one before is healthy.'),
    onWithdraw: z
      .enum(['Uninstall', 'Leave'])
      .optional()
      .describe('Default Uninstall, or Leave for an adopted release.'),
    deleteData: z.boolean().optional().describe('Let helm delete CRDs, namespaces and volume claims.'),
  });
}

const addonSpec = specWith(chartFields);
export type AddonSpec = z.infer<typeof addonSpec>;

export const authoredAddonSpec = specWith(authoredChartFields);
export type AuthoredAddonSpec = z.infer<typeof authoredAddonSpec>;

function secretsOf({ credentials, valuesFrom = [] }: HelmChart, index: number): Reference[] {
  return [
    ...secretReference(credentials?.secretRef, ['helmCharts', index, 'credentials', 'secretRef']),
    ...valuesFrom.flatMap(({ secretRef }, at) =>
      secretReference(secretRef, ['helmCharts', index, 'valuesFrom', at, 'secretRef']),
    ),
  ];
}

export const releaseClaim = ({ namespace, name }: { namespace: string; name: string }): string =>
  `release ${namespace}/${name}`;

export const addonType: ResourceType<AddonSpec, ChangeStatus> = {
  kind: 'Addon',
  plural: 'addons',
  shortNames: ['sadd'],
  columns: changeColumns,
  author: 'user',
  spec: addonSpec,
  status: changeStatus,
  selectors: ({ helmCharts }) =>
    helmCharts.flatMap(({ releaseName, overrides = [] }) =>
      overrides.map(({ selector }, index) => ({
        subject: `Override ${index + 1} of release ${releaseName}`,
        selector,
      })),
    ),
  claims: ({ helmCharts }) =>
    helmCharts.map(({ releaseName, releaseNamespace }, index) => ({
      what: releaseClaim({ namespace: releaseNamespace, name: releaseName }),
      path: ['helmCharts', index, 'releaseName'],
    })),
  references: (spec) => [...changeReferences(spec), ...spec.helmCharts.flatMap(secretsOf)],
};
