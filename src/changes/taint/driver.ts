import pLimit from 'p-limit';
import { ApiError, hasStatus } from '../../kube/client.ts';
import type { Link } from '../../kube/connections.ts';
import { evict, evictAll } from '../../kube/evictions.ts';
import { editNode } from '../../kube/node-edits.ts';
import { pathOf, pods } from '../../kube/objects.ts';
import { snapshotRules, sourceOf, watchSnapshot } from '../../kube/snapshot.ts';
import type { Watches } from '../../kube/watches.ts';
import { allow, type Rule } from '../../model/rbac.ts';
import { because, type Reason } from '../../model/reason.ts';
import { homeOfTaints } from '../../scheduling/conventions.ts';
import type { Node } from '../../scheduling/objects.ts';
import type { Snapshot } from '../../scheduling/snapshot.ts';
import type { Driver, DriverContext, Usage } from '../driver.ts';
import { compareTaints, summaryOf } from './compare.ts';
import { decide, isSettled } from './decide.ts';
import { type Intent, PolicyNode } from './plan-node.ts';
import { policyOf } from './plan-turn.ts';
import { contentOf, type TaintContent, type TaintPolicySpec } from './schema.ts';
import type { TaintAction, TaintCase, TaintCheckpoint, TaintJob } from './types.ts';

const glance = {
  nodes: sourceOf('nodes'),
  daemonSets: sourceOf('daemonSets'),
  pods: { ...sourceOf('pods'), fieldSelector: 'spec.nodeName=' },
};

const refusalRetryMs = 60_000;

/** Takes nodes to their taints step by step. */
export class TaintDriver implements Driver<TaintPolicySpec, TaintContent, Snapshot, TaintAction, TaintCheckpoint> {
  readonly decide = decide;
  readonly #context: DriverContext;
  readonly #watching = new Map<string, Watches>();

  constructor(context: DriverContext) {
    this.#context = context;
  }

  async freeze(spec: TaintPolicySpec) {
    return { content: contentOf(spec), summary: summaryOf(spec) };
  }

  /** A blocker stops only its own cluster, so `compare` reports it and `decide` stalls on it. */
  async preflight() {
    return [];
  }

  compare(cases: readonly TaintCase[], signal: AbortSignal) {
    return compareTaints(cases, this.#context, signal);
  }

  async permissions({ spec, content }: Usage<TaintPolicySpec, TaintContent>): Promise<Rule[]> {
    const movesPods = content.taints.some(({ effect }) => effect === 'NoExecute');
    return [
      ...snapshotRules,
      allow(['get', 'patch'], 'nodes'),
      ...(movesPods ? [allow(['create'], 'pods/eviction')] : []),
      ...(spec.verify ? [allow(['create', 'delete'], 'pods')] : []),
    ];
  }

  async observe(job: TaintJob, wake: () => void): Promise<Snapshot> {
    const { watches } = await this.#context.connections.of(job.cluster);
    this.#watching.set(job.id, watches);
    const seen = job.finished && (await watchSnapshot(watches, `${job.id} glance`, wake, glance));
    if (!seen || !isSettled(job, seen)) return watchSnapshot(watches, job.id, wake);
    watches.unfollow(job.id);
    return seen;
  }

  async act(job: TaintJob, action: TaintAction, signal: AbortSignal): Promise<TaintCheckpoint | undefined> {
    const link = await this.#context.connections.of(job.cluster);
    const { client, watches } = link;
    const { checkpoint } = job;
    switch (action.verb) {
      case 'edit': {
        const refusals = await pLimit(10).map(action.nodes, (each) => taintNode(link, job, each, signal));
        const refusal = refusals.find(Boolean);
        return checkpoint && refusal && { ...checkpoint, refusal };
      }
      case 'evict': {
        const memory = checkpoint?.batch?.drain ?? {};
        const drain = await evictAll(client, { evictions: action.evictions, memory }, { signal });
        return checkpoint?.batch && { ...checkpoint, batch: { ...checkpoint.batch, drain } };
      }
      case 'probe':
        for (const body of action.create) {
          await client
            .call('POST', pathOf(pods, { namespace: body.metadata.namespace }), { body, signal })
            .catch((error) => (hasStatus(error, 409) ? undefined : Promise.reject(error)));
          await watches.until(sourceOf('pods'), body.metadata, (pod) => pod !== undefined);
        }
        return undefined;
      case 'unprobe':
        for (const probe of action.pods) {
          const refusal = await evict(client, probe, { signal, gracePeriodSeconds: 0 });
          if (refusal) throw new Error(refusal);
          await watches.until(sourceOf('pods'), probe, (pod) => !pod || 'deletionTimestamp' in pod.metadata);
        }
        return undefined;
    }
  }

  forget(jobId: string): void {
    for (const follower of [jobId, `${jobId} glance`]) this.#watching.get(jobId)?.unfollow(follower);
    this.#watching.delete(jobId);
  }
}

/** Resolves to the reason if admission denies the write, as AKS does for a taint of the node's pool. */
async function taintNode(
  link: Link,
  job: TaintJob,
  { name, intent }: { name: string; intent: Intent },
  signal: AbortSignal,
): Promise<Reason | undefined> {
  let home: string | undefined;
  const edit = (node: Node) => {
    home = homeOfTaints(node);
    return new PolicyNode(node, policyOf(job)).editFor(intent);
  };
  try {
    await editNode(link, name, edit, signal);
    return undefined;
  } catch (error) {
    if (!(error instanceof ApiError && /denied (the )?request/.test(error.message))) throw error;
    const advice = home
      ? `Change the taint in ${home} instead.`
      : 'Change the taint where the node is defined, or the rule that denies it.';
    return because(
      'TaintRefused',
      `The taints of ${name} cannot be edited. ${advice} ${error.message}`,
      job.now + refusalRetryMs,
    );
  }
}
