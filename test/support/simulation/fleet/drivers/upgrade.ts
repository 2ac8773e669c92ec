import { checkpointOf, decide } from '../../../../../src/changes/upgrade/decide.ts';
import { pin } from '../../../../../src/changes/upgrade/steps/goal.ts';
import { editFor } from '../../../../../src/changes/upgrade/steps/marks.ts';
import { snapshotOf } from '../objects.ts';
import { editNode, evictAll } from './nodes.ts';
import { providerCalls } from './provider.ts';

/** Gives what the checkpoint is to remember of the request. */
async function ask(link, job, call, { accepted } = {}) {
  const { cluster, write } = await link.open(job);
  const { now } = job;
  const pool = cluster.state.pools.find(({ name }) => name === call.pool?.name);
  // The real one reads past its watches before it deletes a pool. This one waits for them.
  const isInUse = call.verb === 'deletePool' && cluster.isStale;
  if (cluster.trouble?.kind === 'errors' || isInUse) return { accepted, busy: { until: now + 15_000, message: '429' } };
  const [effect, perform] = providerCalls[call.verb](cluster, call, pool);
  await link.request(() => write({ what: call.ask, onNodes: true, ...effect }, perform));
  return { accepted: { count: (accepted?.count ?? 0) + 1, at: now } };
}

export function upgradeDriver(link) {
  const active = new Map();
  return {
    decide,
    async freeze({ version }) {
      const pinned = { here: pin({ version }, { versions: [], images: {} }) };
      return { content: { wish: { version }, pinned, before: {} }, summary: version };
    },
    async observe(job, wake) {
      const state = await link.read(job, wake);
      const { effort } = checkpointOf(job);
      if (job.held || active.get(job.id)?.effort !== effort) active.set(job.id, { effort, since: job.now });
      // The provider is read directly, and so is never stale.
      const { controlPlane, pools } = link.clusterOf(job).state;
      const isAway = job.checkpoint?.controlPlane && controlPlane.state !== 'Ready';
      return {
        inventory: job.finished ? undefined : structuredClone({ controlPlane, pools, maxSkew: 3, findings: [] }),
        pinned: job.content?.pinned.here,
        cluster: isAway ? undefined : { version: controlPlane.version, snapshot: snapshotOf(state) },
        activeSince: active.get(job.id).since,
        rereadAt: job.now + 5 * 60_000,
      };
    },
    async act(job, action) {
      const checkpoint = checkpointOf(job);
      if (action.verb === 'begin') return undefined;
      if (action.ask) {
        const answer = await ask(link, job, action, checkpoint.asks[action.ask]);
        return { ...checkpoint, asks: { ...checkpoint.asks, [action.ask]: answer } };
      }
      const hands = await link.open(job);
      if (action.verb === 'evict')
        return { ...checkpoint, drain: await evictAll(hands, action.evictions, checkpoint.drain) };
      for (const wish of action.nodes)
        await editNode(hands, wish.name, (node) => editFor(node, wish), { finishes: wish.marks.length === 0 });
      return undefined;
    },
    forget: (id) => active.delete(id),
  };
}
