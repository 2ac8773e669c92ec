import type { KubeConnection } from '../kube/connections.ts';
import type { Labelled } from '../model/expressions/expression.ts';
import { compileCondition } from '../model/expressions/gate-condition.ts';
import { type KubeList, type KubeObject, objectKey, pathOf } from '../model/kubernetes/objects.ts';
import type { GateOutcome, ObjectsSource } from '../model/resources/gate.ts';
import { fillText } from './escaping.ts';
import { inconclusive, outcomeOfCondition, worstOf } from './outcome.ts';

export interface GateCluster {
  readonly cluster: Labelled;
  readonly kube: KubeConnection;
  readonly signal: AbortSignal;
}

const mostObjects = 2000;

export async function checkObjects(source: ObjectsSource, condition: string, where: GateCluster): Promise<GateOutcome> {
  const { cluster, kube, signal } = where;
  const { apiVersion, kind, namespace, name, labelSelector } = source;
  const served = await kube.discovery.find(apiVersion, kind, signal);
  if (!served) return inconclusive(`the cluster does not serve ${kind} in ${apiVersion}`);
  const fieldSelector = name && `metadata.name=${fillText(name, cluster).replaceAll(/[\\,=]/g, '\\$&')}`;
  const path = pathOf(served, served.namespaced ? { namespace } : {});
  const query = { labelSelector, fieldSelector, limit: String(mostObjects) };
  const { metadata, items } = await kube.client.call<KubeList<KubeObject>>('GET', path, { query, signal });
  if (metadata.continue) return inconclusive(`over ${mostObjects} objects match; set namespace or labelSelector`);
  const holds = compileCondition('cel', condition, cluster);
  const outcomes = (items ?? []).map((item) => {
    const evaluation = holds({ object: { apiVersion, kind, ...item } });
    const isSecret = kind === 'Secret' && evaluation.error !== undefined;
    const shown = isSecret ? { error: "the cause is not shown, since it may quote the Secret's data" } : evaluation;
    const subject = `${kind} ${objectKey(item.metadata)}`;
    const outcome = outcomeOfCondition(condition, subject, shown);
    // A pod that a rollout or a drain is replacing is unready for a moment, which proves nothing.
    const isLeaving = outcome.result === 'Failed' && item.metadata.deletionTimestamp !== undefined;
    return isLeaving ? inconclusive(`${outcome.message}, which is being deleted`) : outcome;
  });
  return worstOf(outcomes, `the result is empty: no ${kind} matches`);
}
