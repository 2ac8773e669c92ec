import pLimit from 'p-limit';
import { ApiError, hasStatus } from '../../kube/client/client.ts';
import type { Link } from '../../kube/connections.ts';
import { pathOf, pods } from '../../model/kubernetes/objects.ts';
import { because, type Reason } from '../../model/reporting/reason.ts';
import { evict, evictAll } from '../../nodes/evictions.ts';
import { editNode } from '../../nodes/node-edits.ts';
import { homeOfTaints } from '../../nodes/scheduling/conventions.ts';
import type { Node } from '../../nodes/scheduling/objects.ts';
import { sourceOf } from '../../nodes/snapshot.ts';
import type { CallContext } from '../driver.ts';
import { type Intent, PolicyNode } from './plan-node.ts';
import { policyOf } from './plan-turn.ts';
import type { TaintAction, TaintCheckpoint, TaintRequest } from './types.ts';

const refusalRetryMs = 60_000;

export async function actOnTaints(
  request: TaintRequest,
  action: TaintAction,
  { context, signal }: CallContext,
): Promise<TaintCheckpoint | undefined> {
  const link = await context.connections.of(request.cluster);
  const { client, watches } = link;
  const { checkpoint } = request;
  switch (action.verb) {
    case 'edit': {
      const refusals = await pLimit(10).map(action.nodes, (each) => taintNode(link, request, each, signal));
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

/** Resolves to the reason if admission denies the write, as AKS does for a taint of the node's pool. */
async function taintNode(
  link: Link,
  request: TaintRequest,
  { name, intent }: { name: string; intent: Intent },
  signal: AbortSignal,
): Promise<Reason | undefined> {
  let home: string | undefined;
  const edit = (node: Node) => {
    home = homeOfTaints(node);
    return new PolicyNode(node, policyOf(request)).editFor(intent);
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
      request.now + refusalRetryMs,
    );
  }
}
