import { z } from 'zod';
import { addons, addonsReport } from '../../../changes/addon/operations/report.ts';
import { parseSelector } from '../../../model/expressions/selector.ts';
import {
  auditEvent,
  clusterState,
  historyReport,
  planReport,
  statusReport,
  whyReport,
} from '../../../model/reporting/report.ts';
import { rfc3339 } from '../../../model/resources/resource.ts';
import { withholdSecrets } from '../../../model/secrets/withholding.ts';
import { awaitedApprovals, awaitedApprovalsReport } from '../../../operations/controls/approvals.ts';
import { outdatedReport, outdatedRequest } from '../../../operations/outdated/outdated.ts';
import { attention, attentionReport } from '../../../operations/overview/attention.ts';
import { listOffers, offeredControl, offersReport } from '../../../operations/overview/available-controls.ts';
import { clusterPage, clusterSummary, describeCluster, listClusters } from '../../../operations/overview/clusters.ts';
import { matrix, matrixReport } from '../../../operations/overview/matrix.ts';
import {
  listRollouts,
  listStageClusters,
  rolloutPage,
  stageClusterPage,
} from '../../../operations/overview/rollouts.ts';
import { storedTimetable, timetableReport } from '../../../operations/overview/timetable.ts';
import { diffQuery, diffReport } from '../../../operations/plan/diff.ts';
import { resumptionReport } from '../../../operations/plan/resumption.ts';
import {
  revisionChanges,
  revisionChangesQuery,
  revisionChangesReport,
  revisionNumber,
} from '../../../operations/plan/revision-changes.ts';
import { sealedPlanRequest } from '../../../operations/plan/sealed.ts';
import { pageSchemaOf, paginate, paging } from '../../../operations/runtime/paging.ts';
import { forPageOfClusters } from '../../../operations/runtime/selection.ts';
import { getResources } from '../../../operations/status/get.ts';
import { auditPage, history } from '../../../operations/status/history.ts';
import { status } from '../../../operations/status/status.ts';
import { clusterHealth, tree, treeReport } from '../../../operations/status/tree.ts';
import { why } from '../../../operations/status/why.ts';
import { listOpenings, openingsReport, projectionReport, projectPolicy } from '../../../operations/windows/windows.ts';
import { limits } from '../limits.ts';
import { changeOf, changeParams, clusterParams, type RouteTable, route } from './route.ts';

const count = z.coerce.number().int().min(1);
const page = {
  limit: count.max(limits.longestPage).default(limits.usualPage),
  cursor: z.string().optional().describe('The `next` of the page before.'),
};
const offset = z.coerce.number().int().min(0).optional().describe('How many to pass over first.');
const fleet = z.string().optional().describe('A fleet, or a part such as retail/Critical.');
const selector = z.string().optional().describe('Labels, as in kubectl: a=b,c!=d,e in (f,g)');
const selection = {
  fleet,
  selector,
  search: z.string().optional().describe("A part of a cluster's name, or the key of one of its labels."),
};
const change = z.string().optional().describe('Such as addon/policy.');
const rollout = { revision: count.optional().describe('Default the newest.'), scope: z.string().optional() };

const moment = z.string().optional().describe('A duration before now such as 12h, a date in UTC, or an RFC 3339 time.');
const auditFilter = {
  change,
  cluster: z.string().optional().describe('Only the events about this cluster.'),
  actor: z.string().optional().describe('Such as oidc:ana, or only ana.'),
  since: moment,
  until: moment,
  all: z.stringbool().optional().describe("With false, only people's actions and turning points. Default true."),
};

const policyParams = z.object({ policy: z.string() });
const day = z.string().optional().describe("A date in the policy's time zone, or an RFC 3339 time. Default now.");

const resource = z.looseObject({
  apiVersion: z.string(),
  kind: z.string(),
  metadata: z.looseObject({ name: z.string() }),
});

