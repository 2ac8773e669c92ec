// Upgrades and taint policies share these simulated writes.
import { withRefusal } from '../../../../../src/nodes/drain/evict.ts';
import { changesNode } from '../../../../../src/nodes/marks/decide/node-edit.ts';
import { startUpMs } from '../cluster.ts';
import { readyPods } from '../objects.ts';

/** Edits the node as it is now, and not as it was observed. The real driver does the same. */
export async function editNode({ cluster, write }, name, editFor, more = {}) {
  const node = cluster.node(name);
  const edit = node && editFor(node);
  // The real driver waits for its watch to catch up even when it writes nothing.
  if (!edit || !changesNode(node, edit)) return void (cluster.isStale && cluster.fallSilent(cluster.silence));
  const what = `edit ${name} ${JSON.stringify(edit.taints?.map(({ key, value, effect }) => `${key}=${value}:${effect}`))}${edit.unschedulable ? ' cordon' : ''}`;
  await write({ what, onNodes: true, node, edit, ...more }, () => {
    const current = cluster.node(name);
    if (current) cluster.editNode(current, editFor(current) ?? {});
  });
}

/** Evicts each pod by its UID, within the budget of `web`. Returns the drain's memory with the refusals added. */
export async function evictAll({ cluster, write }, evictions, memory) {
  let noted = memory;
  for (const eviction of evictions) {
    const pod = cluster.state.pods.find(({ name }) => name === eviction.uid);
    if (!pod) continue;
    const effect = {
      what: `evict ${pod.name}`,
      onNodes: true,
      disrupts: 'Nodes',
      lastsMs: pod.isReady ? startUpMs : 0,
      isOver: () => readyPods(cluster.state, pod.app) >= cluster.state.apps[pod.app].replicas,
      isUnwatched: true,
    };
    if (pod.app === 'web' && pod.isReady && !eviction.deletes && readyPods(cluster.state, 'web') < 2)
      noted = withRefusal(noted, eviction, 'it would violate the budget');
    else await write(effect, () => cluster.removePods((each) => each === pod));
  }
  return noted;
}
