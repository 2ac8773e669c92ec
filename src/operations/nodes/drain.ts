import pLimit from 'p-limit';
import { z } from 'zod';
import { labelsMatch, parseSelector } from '../../model/expressions/selector.ts';
import { keyOf, type Pod } from '../../model/kubernetes/schemas.ts';
import { InvalidInput } from '../../model/reporting/errors.ts';
import { type Finding, finding, reason } from '../../model/reporting/reason.ts';
import { listNames } from '../../model/reporting/wording.ts';
import { fitFindings, predictDrain } from '../../nodes/drain/decide/findings.ts';
import { planDrain } from '../../nodes/drain/decide/plan.ts';
import type { DrainOptions } from '../../nodes/drain/decide/types.ts';
import { editNode } from '../../nodes/marks/edit-node.ts';
import { watchSnapshot } from '../../nodes/read-snapshot.ts';
import { fitPods } from '../../nodes/scheduling/fit.ts';
import type { Snapshot } from '../../nodes/scheduling/snapshot/snapshot.ts';
import { Workloads } from '../../nodes/scheduling/snapshot/workloads.ts';
import { type Runtime, recorderOf } from '../runtime/runtime.ts';
import { DrainLoop, type DrainLoopOptions } from './drain-loop.ts';
import { type NodeChoice, nodeChooser, withContext } from './source.ts';

const drainReport = z.object({
  nodes: z.array(
    z.object({
      name: z.string(),
      state: z.enum(['Untouched', 'Draining', 'Blocked', 'TimedOut', 'Drained']),
      reasons: z.array(reason).describe('What blocks it, or what it was waiting for.'),
      returned: z.array(z.string()).describe('Pods that tolerate the cordon and came during the drain.'),
    }),
  ),
  evicted: z.array(z.string()).describe('In a dry run, those that would be.'),
  findings: z.array(finding),
});
export type DrainReport = z.infer<typeof drainReport>;

export interface DrainRequest extends NodeChoice, Omit<DrainLoopOptions, 'nodes' | 'options'> {
  readonly context?: string;
  readonly podSelector?: string;
  readonly options: Omit<DrainOptions, 'moves'>;
  readonly dryRun?: boolean;
  onFindings?(findings: readonly Finding[]): void;
}

/**
 * Cordons the nodes and drains them in parallel. If a pod blocks any node, no node is touched. The nodes stay cordoned.
 */
export function drain(runtime: Runtime, request: DrainRequest): Promise<DrainReport> {
  const { clock, signal } = runtime;
  if (!request.names?.length && request.selector === undefined)
    throw new InvalidInput('say which nodes to drain, by name or with --selector');
  const choose = nodeChooser(request);
  const podSelector = parseSelector(request.podSelector ?? '');
  const options = { ...request.options, moves: ({ metadata }: Pod) => labelsMatch(podSelector, metadata.labels ?? {}) };
  return withContext(runtime, request.context, async (kube) => {
    const snapshot = await watchSnapshot(kube.watches, 'drain', () => {});
    const names = choose(snapshot.nodes).map(keyOf);
    const preview = previewOf(snapshot, names, options, clock.now());
    request.onFindings?.(preview.findings);
    if (request.dryRun) return preview;
    if (preview.nodes.some(({ state }) => state === 'Blocked')) return { ...preview, evicted: [] };
    const object = `context/${request.context ?? 'current'}`;
    await recorderOf(runtime).record({ action: 'Drain', object, reason: listNames(names, names.length) });
    await pLimit(20).map(names, (name) => editNode(kube, name, () => ({ unschedulable: true }), signal));
    const loopOptions = names.map((name) => ({ name, startedAt: clock.now() }));
    const { nodes, evicted } = await new DrainLoop(runtime, kube, { ...request, nodes: loopOptions, options }).run();
    return drainReport.parse({ nodes, evicted, findings: preview.findings });
  });
}

/**
 * Only a blocked node stops the drain. The rest are warnings, since a budget may be edited or an autoscaler make room.
 */
function previewOf(snapshot: Snapshot, names: readonly string[], options: DrainOptions, now: number): DrainReport {
  const drained = new Set(names);
  const { findings, going, replaced } = predictDrain(snapshot, drained, options, now);
  const others = snapshot.nodes.filter((node) => !drained.has(keyOf(node)));
  const room = fitFindings(fitPods(snapshot, replaced, others), new Workloads(snapshot));
  const plan = planDrain(
    snapshot,
    { nodes: names.map((name) => ({ name, startedAt: now })), options, memory: {} },
    now,
  );
  return {
    nodes: plan.nodes.map(({ name, state, reasons }) =>
      state === 'Blocked'
        ? { name, state, reasons: [...reasons], returned: [] }
        : { name, state: 'Untouched', reasons: [], returned: [] },
    ),
    evicted: going.map(keyOf).sort(),
    findings: [...findings, ...room]
      .filter(({ code }) => !['BarePod', 'LocalData', 'DaemonSetPod', 'OverlappingBudgets'].includes(code))
      .map((each) => ({ ...each, severity: 'Warning' })),
  };
}
