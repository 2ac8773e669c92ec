import { z } from 'zod';
import { failedContainerReport } from '../kubernetes/failed-container.ts';
import { deliveryState, unit } from '../resources/delivery.ts';
import { timestamp } from '../resources/resource.ts';
import { failedClusters, rolloutState, stageState } from '../resources/rollout.ts';
import { sourceCommit } from '../values/commit.ts';
import { difference } from './difference.ts';
import { foreignClaim } from './foreign-claim.ts';
import { finding, optionalReason, reason } from './reason.ts';

const period = {
  start: timestamp.optional(),
  end: timestamp.optional(),
  forecast: z.boolean().optional().describe('Those of its times that have not come are forecasts.'),
};

export const reportedCondition = z.object({
  code: z.string(),
  severity: z.enum(['INFO', 'WARNING', 'ERROR']),
  details: z.string(),
  documentationLink: z.string(),
});
export type ReportedCondition = z.infer<typeof reportedCondition>;

const conditions = z.array(reportedCondition).optional().describe('Its progress, in the terms of its kind of change.');

export const clusterState = z
  .enum([...deliveryState.options, 'Unhealthy', 'Drifted'])
  .describe('Unhealthy and Drifted are for a cluster with no work under way.');
export type ClusterState = z.infer<typeof clusterState>;

export const absence = z
  .enum(['NotInstalled', 'NotDelivered', 'LeftRunning'])
  .describe(
    'Why the cluster has no revision. With NotDelivered, Sluice has yet to look: it may find a release to adopt.',
  );
export type Absence = z.infer<typeof absence>;

/** A Rollout stores only how far each stage has come. Reports add what has become of the stage since. */
const reportedStageState = z.enum([
  ...stageState.options,
  'Paused',
  'Cancelled',
  'Superseded',
  'RollingBack',
  'RolledBack',
  'NotStarted',
  'Disabled',
  'Behind',
]);

/** Returns whether a stage lets the next one open. A Disabled or Behind stage has passed, but lacks the revision. */
export const hasStagePassed = ({ state }: Pick<StageReport, 'state'>): boolean =>
  state === 'Done' || state === 'Disabled' || state === 'Behind';

const stale = z.boolean().optional().describe('No controller is running, so states and health are as last seen.');

export const clusterReport = z.object({
  name: z.string(),
  state: clusterState,
  absence: absence.optional(),
  revision: z.int().optional().describe('The revision that the cluster has, or is being given.'),
  ...period,
  ...optionalReason,
  conditions,
  units: z.array(unit),
  hasLogs: z.boolean().optional().describe('Sluice has kept the logs of failed containers, which `why` gives.'),
});
export type ClusterReport = z.infer<typeof clusterReport>;

export const stageReport = z.object({
  name: z.string(),
  pass: z.string(),
  state: reportedStageState,
  ...period,
  ...optionalReason,
  approvalAssumed: z
    .boolean()
    .optional()
    .describe('Its times, and all later ones, take its approval as given at once.'),
  clusters: z.array(clusterReport),
});
export type StageReport = z.infer<typeof stageReport>;

export const rolloutReport = z.object({
  change: z.string(),
  revision: z.int(),
  scope: z.string(),
  summary: z.string(),
  changed: z.string().optional().describe('What differs from the revision before, if both have the same summary.'),
  commit: sourceCommit.optional(),
  state: rolloutState,
  ...optionalReason,
  paused: z.boolean().optional().describe('A pause holds it, or will once it is no longer halted.'),
  expedited: z.string().optional().describe('The reason that was given for expediting it.'),
  missingOn: z.int().optional().describe('How many clusters lack the revision although every stage has passed.'),
  unhealthyOn: z.int().optional().describe('On how many clusters it has failed or is unhealthy, although it is Done.'),
  ending: z
    .object({
      time: timestamp.optional(),
      message: z.string(),
      failed: failedClusters.optional().describe('The clusters on which the revision had failed.'),
    })
    .optional()
    .describe('How it ended. Only the message is known of a rollout that ended before Sluice recorded the rest.'),
  conditions,
  stages: z.array(stageReport),
});
export type RolloutReport = z.infer<typeof rolloutReport>;

export const statusReport = z.object({ rollouts: z.array(rolloutReport), findings: z.array(finding), stale });
export type StatusReport = z.infer<typeof statusReport>;

export const removalReport = z.object({
  change: z.string(),
  cause: z.enum(['Deleted', 'SelectorEdited', 'Relabelled', 'SwitchedOff', 'PartsDropped']),
  parts: z.array(z.string()).describe('What goes, such as releases.'),
  clusters: z.array(z.string()),
});
export type RemovalReport = z.infer<typeof removalReport>;

const planFinding = finding.extend({
  managedBy: z.array(foreignClaim).optional().describe('For ManagedElsewhere, what manages the objects.'),
});
export type PlanFinding = z.infer<typeof planFinding>;

export const planReport = statusReport.omit({ stale: true }).extend({
  findings: z.array(planFinding),
  resources: z.array(
    z.object({ kind: z.string(), name: z.string(), result: z.enum(['created', 'configured', 'unchanged', 'deleted']) }),
  ),
  changes: z.array(z.string()).describe('The changes that the plan is about. Any other rollout holds one of them up.'),
  holdUps: z.array(
    z.object({ change: z.string(), by: z.array(z.string()).describe('The unfinished changes that it waits for.') }),
  ),
  differences: z.array(difference),
  removals: z.array(removalReport),
});
export type PlanReport = z.infer<typeof planReport>;

export const whyReport = z.object({
  cluster: z.string(),
  stale,
  changes: z.array(
    clusterReport.omit({ name: true }).extend({
      change: z.string(),
      scope: z.string(),
      stage: z.string(),
      waits: z.array(reason).describe('Everything that stands in its way, in the order in which it will end.'),
      failedContainers: z.array(failedContainerReport).optional(),
    }),
  ),
});
export type WhyReport = z.infer<typeof whyReport>;

export const auditEvent = z.object({
  id: z.uuid().optional().describe('The event of a control has an id, so that it is stored only once.'),
  time: timestamp,
  actor: z.string(),
  action: z.string(),
  object: z.string().describe('A change such as addon/policy, or a resource such as cluster/dev-1.'),
  revision: z.int().optional(),
  scope: z.string().optional().describe('The scope, if the change has several.'),
  pass: z.string().optional().describe('The phase, if the change has several.'),
  stage: z.string().optional(),
  cluster: z.string().optional(),
  clusters: z.array(z.string()).optional().describe('The failed clusters behind a halt, a retry or a rollback.'),
  reason: z.string().optional(),
});
export type AuditEvent = z.infer<typeof auditEvent>;
export type AuditEntry = Omit<AuditEvent, 'id' | 'time' | 'actor'>;

export const historyReport = z.object({
  revisions: z.array(rolloutReport.omit({ stages: true }).extend({ created: timestamp })),
  events: z.array(auditEvent),
  hasOlder: z.boolean().optional().describe('More events match than the limit allows.'),
});
export type HistoryReport = z.infer<typeof historyReport>;
