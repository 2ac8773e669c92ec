import { checkMesh } from '../../../../../src/changes/mesh/decide/check/check.ts';
import { checkOptionsOf } from '../../../../../src/changes/mesh/decide/check/options.ts';
import { decideMigration, migrationRouteOf } from '../../../../../src/changes/mesh/decide/decide.ts';
import { workloadsOf } from '../../../../../src/changes/mesh/decide/istio/workloads.ts';
import { meshReleaseRequestOf } from '../../../../../src/changes/mesh/decide/release-request.ts';
import { markWaveSent } from '../../../../../src/changes/mesh/decide/waves/advance.ts';
import { decideReleases } from '../../../../../src/helm/release/decide/decide.ts';
import { deployed, startUpMs } from '../cluster.ts';
import { meshOf, readyPods } from '../objects.ts';
import { observeReleases, resolveCharts, runHelm, uninstall } from './addon.ts';

async function sendWave({ cluster, write }, { goal, stamp, switches, restarts }) {
  const { state } = cluster;
  const decidedAt = Date.parse(stamp);
  for (const { after } of switches)
    await write({ what: `label the namespace ${goal}`, decidedAt }, () => {
      state.namespaceLabels = { ...state.namespaceLabels, ...after };
    });
  for (const { name } of restarts.filter((each) => state.apps[each.name].stamp !== stamp)) {
    const effect = {
      what: `restart ${name} on ${goal}`,
      disrupts: 'Restarts',
      lastsMs: readyPods(state, name) > 0 ? startUpMs : 0,
      decidedAt,
    };
    const isRepeat =
      state.apps[name].stamp &&
      state.pods.every(
        (pod) =>
          pod.app !== name ||
          (pod.proxy === goal && pod.isReady && pod.stamp === state.apps[name].stamp && pod.since >= decidedAt),
      );
    await write({ ...effect, isRepeat }, () => Object.assign(state.apps[name], { stamp }));
  }
}

function healthIn({ apps, pods }, name) {
  const isWhole = pods.every((pod) => pod.app !== name || (pod.isReady && pod.stamp === apps[name].stamp));
  return isWhole ? { state: 'Healthy' } : { state: 'Progressing', message: 'not all its pods are updated and ready' };
}

export const meshDriver = (network) => ({
  decide: decideMigration,
  resolve: async ({ from, to }) => ({
    content: { from: from.revision, to: to.revision, oldRelease: from.release, releases: resolveCharts(to.helmCharts) },
    summary: to.helmCharts[0].chartVersion,
  }),
  async observe(request, wake) {
    const route = migrationRouteOf(request);
    if (!route) return void network.forget(request.id);
    const state = await network.read(request, wake);
    const mesh = meshOf(state);
    const releaseRequest = meshReleaseRequestOf(request);
    const goal = request.target.intent === 'Deliver' ? route.to : route.from;
    return {
      mesh,
      workloads: workloadsOf(mesh),
      healthOf: ({ name }) => healthIn(state, name),
      creationFailureOf: () => undefined,
      findings: () => checkMesh(mesh, checkOptionsOf(request.spec, request.content)),
      injectionProblem:
        request.precheck || request.finished || deployed(state, `istiod-${goal}`)
          ? undefined
          : `Revision ${goal} injects nothing.`,
      hasOldRelease: deployed(state, 'istiod-old') !== undefined,
      releases:
        releaseRequest && decideReleases(releaseRequest, await observeReleases(releaseRequest, state), request.now),
    };
  },
  async act(request, action) {
    const hands = await network.open(request);
    const { cluster, write } = hands;
    if (action.verb === 'helm') await runHelm(hands, action.action);
    if (action.verb === 'uninstall')
      await uninstall(hands, action.release.name, { finishes: request.checkpoint.finalizing !== undefined });
    for (const { metadata } of action.pods ?? [])
      await write({ what: `delete ${metadata.name}` }, () => cluster.removePods(({ name }) => name === metadata.uid));
    if (action.verb !== 'wave') return undefined;
    await sendWave(hands, action);
    return markWaveSent(request.checkpoint);
  },
});
