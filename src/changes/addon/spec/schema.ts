import { z } from 'zod';
import { driftExclusion } from '../../../helm/objects/spec/drift-exclusion.ts';
import {
  type AuthoredChart,
  authoredChart,
  chartListOf,
  chartReferences,
  helmChart,
} from '../../../helm/release/spec/chart.ts';
import { releaseBlockers } from '../../../helm/release/spec/request.ts';
import {
  acknowledgeField,
  type ChangeStatus,
  changeColumns,
  changeReferences,
  changeSpec,
  changeStatus,
} from '../../../model/resources/change.ts';
import { groupKindOf, type HealthRule, healthRule } from '../../../model/resources/health-rule.ts';
import type { Reference, ResourceType } from '../../../model/resources/resource.ts';
import { secretSourceReference } from '../../../model/resources/secret-source.ts';
import { uniqueBy } from '../../../model/validation/unique.ts';
import { kubeVersionRange } from '../../../model/values/kube-version-range.ts';
import { addonClaimsOf } from './claims.ts';
import { alternativesOf } from './manifest-overrides.ts';
import { authoredManifestEntry, manifestEntry } from './manifest-source.ts';

function specWith<Chart extends AuthoredChart, Source>(chart: z.ZodType<Chart>, source: z.ZodType<Source>) {
  return changeSpec
    .extend({
      helmCharts: chartListOf(chart)
        .optional()
        .describe('Charts to install in order, each once the one before it is healthy.'),
      manifests: z
        .array(source)
        .optional()
        .describe('Objects to apply server side. An Addon needs these, or helmCharts.'),
      kubeVersion: kubeVersionRange
        .optional()
        .describe('The versions of Kubernetes that the whole addon runs on. Sluice orders it and upgrades by this.'),
      drift: z
        .enum(['Report', 'Correct'])
        .optional()
        .describe('Whether to report drift, or to correct it too. Default Report.'),
      driftExclusions: z
        .array(driftExclusion)
        .optional()
        .describe('Fields that others may change without causing drift.'),
      health: z
        .array(healthRule)
        .superRefine(uniqueBy<HealthRule>('kind', groupKindOf))
        .optional()
        .describe('Rules in CEL, each of which replaces the built-in health check of one kind.'),
      onSecretChange: z
        .enum(['Staged', 'Immediate'])
        .optional()
        .describe(
          'Whether an edited Secret goes through the stages, or to all of them at once, as short-lived credentials need. Default Staged.',
        ),
      takeOwnership: z.boolean().optional().describe('Adopt objects that already exist and belong to no release.'),
      onWithdraw: z
        .enum(['Uninstall', 'Leave'])
        .optional()
        .describe(
          'What to do on a cluster that the addon leaves. Default Uninstall, or Leave for whatever was adopted.',
        ),
      deleteData: z
        .boolean()
        .optional()
        .describe('Allow CRDs, namespaces, PersistentVolumeClaims and PersistentVolumes to be deleted.'),
      acknowledge: acknowledgeField(releaseBlockers),
    })
    .refine(
      ({ helmCharts = [], manifests = [] }) => helmCharts.length + manifests.length > 0,
      'needs at least one entry in helmCharts or manifests',
    );
}

const addonSpec = specWith(helmChart, manifestEntry);
export type AddonSpec = z.infer<typeof addonSpec>;

export const authoredAddonSpec = specWith(authoredChart, authoredManifestEntry);
export type AuthoredAddonSpec = z.infer<typeof authoredAddonSpec>;

/**
 * A Secret with manifests is usually kept apart from the Addon's files, and so may arrive later. No revision is made
 * until it has.
 */
const secretManifestsOf = (spec: AddonSpec): Reference[] =>
  alternativesOf(spec)
    .flat()
    .flatMap(({ secretRef, path }) => secretSourceReference(secretRef, [...path, 'secretRef']))
    .map((reference) => ({ ...reference, mayFollow: true }));

export const addonType: ResourceType<AddonSpec, ChangeStatus> = {
  kind: 'Addon',
  plural: 'addons',
  shortNames: ['sadd'],
  columns: changeColumns,
  author: 'user',
  spec: addonSpec,
  status: changeStatus,
  selectors: ({ helmCharts = [], manifests = [] }) =>
    [
      ...helmCharts.map(({ releaseName, overrides }) => ({ owner: `release ${releaseName}`, overrides })),
      ...manifests.map(({ overrides }, index) => ({ owner: `manifests[${index}]`, overrides })),
    ].flatMap(({ owner, overrides = [] }) =>
      overrides.map(({ selector }, index) => ({ subject: `Override ${index + 1} of ${owner}`, selector })),
    ),
  claims: addonClaimsOf,
  references: (spec) => [...changeReferences(spec), ...chartReferences(spec), ...secretManifestsOf(spec)],
};
