// This driver runs the addon's real decisions over a simulated helm, which writes a pending version and then its
// outcome, as the real helm does.

import { isDeepStrictEqual } from 'node:util';
import { decideAddon } from '../../../../../src/changes/addon/decide/decide.ts';
import { addonReleaseRequestOf } from '../../../../../src/changes/addon/decide/release-request.ts';
import { rollbackMark } from '../../../../../src/helm/release/decide/versions.ts';
import { desiredReleaseFor } from '../../../../../src/helm/release/render/desired.ts';
import { deployed, startUpMs } from '../cluster.ts';

/** A chart with "late" in its version turns unhealthy after this long. */
export const lateFailureMs = 4 * 60_000;

export const resolveCharts = (charts) =>
  charts.map(
    ({
      releaseName: name,
      releaseNamespace: namespace,
      chartName,
      chartVersion: version,
      kubeVersion,
      values,
      valuesFrom = [],
    }) => ({
      name,
      namespace,
      chart: { name: chartName, version, content: version, hasDefinitions: false },
      kubeVersion,
      overrides: [],
      values,
      valuesFrom,
    }),
  );

function observeRelease(state, release) {
  const history = (state.releases[release.name] ?? []).map((each) => ({
    ...each,
    labels: {},
    uid: `${each.version}@${each.at}`,
  }));
  const newest = history.at(-1);
  const health = newest?.isHealthy ? { state: 'Healthy' } : { state: 'Progressing', message: 'its pods are not ready' };
  const hasDesiredChart = newest?.chart === release.desired?.chart.version;
  const hasDesiredValues = isDeepStrictEqual(newest?.config ?? {}, release.desired?.values);
  const facts = { marks: [newest?.uid, newest?.mark], hasDesiredChart, hasDesiredValues, health, objects: [] };
  return { ...release, history, latest: newest && { ...newest, ...facts } };
}

export async function observeReleases({ releases, cluster, secrets, checkpoint }, state) {
  const wanted = await Promise.all(
    releases.map(async (each) => ({
      name: each.name,
      namespace: each.namespace,
      desired: await desiredReleaseFor(each, cluster, secrets),
    })),
  );
  const others = Object.keys(checkpoint?.releases ?? {})
    .map((key) => ({ namespace: key.split('/')[0], name: key.split('/')[1] }))
    .filter(({ name }) => !wanted.some((each) => each.name === name));
  return { releases: [...wanted, ...others].map((release) => observeRelease(state, release)) };
}

export function beginVersion(cluster, name, fields) {
  cluster.state.releases[name] ??= [];
  const history = cluster.state.releases[name];
  history.push({
    version: (history.at(-1)?.version ?? 0) + 1,
    status: 'pending-upgrade',
    at: cluster.clock.now(),
    ...fields,
  });
}

export function finishVersion(cluster, name) {
  const record = cluster.state.releases[name].at(-1);
  Object.assign(deployed(cluster.state, name) ?? {}, { status: 'superseded' });
  record.status = 'deployed';
  // A broken istiod comes up, and only its proxies fail.
  const isBroken =
    !name.startsWith('istiod') &&
    (JSON.stringify([record.chart, record.config]).includes('broken') ||
      (record.chart.includes('picky') && /[13]$/.test(cluster.name)));
  cluster.later(startUpMs, () => Object.assign(record, { isHealthy: !isBroken }));
  if (record.chart.includes('late')) cluster.later(lateFailureMs, () => Object.assign(record, { isHealthy: false }));
}

async function writeVersion({ cluster, write, request: { target, edit } }, name, { chart, config, mark }) {
  const before = deployed(cluster.state, name);
  // A rollback that follows a retry is another order, even if the retry wrote nothing.
  const order = JSON.stringify([target, edit]);
  const isSame = mark.startsWith('rollback')
    ? before?.mark === mark && before.order === order
    : before?.chart === chart && isDeepStrictEqual(before.config ?? {}, config);
  const isRepeat = isSame && before === cluster.state.releases[name].at(-1);
  const effect = {
    what: `helm ${name} ${[chart, ...Object.values(config ?? {})].join(' ')}`,
    config,
    installs: name,
    creates: !before,
    isRepeat,
  };
  await write(effect, () => beginVersion(cluster, name, { chart, config, mark, order }));
  const disrupts = before && 'Workloads';
  await write({ what: `helm ${name} deployed`, finishes: true, disrupts, lastsMs: startUpMs }, () =>
    finishVersion(cluster, name),
  );
}

export const uninstall = ({ cluster, write }, name, more) =>
  write(
    { what: `helm uninstall ${name}`, uninstalls: name, disrupts: 'Workloads', lastsMs: 0, ...more },
    () => delete cluster.state.releases[name],
  );

export async function runHelm(hands, { verb, release: { name }, desired, mark, to }) {
  const history = hands.cluster.state.releases[name];
  if (verb === 'upgrade')
    await writeVersion(hands, name, { chart: desired.chart.version, config: desired.values, mark });
  if (verb === 'rollback') await writeVersion(hands, name, { ...history[to - 1], mark: rollbackMark(to) });
  if (verb === 'uninstall') await uninstall(hands, name);
  if (verb === 'unlock')
    await hands.write({ what: `unlock ${name}`, finishes: true }, () =>
      Object.assign(history.at(-1), { status: 'failed' }),
    );
}

export const addonDriver = (network) => ({
  decide: decideAddon,
  resolve: async ({ helmCharts }) => ({
    content: { releases: resolveCharts(helmCharts) },
    summary: helmCharts[0].chartVersion,
  }),
  observe: async (request, wake) => observeReleases(addonReleaseRequestOf(request), await network.read(request, wake)),
  act: async (request, action) => runHelm(await network.open(request), action),
});
