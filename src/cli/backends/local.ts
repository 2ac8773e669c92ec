import { parseSelector } from '../../model/expressions/selector.ts';
import type { Runtime } from '../../operations/runtime/runtime.ts';
import { atomically } from '../runtime.ts';

/** Binds an operation to a runtime, and loads it when it is first called. */
const bound =
  <Module, Args extends unknown[], Result>(
    runtime: Runtime,
    load: () => Promise<Module>,
    pick: (module: Module) => (runtime: Runtime, ...args: Args) => Promise<Result>,
  ) =>
  async (...args: Args): Promise<Result> =>
    pick(await load())(runtime, ...args);

/** Binds an operation that writes, and runs it in one transaction where the store has those. */
const writing: typeof bound =
  (runtime, load, pick) =>
  (...args) =>
    atomically(runtime, () => bound(runtime, load, pick)(...args));

const controls = () => import('../../operations/controls/submit.ts');
const approvals = () => import('../../operations/controls/approvals.ts');
const switches = () => import('../../operations/controls/cluster.ts');
const agents = () => import('../../operations/agents/agents.ts');
const windows = () => import('../../operations/windows/windows.ts');

// biome-ignore format: one operation to a line
export const localBackend = (runtime: Runtime) => ({
  status: bound(runtime, () => import('../../operations/status/status.ts'), (all) => all.status),
  tree: bound(runtime, () => import('../../operations/status/tree.ts'), (all) => all.tree),
  addons: bound(runtime, () => import('../../changes/addon/operations/report.ts'), (all) => all.addons),
  outdated: bound(runtime, () => import('../../operations/outdated/outdated.ts'), (all) => all.outdated),
  why: bound(runtime, () => import('../../operations/status/why.ts'), (all) => all.why),
  history: bound(runtime, () => import('../../operations/status/history.ts'), (all) => all.history),
  plan: bound(runtime, () => import('../../operations/plan/plan.ts'), (all) => all.plan),
  diff: bound(runtime, () => import('../../operations/plan/diff.ts'), (all) => all.diff),
  previewResumption: bound(runtime, () => import('../../operations/plan/resumption.ts'), (all) => all.previewResumption),
  editCluster: writing(runtime, () => import('../../operations/clusters/edit-cluster.ts'), (all) => all.editCluster),
  listOpenings: bound(runtime, windows, (all) => all.listOpenings),
  projectPolicy: bound(runtime, windows, (all) => all.projectPolicy),
  submitControl: writing(runtime, controls, (all) => all.submitControl),
  submitFleetWide: writing(runtime, controls, (all) => all.submitFleetWide),
  awaitedApprovals: bound(runtime, approvals, (all) => all.awaitedApprovals),
  approveSeveral: bound(runtime, approvals, (all) => all.approveSeveral),
  pauseCluster: writing(runtime, switches, (all) => all.pauseCluster),
  resumeCluster: writing(runtime, switches, (all) => all.resumeCluster),
  disableAddon: writing(runtime, switches, (all) => all.disableAddon),
  enableAddon: writing(runtime, switches, (all) => all.enableAddon),
  createAgentToken: writing(runtime, agents, (all) => all.createAgentToken),
  rotateAgentKey: writing(runtime, agents, (all) => all.rotateAgentKey),
  revokeAgent: writing(runtime, agents, (all) => all.revokeAgent),
  syncSource: bound(runtime, () => import('../../operations/sources/sync-now.ts'), (all) => all.syncNow),
  async getResources({ selector = '', ...request }: { kind: string; name?: string; selector?: string; fleet?: string }) {
    const { getResources } = await import('../../operations/status/get.ts');
    return getResources(runtime, { ...request, selector: parseSelector(selector) });
  },
  isDriven: async () => (await runtime.store.lockHolder()) !== undefined,
});

/** The operations that a command calls without knowing whether they run in this process or on a server. */
export type Backend = ReturnType<typeof localBackend>;
