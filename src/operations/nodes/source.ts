import { ExecPlugins } from '../../kube/auth/exec-plugin.ts';
import { Kubeconfig } from '../../kube/auth/kubeconfig.ts';
import { KubeClient } from '../../kube/client/client.ts';
import { Transport } from '../../kube/client/transport.ts';
import type { KubeConnection } from '../../kube/connections.ts';
import { Watches } from '../../kube/watch/watches.ts';
import { labelsMatch, parseSelector } from '../../model/expressions/selector.ts';
import type { Node } from '../../model/kubernetes/schemas.ts';
import { InvalidInput } from '../../model/reporting/errors.ts';
import { suggest } from '../../model/reporting/wording.ts';
import { readSnapshot } from '../../nodes/read-snapshot.ts';
import { byKey } from '../../nodes/scheduling/snapshot/collections.ts';
import type { Snapshot } from '../../nodes/scheduling/snapshot/snapshot.ts';
import type { SourceFiles } from '../../sources/source.ts';
import type { Runtime } from '../runtime/runtime.ts';

/** The part of a Runtime that an operation on one kubeconfig context needs. It has no stored state. */
export type ContextRuntime = Pick<Runtime, 'kubeconfigPaths' | 'env' | 'signal'>;

/** Names a cluster's context, or files that hold a snapshot of it. If neither is set, the current context is used. */
export interface ClusterSource {
  readonly context?: string;
  readonly inputs?: SourceFiles;
}

export async function withContext<Result>(
  { kubeconfigPaths, env }: ContextRuntime,
  context: string | undefined,
  use: (kube: Pick<KubeConnection, 'client' | 'watches'>) => Promise<Result>,
): Promise<Result> {
  const plugins = new ExecPlugins(env);
  const client = new KubeClient(new Transport((await Kubeconfig.load(kubeconfigPaths)).access(context), plugins));
  const watches = new Watches(client);
  try {
    return await use({ client, watches });
  } finally {
    watches.close();
    plugins.close();
    await client.transport.close();
  }
}

export const snapshotCommand =
  'kubectl get nodes,pods,ns,pdb,deploy,rs,sts,ds,cronjobs,pvc,pv,csinodes --all-namespaces -o yaml';

export async function snapshotFrom(
  contextRuntime: ContextRuntime,
  { context, inputs }: ClusterSource,
): Promise<Snapshot> {
  if (!inputs) return withContext(contextRuntime, context, ({ client }) => readSnapshot(client, contextRuntime.signal));
  const snapshot = await (await import('../../load/snapshot.ts')).loadSnapshot(inputs);
  if (snapshot.nodes.length > 0) return snapshot;
  throw new InvalidInput(`the snapshot holds no Node; make one with: ${snapshotCommand}`);
}

export interface NodeChoice {
  readonly names?: readonly string[];
  readonly selector?: string;
}

/**
 * Validates the choice, and returns a function that picks the nodes. That function throws if it picks none, since that
 * is likely a typo.
 */
export function nodeChooser({ names = [], selector }: NodeChoice): (nodes: readonly Node[]) => Node[] {
  if (names.length > 0 && selector !== undefined) throw new InvalidInput('name the nodes or give a selector, not both');
  if (selector?.trim() === '') throw new InvalidInput('the selector is empty, and would match every node');
  const parsed = parseSelector(selector ?? '');
  return (nodes) => {
    const known = byKey(nodes);
    const named = [...new Set(names)].map((name) => {
      const node = known.get(name);
      if (node) return node;
      throw new InvalidInput(`there is no node "${name}"; ${suggest(name, [...known.keys()])}`);
    });
    const chosen =
      named.length > 0 ? named : nodes.filter(({ metadata }) => labelsMatch(parsed, metadata.labels ?? {}));
    if (chosen.length > 0) return chosen;
    throw new InvalidInput(selector ? `no node matches ${selector}` : 'the cluster has no nodes');
  };
}
