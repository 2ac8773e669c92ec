import { z } from 'zod';
import { clusterEdit, editCluster, editReport } from '../../../operations/clusters/edit-cluster.ts';
import {
  disableAddon,
  enableAddon,
  pauseCluster,
  resumeCluster,
  switchReport,
} from '../../../operations/controls/cluster.ts';
import { type ControlRequest, controlReport } from '../../../operations/controls/control.ts';
import { type ControlName, pauseAll, resumeAll, sendControl } from '../../../operations/controls/send.ts';
import { changeOf, changeParams, clusterParams, type RouteTable, route } from './route.ts';

const reason = z.string().max(1000).optional().describe('Why, for the audit log.');
const text = z.string().optional();
const flag = z.boolean().optional();
const revision = z.int().min(1).optional();

const everyControl = {
  reason,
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
    handle: (runtime, input) => sendControl(runtime, name, { ...input.body, change: changeOf(input.params) }),
  });

const plain = z.strictObject(everyControl);
const withStageAndCluster = plain.extend({ stage: text, cluster: text });

const fleetWideRoute = (summary: string, operation: typeof pauseAll) =>
  route({
    summary,
    role: 'operator',
    body: z.strictObject({ reason }),
    response: z.object({ message: z.string() }),
    handle: (runtime, { body }) => operation(runtime, body.reason),
  });

const addonSwitchRoute = (summary: string, operation: typeof disableAddon) =>
  route({
    summary,
    role: 'operator',
    params: clusterParams.extend({ addon: z.string() }),
    body: z.strictObject({ reason }),
    response: switchReport,
    handle: (runtime, { params, body }) => operation(runtime, { ...params, ...body }),
  });

export const writingRoutes = {
  'POST /changes/:kind/:name/approve': control(
    'approve',
    'Let one revision into a stage that asks for approval',
    withStageAndCluster.extend({ removals: flag }),
  ),
  'POST /changes/:kind/:name/pause': control('pause', 'Stop a rollout at its next safe point', plain),
  'POST /changes/:kind/:name/resume': control('resume', 'Go on after a pause', plain),
  'POST /changes/:kind/:name/complete': control(
    'complete',
    'End the rest of a soak',
    withStageAndCluster.extend({ force: flag }),
  ),
  'POST /changes/:kind/:name/expedite': control(
    'expedite',
    'Let one urgent revision ignore maintenance windows; needs a reason',
    plain.extend({ ignoreExclusions: flag, soak: text, from: text }),
  ),
  'POST /changes/:kind/:name/skip': control('skip', 'Let a stage pass without a cluster', withStageAndCluster),
  'POST /changes/:kind/:name/retry': control(
    'retry',
    'Try failed clusters again, and lift a halt',
    withStageAndCluster,
  ),
  'POST /changes/:kind/:name/cancel': control('cancel', 'End a rollout; clusters keep what they have', plain),
  'POST /changes/:kind/:name/rollback': control(
    'rollback',
    'Take a revision back, last stage first',
    plain.extend({ to: revision, force: flag }),
  ),
  'POST /pause': fleetWideRoute('Stop every change, and every write to any cluster', pauseAll),
  'POST /resume': fleetWideRoute('End a pause on everything', resumeAll),
  'PATCH /clusters/:cluster': route({
    summary: "Set a cluster's labels and maintenance policy; a member may within its own fleet",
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
    body: z.strictObject({ reason, for: text.describe('End the pause by itself after this long.') }),
    response: switchReport,
    handle: (runtime, { params, body }) => pauseCluster(runtime, { ...params, ...body }),
  }),
  'POST /clusters/:cluster/resume': route({
    summary: "End a cluster's pause",
    role: 'operator',
    params: clusterParams,
    body: z.strictObject({ reason }),
    response: switchReport,
    handle: (runtime, { params, body }) => resumeCluster(runtime, { ...params, ...body }),
  }),
  'POST /clusters/:cluster/addons/:addon/disable': addonSwitchRoute(
    'Withdraw one addon from one cluster at once',
    disableAddon,
  ),
  'POST /clusters/:cluster/addons/:addon/enable': addonSwitchRoute('Take that switch off again', enableAddon),
} satisfies RouteTable;
