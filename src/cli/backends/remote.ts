import { changeKinds } from '../../changes/index.ts';
import { parseChangeId } from '../../changes/kind.ts';
import { InvalidInput } from '../../model/reporting/errors.ts';
import type { PlanReport } from '../../model/reporting/report.ts';
import { splitInlineSecrets } from '../../operations/apply/inline-secrets.ts';
import type { PlanRequest } from '../../operations/plan/plan.ts';
import { toSentBundle, withFileLocations } from '../../operations/plan/sent-bundle.ts';
import type { WindowsRequest } from '../../operations/windows/windows.ts';
import { limits } from '../../server/api/limits.ts';
import type { Invocation } from '../invocation.ts';
import { type Call, connect } from './connection.ts';
import type { Backend } from './local.ts';
import { joinAddonPages, joinStatusPages, joinTreePages, readAllPages } from './pages.ts';

type Resources = Awaited<ReturnType<Backend['getResources']>>;

export async function remoteBackend(invocation: Invocation, server: string): Promise<Backend> {
  const call = await connect(invocation, server);
  return {
    status: async (change, fleet) =>
      joinStatusPages(await readAllPages((page) => call('GET /status', { query: { change, fleet, ...page } }))),
    tree: async (fleet) =>
      joinTreePages(await readAllPages((page) => call('GET /fleets', { query: { fleet, ...page } }))),
    addons: async ({ cluster, fleet }) =>
      cluster === undefined
        ? joinAddonPages(await readAllPages((page) => call('GET /addons', { query: { fleet, ...page } })))
        : call('GET /clusters/:cluster/resources', { params: { cluster }, query: { fleet } }),
    outdated: (query) => call('GET /outdated', { query }),
    why: (cluster) => call('GET /clusters/:cluster/why', { params: { cluster } }),
    history: (query) => call('GET /history', { query }),
    async getResources({ kind, ...query }) {
      const params = { kind };
      const pages = await readAllPages((page) =>
        call('GET /resources/:kind', { params, query: { ...query, ...page } }),
      );
      return {
        kind: pages[0]?.kind ?? kind,
        items: pages.flatMap<unknown>(({ items }) => items) as Resources['items'],
      };
    },
    listOpenings: ({ from, ...request }, count) =>
      call('GET /policies/:policy/openings', { params: storedPolicy(request), query: { from, count } }),
    projectPolicy: ({ from, ...request }, system) =>
      call('GET /policies/:policy/projections/:system', {
        params: { ...storedPolicy(request), system },
        query: { from },
      }),
    plan: (request) => planRemotely(call, request),
    diff({ change, from, to, cluster }) {
      const { kind, name } = parseChangeId(changeKinds, change);
      return call('GET /changes/:kind/:name/diff', {
        params: { kind: kind.prefix, name },
        query: { from, to, cluster },
      });
    },
    submitControl(control, { change, ...body }) {
      const { kind, name } = parseChangeId(changeKinds, change);
      return call(`POST /changes/:kind/:name/${control}`, { params: { kind: kind.prefix, name }, body });
    },
    submitFleetWide: (control, body) => call(`POST /${control}`, { body }),
    awaitedApprovals: (query) => call('GET /approvals', { query }),
    approveSeveral: (body) => call('POST /approvals', { body }),
    editCluster: (cluster, body) => call('PATCH /clusters/:cluster', { params: { cluster }, body }),
    previewResumption: (cluster) => call('GET /clusters/:cluster/resumption', { params: { cluster } }),
    pauseCluster: ({ cluster, ...body }) => call('POST /clusters/:cluster/pause', { params: { cluster }, body }),
    resumeCluster: ({ cluster, ...body }) => call('POST /clusters/:cluster/resume', { params: { cluster }, body }),
    disableAddon: ({ cluster, addon, ...body }) =>
      call('POST /clusters/:cluster/addons/:addon/disable', { params: { cluster, addon }, body }),
    enableAddon: ({ cluster, addon, ...body }) =>
      call('POST /clusters/:cluster/addons/:addon/enable', { params: { cluster, addon }, body }),
    createAgentToken: ({ cluster, ...body }) =>
      call('POST /clusters/:cluster/agent/token', { params: { cluster }, body }),
    rotateAgentKey: ({ cluster, ...body }) =>
      call('POST /clusters/:cluster/agent/rotate', { params: { cluster }, body }),
    revokeAgent: ({ cluster, ...body }) => call('POST /clusters/:cluster/agent/revoke', { params: { cluster }, body }),
    syncSource: (name) => call('POST /sources/:name/sync', { params: { name } }),
    isDriven: async () => (await call('GET /server', {})).driver !== undefined,
  };
}

function storedPolicy({ policy, bundle }: WindowsRequest): { policy: string } {
  if (bundle) throw new InvalidInput('with --server, windows can show only a stored policy; leave out --server or -f');
  return { policy };
}

/** Sends the loaded bundle, so the server gets resources and content and never a path. */
async function planRemotely(call: Call, request: PlanRequest): Promise<PlanReport> {
  const { bundle, set, prune, full, offline, now, assumeMs } = request;
  if (bundle.problems.length > 0) throw new InvalidInput(bundle.problems);
  const body = { ...toSentBundle(splitInlineSecrets(changeKinds, bundle)), set, prune, full, offline, now, assumeMs };
  // The server would hang up during an oversized request, and its answer would be lost.
  if (Buffer.byteLength(JSON.stringify(body)) > limits.planBytes)
    throw new InvalidInput(
      `the files are too large to plan through a server, which accepts at most ${limits.planBytes / 1024 / 1024} MiB, local charts included; plan fewer files at once`,
    );
  const report = await call('POST /plan', { body }).catch((error) => {
    throw error instanceof InvalidInput ? new InvalidInput(withFileLocations(bundle, error.problems)) : error;
  });
  return { ...report, findings: [...report.findings, ...bundle.findings] };
}
