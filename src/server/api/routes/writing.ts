import { z } from 'zod';
import { clusterEdit, editCluster, editReport } from '../../../operations/clusters/edit-cluster.ts';
import { approvalsReport, approvalsRequest, approveSeveral } from '../../../operations/controls/approvals.ts';
import {
  disableAddon,
  enableAddon,
  pauseCluster,
  resumeCluster,
  switchReport,
} from '../../../operations/controls/cluster.ts';
import type { ControlRequest } from '../../../operations/controls/control.ts';
import { controlReport, fleetWideReport } from '../../../operations/controls/report.ts';
import type { ControlName } from '../../../operations/controls/send.ts';
import { submitControl, submitFleetWide } from '../../../operations/controls/submit.ts';
import { changeOf, changeParams, clusterParams, type RouteTable, route } from './route.ts';

const reason = z.string().max(1000).optional().describe('Why, for the audit log.');
const text = z.string().optional();
const flag = z.boolean().optional();
const revision = z.int().min(1).optional();

const dryRun = flag.describe('Only say what would happen, and store nothing.');

const everyControl = {
  reason,
  dryRun,
  revision: revision.describe('Refuse unless this is the revision under way.'),
  scope: text.describe('Only this scope of a change that has several.'),
};

const control = <Body extends Omit<ControlRequest, 'change'>>(
  name: ControlName,
  summary: string,
  body: z.ZodType<Body>,
) =>
  route({
    summary,
    role: 'operator',
    params: changeParams,
    body,
    response: controlReport,
    handle: (runtime, input) => submitControl(runtime, name, { ...input.body, change: changeOf(input.params) }),
  });

const plain = z.strictObject(everyControl);
const withStageAndCluster = plain.extend({ stage: text, cluster: text });

const fleetWideRoute = (summary: string, name: 'pause' | 'resume') =>
  route({
    summary,
    role: 'operator',
    body: z.strictObject({ reason, dryRun }),
    response: fleetWideReport,
    handle: (runtime, { body }) => submitFleetWide(runtime, name, body),
  });

const switchBody = z.strictObject({ reason, dryRun });

const addonSwitchRoute = <Body extends z.infer<typeof switchBody>>(
  summary: string,
  operation: typeof enableAddon,
  body: z.ZodType<Body>,
) =>
  route({
    summary,
    role: 'operator',
    params: clusterParams.extend({ addon: z.string() }),
    body,
    response: switchReport,
    handle: (runtime, input) => operation(runtime, { ...input.params, ...input.body }),
  });

export const writingRoutes = {
  'POST /changes/:kind/:name/approve': control(
    'approve',
    'Approve a revision for a stage that requires approval',
    withStageAndCluster.extend({ removals: flag }),
  ),
  'POST /approvals': route({
    summary: 'Approve several revisions, or none of them if one is refused beforehand',
    role: 'operator',
    body: approvalsRequest.extend({ reason, dryRun }),
    response: approvalsReport,
    handle: (runtime, { body }) => approveSeveral(runtime, body),
  }),
  'POST /changes/:kind/:name/pause': control('pause', 'Stop a rollout at its next safe point', plain),
  'POST /changes/:kind/:name/resume': control('resume', 'Resume a paused rollout', plain),
  'POST /changes/:kind/:name/complete': control(
    'complete',
    'End a soak early',
    withStageAndCluster.extend({ force: flag }),
  ),
  'POST /changes/:kind/:name/expedite': control(
    'expedite',
    'Let an urgent revision ignore maintenance windows; requires a reason',
    plain.extend({ ignoreExclusions: flag, soak: text, from: text }),
  ),
  'POST /changes/:kind/:name/skip': control(
    'skip',
    'Let a stage pass without waiting for a cluster',
    withStageAndCluster,
  ),
  'POST /changes/:kind/:name/retry': control(
    'retry',
    'Retry failed clusters, and continue a halted rollout',
    withStageAndCluster,
  ),
  'POST /changes/:kind/:name/cancel': control(
    'cancel',
    'Cancel a rollout; each cluster keeps the revision that it has',
    plain,
  ),
  'POST /changes/:kind/:name/rollback': control(
    'rollback',
    'Roll back a revision, last stage first',
    plain.extend({ to: revision, force: flag }),
  ),
  'POST /pause': fleetWideRoute('Pause every rollout, and stop all writes to all clusters', 'pause'),
  'POST /resume': fleetWideRoute('End the pause of all rollouts', 'resume'),
  'PATCH /clusters/:cluster': route({
    summary: "Set a cluster's labels and maintenance policy; a member may do so only in their own fleet",
    role: 'member',
    params: clusterParams,
    body: clusterEdit,
    response: editReport,
    handle: (runtime, { params, body }) => editCluster(runtime, params.cluster, body),
  }),
  'POST /clusters/:cluster/pause': route({
    summary: 'Stop all writes to a cluster',
    role: 'operator',
    params: clusterParams,
    body: switchBody.extend({ for: text.describe('End the pause by itself after this long.') }),
    response: switchReport,
    handle: (runtime, { params, body }) => pauseCluster(runtime, { ...params, ...body }),
  }),
  'POST /clusters/:cluster/resume': route({
    summary: "End a cluster's pause",
    role: 'operator',
    params: clusterParams,
    body: switchBody,
    response: switchReport,
    handle: (runtime, { params, body }) => resumeCluster(runtime, { ...params, ...body }),
  }),
  'POST /clusters/:cluster/addons/:addon/disable': addonSwitchRoute(
    'Set the kill switch, which withdraws one addon from one cluster at once',
    disableAddon,
    switchBody,
  ),
  'POST /clusters/:cluster/addons/:addon/enable': addonSwitchRoute(
    'Clear the kill switch, so that the addon returns to the cluster',
    enableAddon,
    switchBody.extend({ now: flag.describe('Wait for no window or exclusion. This requires a reason.') }),
  ),
} satisfies RouteTable;
