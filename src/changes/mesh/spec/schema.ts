import { z } from 'zod';
import {
  type AuthoredChart,
  authoredChart,
  chartListOf,
  chartReferences,
  helmChart,
} from '../../../helm/release/spec/chart.ts';
import { releaseBlockers } from '../../../helm/release/spec/request.ts';
import { suggest } from '../../../model/reporting/wording.ts';
import {
  type ChangeStatus,
  changeColumns,
  changeReferences,
  changeSpec,
  changeStatus,
} from '../../../model/resources/change.ts';
import { defaultFleet } from '../../../model/resources/fleet.ts';
import { dnsLabel, type ResourceType, referenceTo, resourceName } from '../../../model/resources/resource.ts';
import { uniqueBy } from '../../../model/validation/unique.ts';
import { positiveAmount } from '../../../model/values/amount.ts';
import { businessDuration, duration, parseDuration } from '../../../model/values/duration.ts';
import { compatibility, ruleSets, rules } from './rules/schema.ts';

export const meshDefaults = {
  compatibility: 'istio',
  waveSizes: [1, '10%', '25%', '100%'],
  waveSoak: '10m',
  finalizeAfter: '6bd',
  fleetNotice: '14d',
  clusterNotice: '24h',
} as const;

const restartable = z.enum(['Deployment', 'StatefulSet', 'DaemonSet']);
export type Restartable = z.infer<typeof restartable>;

const revision = dnsLabel.describe(
  'An Istio revision, as in the label istio.io/rev. An install without a revision is "default".',
);

const fleet = z.strictObject({
  name: resourceName,
  strategy: z
    .enum(['Automatic', 'Deferred'])
    .describe('Automatic starts the fleet now. Deferred keeps the fleet out, or rolls it back.'),
});

const notice = z.strictObject({
  fleet: duration.optional().describe('How much notice a scheduled fleet gets. Default 14d.'),
  from: z
    .enum(['NextMonth', 'Now'])
    .optional()
    .describe("When the fleet's notice starts. Default NextMonth, the first business day of the following month."),
  cluster: duration.optional().describe('How long before its work each cluster is announced. Default 24h.'),
});

function specWith<Chart extends AuthoredChart>(chart: z.ZodType<Chart>) {
  const fields = changeSpec.extend({
    sequence: changeSpec.shape.sequence.describe(
      'The Sequence to follow. Without one, the label sluice.dev/order puts each cluster in the stage early, default or late.',
    ),
    onFailure: changeSpec.shape.onFailure.describe(
      'What to roll back after a failure. By default an Automatic fleet stalls, and a scheduled fleet rolls back.',
    ),
    from: z.strictObject({
      revision,
      release: z
        .strictObject({ name: resourceName, namespace: dnsLabel })
        .optional()
        .describe(
          'The Helm release of the old revision, which is uninstalled at the end. Without this, you remove it yourself.',
        ),
    }),
    to: z.strictObject({
      revision,
      helmCharts: chartListOf(
        chart
          .refine(({ follow }) => !follow, {
            path: ['follow'],
            error: 'is only for an Addon; a new version of Istio needs a new to.revision',
          })
          .refine(({ maxVersionStep }) => !maxVersionStep, {
            path: ['maxVersionStep'],
            error: 'is only for an Addon; a migration installs a new release beside the old one',
          }),
      )
        .optional()
        .describe('The charts of the new revision. Leave this out if you install it yourself.'),
    }),
    compatibility: compatibility.optional().describe('The rule set of the mesh check. Default istio.'),
    rules: rules.optional().describe('Rules that add to the set, or change it.'),
    fleets: z
      .array(fleet)
      .superRefine(uniqueBy('name'))
      .optional()
      .describe('The fleets to start or to keep out. Clusters without a fleet are in "default".'),
    scheduled: z
      .boolean()
      .optional()
      .describe('Schedule the fleets that are not listed. By default they are only checked.'),
    notice: notice.optional(),
    waves: z
      .strictObject({
        sizes: z
          .array(positiveAmount)
          .min(1)
          .max(20)
          .optional()
          .describe(
            "The size of each wave, as a number or a percentage of a cluster's workloads. The last size repeats. Default 1, 10%, 25%, 100%.",
          ),
        soak: duration.optional().describe('How long to soak after each wave. Default 10m.'),
      })
      .optional(),
    restart: z.array(restartable).optional().describe('The kinds that Sluice restarts. Default Deployment.'),
    finalizeAfter: businessDuration
      .optional()
      .describe('How long a fleet soaks before the old control plane is removed. Default 6bd.'),
  });
  return fields.superRefine(({ from, to, sequence, promoteThrough, acknowledge = [], rules = [] }, context) => {
    const complain = (path: PropertyKey[], message: string): void =>
      context.addIssue({ code: 'custom', path, message });
    const isOld = ({ releaseName, releaseNamespace }: AuthoredChart): boolean =>
      releaseName === from.release?.name && releaseNamespace === from.release.namespace;
    if (to.revision === from.revision) complain(['to', 'revision'], 'must differ from from.revision');
    if (to.revision === 'default')
      complain(
        ['to', 'revision'],
        'cannot be default: Istio installed without a revision name starts injecting pods at once',
      );
    if (to.helmCharts?.some(isOld))
      complain(['from', 'release'], 'is also in to.helmCharts; the new control plane needs a release of its own');
    if (promoteThrough && !sequence) complain(['promoteThrough'], 'needs a sequence');
    const ruleNames = [...Object.values(ruleSets).flat(), ...rules].map(({ name }) => name);
    const blockers = [...new Set(['ChartMovesPods', ...releaseBlockers.options, ...ruleNames])];
    for (const [index, code] of acknowledge.entries()) {
      if (!blockers.includes(code))
        complain(['acknowledge', index], `is not a blocker that can be acknowledged; ${suggest(code, blockers)}`);
    }
  });
}

const meshMigrationSpec = specWith(helmChart);
export type MeshMigrationSpec = z.infer<typeof meshMigrationSpec>;

export const authoredMeshMigrationSpec = specWith(authoredChart);
export type AuthoredMeshMigrationSpec = z.infer<typeof authoredMeshMigrationSpec>;

export const restartsOf = ({ restart }: MeshMigrationSpec): readonly Restartable[] => restart ?? ['Deployment'];

export const waveSoakOf = ({ waves }: MeshMigrationSpec): number => parseDuration(waves?.soak ?? meshDefaults.waveSoak);

export const meshMigrationType: ResourceType<MeshMigrationSpec, ChangeStatus> = {
  kind: 'MeshMigration',
  plural: 'meshmigrations',
  shortNames: ['smesh'],
  columns: { From: '.spec.from.revision', To: '.spec.to.revision', ...changeColumns },
  author: 'user',
  spec: meshMigrationSpec,
  status: changeStatus,
  references: (spec) => [
    ...changeReferences(spec),
    ...(spec.fleets ?? []).flatMap(({ name }, index) =>
      referenceTo('Fleet', name === defaultFleet ? undefined : name, ['fleets', index, 'name']),
    ),
    ...chartReferences(spec.to).map((each) => ({ ...each, path: ['to', ...each.path] })),
  ],
};
