// This file gives a test its own nodes in a shared cluster, and observes them with no code of Sluice's.
import { execa } from 'execa';
import { ExecPlugins } from '../../../src/kube/auth/exec-plugin.ts';
import { Kubeconfig } from '../../../src/kube/auth/kubeconfig.ts';
import { KubeClient } from '../../../src/kube/client/client.ts';
import { Transport } from '../../../src/kube/client/transport.ts';
import { addNode } from '../../../src/sandbox/kubelet/nodes.ts';
import { readEvents } from '../sandbox/watch-events.js';
import { budget, workload } from './objects.ts';

export const clientOf = async (kubeconfig, context) =>
  new KubeClient(new Transport((await Kubeconfig.load([kubeconfig])).access(context), new ExecPlugins({})));

/** `id` names the namespace, and a taint that keeps everyone else's pods off the nodes. Call `close` at the end. */
export async function nodePool({ kubeconfig, kubectl: program }, context, id) {
  const client = await clientOf(kubeconfig, context);
  const fence = { key: 'sluice.test/fence', value: id, effect: 'NoSchedule' };
  const watches = [];
  const kubectl = (args, options) =>
    execa(program, [`--kubeconfig=${kubeconfig}`, `--context=${context}`, `--namespace=${id}`, ...args], options);
  const apply = (...objects) =>
    kubectl(['apply', '-f', '-'], { input: JSON.stringify({ apiVersion: 'v1', kind: 'List', items: objects.flat() }) });
  const within = ({ tolerations = [], nodeSelector, ...spec } = {}) => ({
    namespace: id,
    nodeSelector: { 'sluice.test/fence': id, ...nodeSelector },
    tolerations: [fence, ...tolerations],
    ...spec,
  });
  await client.call('POST', '/api/v1/namespaces', { body: { metadata: { name: id } } });

  return {
    id,
    client,
    fence,
    kubectl,
    apply,
    within,
    /** Returns a label selector for the nodes of `pool`. */
    selector: (pool) => `sluice.test/fence=${id},pool=${pool}`,
    async addNodes(pool, suffixes, { labels, capacity } = {}) {
      const names = suffixes.map((suffix) => `${id}-${pool}-${suffix}`);
      const traits = { labels: { 'sluice.test/fence': id, pool, ...labels }, capacity, taints: [fence] };
      await Promise.all(names.map((name) => addNode(client, name, traits)));
      return names;
    },
    workload: (owner, spec) => workload(owner, within(spec)),
    budget: (app, spec) => budget(app, { namespace: id, ...spec }),
    node: (name) => client.call('GET', `/api/v1/nodes/${name}`),
    async pods(app) {
      const query = { labelSelector: app && `app=${app}` };
      return (await client.list(`/api/v1/namespaces/${id}/pods`, { query })).items;
    },
    /** Resolves once that many pods are ready, and every budget has counted its own. */
    async untilReady(count) {
      for (;;) {
        const [pods, budgets] = await Promise.all([
          this.pods(),
          client.list(`/apis/policy/v1/namespaces/${id}/poddisruptionbudgets`),
        ]);
        const ready = pods.filter(isServing);
        const isCounted = ({ spec, status }) =>
          status.currentHealthy ===
          ready.filter(({ metadata }) => metadata.labels.app === spec.selector.matchLabels.app).length;
        if (ready.length === count && budgets.items.every(isCounted)) return;
        await new Promise((resolve) => setTimeout(resolve, 100));
      }
    },
    /** Calls `onEvent` for each later change that kubectl's watch reports. Returns the objects that exist now. */
    async watch(path, onEvent, labelSelector = '') {
      const { items, resourceVersion } = await client.list(path, { query: { labelSelector } });
      const query = new URLSearchParams({ watch: 'true', resourceVersion, labelSelector });
      const watching = kubectl(['get', '--raw', `${path}?${query}`], { buffer: false, reject: false });
      watches.push({ watching, read: readEvents(watching, onEvent) });
      return items;
    },
    /** Records for each app the fewest pods that were ever ready, and the names of the pods that were deleted. */
    async watchPods() {
      const pods = new Map();
      const seen = { fewest: {}, deleted: [] };
      const count = (app) =>
        [...pods.values()].filter((pod) => pod.metadata.labels?.app === app && isServing(pod)).length;
      const onEvent = ({ type, object }) => {
        const { uid, name, labels: { app } = {} } = object.metadata;
        if (type === 'DELETED') seen.deleted.push(name);
        if (type === 'DELETED') pods.delete(uid);
        else pods.set(uid, object);
        if (app in seen.fewest) seen.fewest[app] = Math.min(seen.fewest[app], count(app));
      };
      for (const pod of await this.watch(`/api/v1/namespaces/${id}/pods`, onEvent)) pods.set(pod.metadata.uid, pod);
      for (const { metadata } of pods.values()) seen.fewest[metadata.labels.app] = count(metadata.labels.app);
      return seen;
    },
    async close() {
      for (const { watching } of watches) watching.kill();
      await Promise.all(watches.map(({ read }) => read));
      await client.call('DELETE', `/api/v1/namespaces/${id}`);
      await client.call('DELETE', '/api/v1/nodes', { query: { labelSelector: `sluice.test/fence=${id}` } });
      await client.transport.close();
    },
  };
}

const isServing = ({ metadata, status }) =>
  !metadata.deletionTimestamp && status.conditions?.some((each) => each.type === 'Ready' && each.status === 'True');
