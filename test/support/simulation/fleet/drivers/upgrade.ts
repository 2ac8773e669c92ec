import { decideUpgrade, upgradeCheckpointOf } from '../../../../../src/changes/upgrade/decide/decide.ts';
import { pinVersions } from '../../../../../src/changes/upgrade/decide/versions.ts';
import { editForMarks } from '../../../../../src/nodes/marks/decide/upgrade-marks.ts';
import { snapshotOf } from '../objects.ts';
import { editNode, evictAll } from './nodes.ts';
import { providerCalls } from './provider.ts';

/** Sends a request to the provider, and returns what the checkpoint must remember of it. */
async function ask(network, request, call, { accepted } = {}) {
  const { cluster, write } = await network.open(request);
  const { now } = request;
  const pool = cluster.state.pools.find(({ name }) => name === call.pool?.name);
  // The real driver reads past its watches before it deletes a pool. This driver waits for them.
  const isInUse = call.verb === 'deletePool' && cluster.isStale;
  if (cluster.networkFault?.kind === 'errors' || isInUse)
    return { accepted, busy: { until: now + 15_000, message: '429' } };
  const [effect, perform] = providerCalls[call.verb](cluster, call, pool);
  await network.request(() => write({ what: call.ask, onNodes: true, ...effect }, perform));
  return { accepted: { count: (accepted?.count ?? 0) + 1, at: now } };
}

export function upgradeDriver(network) {
  const active = new Map();
  return {
    decide: decideUpgrade,
    async resolve({ version }) {
      // The way from 1.33 to 1.35 leads through a patch of 1.34, which has to be on offer.
      const versions = version.startsWith('1.35') ? ['1.34.2', version] : [];
      const pinned = { here: pinVersions({ version }, { versions, images: {} }) };
      return { content: { wish: { version }, pinned, before: {} }, summary: version };
    },
    async observe(request, wake) {
      const state = await network.read(request, wake);
      const { effort } = upgradeCheckpointOf(request);
      if (request.held || active.get(request.id)?.effort !== effort)
        active.set(request.id, { effort, since: request.now });
      // The provider is read directly, and so is never stale.
      const { controlPlane, pools } = network.clusterOf(request).state;
      const isAway = request.checkpoint?.controlPlane && controlPlane.state !== 'Ready';
      return {
        inventory: request.finished ? undefined : structuredClone({ controlPlane, pools, maxSkew: 3, findings: [] }),
        pinned: request.content?.pinned.here,
        cluster: isAway ? undefined : { version: controlPlane.version, snapshot: snapshotOf(state) },
        activeSince: active.get(request.id).since,
        rereadAt: request.now + 5 * 60_000,
      };
    },
    async act(request, action) {
      const checkpoint = upgradeCheckpointOf(request);
      if (action.verb === 'begin') return undefined;
      if (action.ask) {
        const answer = await ask(network, request, action, checkpoint.asks[action.ask]);
        return { ...checkpoint, asks: { ...checkpoint.asks, [action.ask]: answer } };
      }
      const hands = await network.open(request);
      if (action.verb === 'evict')
        return { ...checkpoint, drain: await evictAll(hands, action.evictions, checkpoint.drain) };
      for (const wish of action.nodes)
        await editNode(hands, wish.name, (node) => editForMarks(node, wish), { finishes: wish.marks.length === 0 });
      return undefined;
    },
    forget: (id) => active.delete(id),
  };
}
