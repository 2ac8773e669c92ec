import pLimit from 'p-limit';
import { z } from 'zod';
import type { Link } from '../../kube/connections.ts';
import { evictAll } from '../../kube/evictions.ts';
import { editNode } from '../../kube/node-edits.ts';
import { watchSnapshot } from '../../kube/snapshot.ts';
import { InvalidInput, messageOf, Unreachable } from '../../model/errors.ts';
import { type Finding, finding, reason } from '../../model/reason.ts';
import { labelsMatch, parseSelector } from '../../model/selector.ts';
import { listNames } from '../../model/wording.ts';
import { fitFindings, foreseeDrain } from '../../scheduling/drain/findings.ts';
import { planDrain } from '../../scheduling/drain/plan.ts';
import type { DrainMemory, DrainOptions, DrainPlan } from '../../scheduling/drain/types.ts';
import { fitPods } from '../../scheduling/fit.ts';
import { keyOf, type Pod } from '../../scheduling/objects.ts';
import type { Snapshot } from '../../scheduling/snapshot.ts';
import { Workloads } from '../../scheduling/workloads.ts';
import { backoff } from '../../system/clock.ts';
import { delay } from '../../system/delay.ts';
import { journalOf, type Runtime } from '../runtime.ts';
import { type NodeChoice, nodeChooser, withContext } from './source.ts';

export type { DrainPlan };

export const drainReport = z.object({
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

export interface DrainRequest extends NodeChoice {
  readonly context?: string;
  readonly podSelector?: string;
  readonly options: Omit<DrainOptions, 'moves'>;
  readonly gracePeriodSeconds?: number;
  readonly dryRun?: boolean;
  onFindings?(findings: readonly Finding[]): void;
  onPlan?(plan: DrainPlan): void;
  onOutage?(message: string): void;
}

/** About a minute and a half of trying. */
const mostOutages = 8;

/** Cordons nodes and drains them side by side. If a pod blocks any of them, none is touched. They stay cordoned. */
export function drain(runtime: Runtime, request: DrainRequest): Promise<DrainReport> {
  const { clock, signal } = runtime;
  if (!request.names?.length && request.selector === undefined)
    throw new InvalidInput('say which nodes to drain, by name or with --selector');
  const choose = nodeChooser(request);
  const podSelector = parseSelector(request.podSelector ?? '');
  const options = { ...request.options, moves: ({ metadata }: Pod) => labelsMatch(podSelector, metadata.labels ?? {}) };
  return withContext(runtime, request.context, async (link) => {
    const snapshot = await watchSnapshot(link.watches, 'drain', () => {});
    const names = choose(snapshot.nodes).map(keyOf);
    const preview = previewOf(snapshot, names, options, clock.now());
    request.onFindings?.(preview.findings);
    if (request.dryRun) return preview;
    if (preview.nodes.some(({ state }) => state === 'Blocked')) return { ...preview, evicted: [] };
    const object = `context/${request.context ?? 'current'}`;
    await journalOf(runtime).note({ action: 'Drain', object, reason: listNames(names, names.length) });
    await pLimit(20).map(names, (name) => editNode(link, name, () => ({ unschedulable: true }), signal));
    return { ...(await evictUntilDone(runtime, link, { ...request, names, options })), findings: preview.findings };
  });
}

/** Only what blocks a node keeps the drain from starting: a budget may be edited, and an autoscaler may make room. */
function previewOf(snapshot: Snapshot, names: readonly string[], options: DrainOptions, now: number): DrainReport {
  const drained = new Set(names);
  const { findings, going, replaced } = foreseeDrain(snapshot, drained, options, now);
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

async function evictUntilDone(
  { clock, signal }: Runtime,
  { client, watches }: Pick<Link, 'client' | 'watches'>,
  request: DrainRequest & { names: readonly string[]; options: DrainOptions },
): Promise<Omit<DrainReport, 'findings'>> {
  const { names, options, gracePeriodSeconds } = request;
  const nodes = names.map((name) => ({ name, startedAt: clock.now() }));
  const evicted = new Set<string>();
  let memory: DrainMemory = {};
  const turn = async (wake: () => void): Promise<DrainPlan> => {
    const plan = planDrain(await watchSnapshot(watches, 'drain', wake), { nodes, options, memory }, clock.now());
    // Kept before the evictions are made, whose outcome an outage would leave unknown.
    memory = plan.memory;
    request.onPlan?.(plan);
    memory = await evictAll(client, plan, { signal, gracePeriodSeconds });
    for (const metadata of plan.evictions)
      if (!memory.attempts?.[metadata.uid]?.refusal) evicted.add(keyOf({ metadata }));
    return plan;
  };
  for (let outages = 0; ; ) {
    const news = new AbortController();
    const wake = () => news.abort();
    signal.throwIfAborted();
    signal.addEventListener('abort', wake);
    try {
      const plan = await turn(wake);
      outages = 0;
      if (plan.nodes.every(({ state }) => state !== 'Draining')) {
        const ended = plan.nodes.map(({ name, state, reasons, returned }) => {
          return { name, state, reasons: [...reasons], returned: [...returned] };
        });
        return { nodes: ended, evicted: [...evicted].sort() };
      }
      await delay(clock, (plan.wakeAt ?? Infinity) - clock.now(), news.signal);
    } catch (error) {
      if (!(error instanceof Unreachable) || ++outages > mostOutages) throw error;
      request.onOutage?.(messageOf(error));
      await delay(clock, backoff(outages), signal);
    } finally {
      signal.removeEventListener('abort', wake);
    }
  }
}