export const readingRoutes = {
  'GET /attention': route({
    summary: 'What needs attention now',
    role: 'viewer',
    response: attentionReport,
    handle: attention,
  }),
  'GET /fleets': route({
    summary: 'Each fleet level by level, with the number and health of its clusters, and the names of one page of them',
    role: 'viewer',
    query: z.strictObject({ fleet, ...page }),
    response: treeReport.extend(paging),
    handle: (runtime, { query }) => forPageOfClusters(runtime, query, (among) => tree(runtime, query.fleet, among)),
  }),
  'GET /clusters': route({
    summary: 'Clusters, with their labels, health and switches',
    role: 'viewer',
    query: z.strictObject({ ...selection, health: clusterHealth.optional(), ...page }),
    response: clusterPage,
    handle: (runtime, { query }) => listClusters(runtime, query),
  }),
  'GET /clusters/:cluster': route({
    summary: 'One cluster',
    role: 'viewer',
    params: clusterParams,
    response: clusterSummary,
    handle: (runtime, { params }) => describeCluster(runtime, params.cluster),
  }),
  'GET /clusters/:cluster/why': route({
    summary: 'Where a cluster stands under each change, and what it waits for',
    role: 'viewer',
    params: clusterParams,
    response: whyReport,
    handle: (runtime, { params }) => why(runtime, params.cluster),
  }),
  'GET /clusters/:cluster/addons': route({
    summary: "A cluster's addons, with their types and what each depends on",
    role: 'viewer',
    params: clusterParams,
    response: addonsReport,
    handle: (runtime, { params }) => addons(runtime, { ...params, resources: false }),
  }),
  'GET /clusters/:cluster/resources': route({
    summary: "A cluster's addons with their resources, which are read from the cluster",
    role: 'viewer',
    costly: true,
    params: clusterParams,
    query: z.strictObject({ fleet }),
    response: addonsReport,
    handle: (runtime, { params, query }) => addons(runtime, { ...params, ...query }),
  }),
  'GET /clusters/:cluster/resumption': route({
    summary: 'What would happen to a cluster if its pause ended now',
    role: 'operator',
    costly: true,
    params: clusterParams,
    response: resumptionReport,
    handle: (context, { params }) => context.runCostly(context, 'resumption', Buffer.from(params.cluster)),
  }),
  'POST /plan': route({
    summary: 'What applying resources would change, what would stop it, and when; writes nothing',
    role: 'viewer',
    costly: true,
    bodyLimit: limits.planBytes,
    body: sealedPlanRequest,
    takesRawBody: true,
    response: planReport,
    handle: (context) => context.runCostly(context, 'plan', context.rawBody),
  }),
  'GET /changes/:kind/:name/diff': route({
    summary: 'What differs between two revisions of a change',
    role: 'viewer',
    costly: true,
    params: changeParams,
    query: diffQuery,
    response: diffReport,
    handle: (context, { params, query }) =>
      context.runCostly(context, 'diff', Buffer.from(JSON.stringify({ ...query, change: changeOf(params) }))),
  }),
  'GET /changes/:kind/:name/revisions/:revision': route({
    summary: 'The versions, values and other fields that a revision changes for a stage; renders nothing',
    role: 'viewer',
    params: changeParams.extend({ revision: revisionNumber }),
    query: revisionChangesQuery,
    response: revisionChangesReport,
    handle: (runtime, { params, query }) =>
      revisionChanges(runtime, { ...query, change: changeOf(params), revision: params.revision }),
  }),
  'GET /addons': route({
    summary: 'Every addon, with its type and what it depends on, on one page of clusters',
    role: 'viewer',
    query: z.strictObject({ ...selection, ...page }),
    response: addonsReport.extend(paging),
    handle: (runtime, { query }) =>
      forPageOfClusters(runtime, query, (among) => addons(runtime, { fleet: query.fleet, among })),
  }),
  'GET /outdated': route({
    summary: 'The charts that have newer versions, and the clusters that are behind their addons',
    role: 'viewer',
    costly: true,
    query: outdatedRequest,
    response: outdatedReport,
    handle: (context, { query }) => context.runCostly(context, 'outdated', Buffer.from(JSON.stringify(query))),
  }),
  'GET /matrix': route({
    summary: 'The state and version of every change, on one page of clusters',
    role: 'viewer',
    query: z.strictObject({ ...selection, health: clusterHealth.optional(), ...page, offset }),
    response: matrixReport,
    handle: (runtime, { query }) => matrix(runtime, query),
  }),
  'GET /approvals': route({
    summary: 'The revisions that await approval at a stage',
    role: 'viewer',
    query: z.strictObject({ stage: z.string().optional(), scope: z.string().optional() }),
    response: awaitedApprovalsReport,
    handle: (runtime, { query }) => awaitedApprovals(runtime, query),
  }),
  'GET /offers': route({
    summary: 'The controls that would have an effect now, on rollouts and their stages or on one cluster',
    role: 'viewer',
    query: z.strictObject({ change, cluster: z.string().optional(), control: offeredControl.optional() }),
    response: offersReport,
    handle: (runtime, { query }) => listOffers(runtime, query),
  }),
  'GET /rollouts': route({
    summary: 'Rollouts as their stages, with the number of clusters in each state',
    role: 'viewer',
    query: z.strictObject({ change, ...rollout, fleet, ...page }),
    response: rolloutPage,
    handle: (runtime, { query }) => listRollouts(runtime, query),
  }),
  'GET /changes/:kind/:name/stages/:stage/clusters': route({
    summary: 'The clusters of one stage, with their units and gates',
    role: 'viewer',
    params: changeParams.extend({ stage: z.string() }),
    query: z.strictObject({
      ...rollout,
      pass: z.string().optional().describe('Default the first.'),
      state: clusterState.optional(),
      ...selection,
      ...page,
      offset,
    }),
    response: stageClusterPage,
    handle: (runtime, { params, query }) =>
      listStageClusters(runtime, { ...query, change: changeOf(params), stage: params.stage }),
  }),
  'GET /status': route({
    summary: 'What sluice status reports, for one page of clusters',
    role: 'viewer',
    query: z.strictObject({ change, fleet, ...page }),
    response: statusReport.extend(paging),
    handle: (runtime, { query }) =>
      forPageOfClusters(runtime, query, (among) => status(runtime, query.change, query.fleet, among)),
  }),
  'GET /timetable': route({
    summary: 'When each stage ran or will run, beside the windows and exclusions of its clusters',
    role: 'viewer',
    query: z.strictObject({
      from: rfc3339.optional().describe('Default a day ago.'),
      until: rfc3339.optional().describe('Default 15 days after from.'),
      change,
      ...selection,
      ...page,
    }),
    response: timetableReport,
    handle: (runtime, { query }) => storedTimetable(runtime, query),
  }),
  'GET /policies/:policy/openings': route({
    summary: 'When a maintenance policy is next open',
    role: 'viewer',
    params: policyParams,
    query: z.strictObject({ from: day, count: count.max(limits.longestPage).default(10) }),
    response: openingsReport,
    handle: (runtime, { params, query }) => listOpenings(runtime, { ...params, from: query.from }, query.count),
  }),
  'GET /policies/:policy/projections/:system': route({
    summary: 'A maintenance policy in the form of another system',
    role: 'viewer',
    params: policyParams.extend({ system: z.enum(['gke', 'aks', 'sveltos', 'karpenter', 'cron']) }),
    query: z.strictObject({ from: day }),
    response: projectionReport,
    handle: (runtime, { params, query }) => projectPolicy(runtime, { policy: params.policy, ...query }, params.system),
  }),
  'GET /history': route({
    summary: 'Revisions, and the newest events of the audit log',
    role: 'viewer',
    query: z.strictObject({ ...auditFilter, limit: page.limit }),
    response: historyReport,
    handle: (runtime, { query }) => history(runtime, query),
  }),
  'GET /audit': route({
    summary: 'The audit log, newest first',
    role: 'viewer',
    query: z.strictObject({ object: auditEvent.shape.object.optional(), ...auditFilter, ...page }),
    response: pageSchemaOf(auditEvent).omit({ total: true }),
    handle: (runtime, { query }) => auditPage(runtime, query),
  }),
  'GET /resources/:kind': route({
    summary: 'Resources as they are stored, without values that may be secret; of a Secret, only the names of its keys',
    role: 'viewer',
    params: z.object({ kind: z.string().describe('Such as clusters or Addon.') }),
    query: z.strictObject({ name: z.string().optional(), fleet, selector, ...page }),
    response: pageSchemaOf(resource).extend({ kind: z.string() }),
    async handle(runtime, { params, query }) {
      const request = { ...params, ...query, selector: parseSelector(query.selector ?? '') };
      const { kind, items } = await getResources(runtime, request);
      const shown = paginate(items, query, ({ metadata }) => metadata.name);
      return { kind, ...shown, items: shown.items.map((item) => resource.parse(withholdSecrets(item))) };
    },
  }),
} satisfies RouteTable;
