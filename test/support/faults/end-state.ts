// These checks say how a fault test must end, whatever its faults. They judge by helm, kubectl and the API servers'
// audit logs.
import { readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect } from 'vitest';
import { formatTaint } from '../../../src/model/kubernetes/taints.ts';
import { processesNaming } from '../cli/processes.ts';
import { rev } from '../mesh/migration.ts';
import { autoscaled, leftovers } from '../nodes/upgrade.ts';
import { meshed, releases, replicas } from './all-kinds.ts';

/** Returns the writes that an API server has accepted from Sluice and its helm, in the shape of a proxy's `calls`. */
export function auditedWrites({ kubeconfig }, context) {
  return readFileSync(join(dirname(kubeconfig), 'clusters', context, 'audit.log'), 'utf8')
    .split('\n')
    .slice(0, -1)
    .map((line) => JSON.parse(line))
    .filter(({ userAgent = '', requestURI }) => !userAgent.startsWith('kubectl') && !requestURI.includes('dryRun='))
    .map(({ verb, requestURI, objectRef, responseStatus }) => ({
      method: { create: 'POST', update: 'PUT' }[verb] ?? verb.toUpperCase(),
      url: requestURI,
      name: objectRef.name,
      status: responseStatus.code,
    }));
}

const taken = (writes, method, path) =>
  writes.filter((each) => each.method === method && each.status < 300 && path.test(each.url.split('?')[0]));

/** Checks that `writes` finished each change exactly once. Returns how many runs of helm were cut short. */
export async function expectFinishedOnce(fleet, name, writes = auditedWrites(fleet, name)) {
  const cutShort = await expectReleases(fleet, name);
  await expectMesh(fleet, name);
  await expectNodes(fleet, name);
  expectEvictions(fleet, name, writes);
  return cutShort;
}

async function expectReleases(fleet, name) {
  const helm = async (...args) => JSON.parse((await fleet.helm(name, [...args, '-o', 'json'])).stdout);
  const all = ['--deployed', '--failed', '--pending', '--uninstalling', '--uninstalled'];
  const listed = await helm('list', '--all-namespaces', ...all);
  expect(listed.map((each) => `${each.name} ${each.status}`).sort(), `the releases of ${name}`).toEqual(
    [...releases, 'istiod-new'].map((each) => `${each} deployed`).sort(),
  );
  let cutShort = 0;
  for (const release of listed) {
    const history = await helm('history', release.name, '-n', release.namespace);
    const completed = history.filter(({ description }) => /^(Install|Upgrade) complete$/.test(description));
    const versions = { old: ['app-1.0.0', 'app-2.0.0'], fresh: ['app-2.0.0'] }[release.name] ?? [release.chart];
    const shown = `${release.name} on ${name}: ${JSON.stringify(history)}`;
    expect(
      completed.map(({ chart }) => chart),
      shown,
    ).toEqual(versions);
    expect(
      history.slice(0, -1).filter(({ status }) => !['superseded', 'failed'].includes(status)),
      shown,
    ).toEqual([]);
    cutShort += history.length - completed.length;
  }
  const { items } = await fleet.get(name, 'deployments', '-n', 'addon');
  expect(items.map(({ spec }) => spec.template.spec.containers[0].image)).toEqual(
    releases.map(() => 'example.com/app:2.0.0'),
  );
  return cutShort;
}

async function expectMesh(fleet, name) {
  const { items } = await fleet.get(name, 'namespaces,deployments,pods,mutatingwebhookconfigurations', '-A');
  const all = (kind) => items.filter((each) => each.kind === kind).map(({ metadata }) => metadata);
  const apps = Object.values(meshed).flat().sort();
  const byApp = (kind, show) =>
    all(kind)
      .filter(({ namespace, deletionTimestamp }) => namespace in meshed && !deletionTimestamp)
      .map(show)
      .sort();
  expect(
    byApp('Deployment', (each) => `${each.name} ${each.annotations['deployment.kubernetes.io/revision']}`),
    `each Deployment of ${name} was restarted once`,
  ).toEqual(apps.map((each) => `${each} 2`));
  expect(byApp('Pod', ({ labels, annotations }) => `${labels.app} ${annotations[rev]}`)).toEqual(
    apps.map((each) => `${each} new`),
  );
  for (const { name: own, labels } of all('Namespace').filter((each) => each.name in meshed))
    expect(labels).toEqual({ 'kubernetes.io/metadata.name': own, [rev]: 'new' });
  expect(all('MutatingWebhookConfiguration').map(({ labels }) => labels[rev])).toEqual(['new', 'new', 'new']);
  const probes = all('Pod').filter((each) => each.name.startsWith('sluice-') && !each.deletionTimestamp);
  expect(probes).toEqual([]);
}

async function expectNodes(fleet, name) {
  const nodes = await fleet.nodes(name);
  const shown = ({ metadata, spec, status }) => {
    const taints = (spec.taints ?? []).filter(({ key }) => key !== 'sluice.test/fence').map(formatTaint);
    return [metadata.labels.pool ?? status.nodeInfo.kubeletVersion, ...taints].join(' ');
  };
  const tainted = 'blue team=blue:NoExecute';
  expect(nodes.map(shown).sort(), `the nodes of ${name}`).toEqual([tainted, tainted, 'spare', 'v1.34.3', 'v1.34.3']);
  expect(leftovers(nodes)).toEqual([]);
  expect((await fleet.deployments(name)).map(({ metadata }) => metadata)).toMatchObject([
    { name: expect.stringMatching(`^${name}-workers-\\w{4}$`), ...autoscaled(1, 9) },
  ]);
  const made = taken(auditedWrites(fleet, 'management'), 'POST', /machinedeployments$/);
  expect(
    made.filter((each) => each.name.startsWith(`${name}-workers-`)),
    'green pools made',
  ).toHaveLength(1);
}

/** A replacement that had to move again would show as one eviction too many. */
function expectEvictions(fleet, name, writes) {
  const evicted = taken(writes, 'POST', /\/eviction$/).map(({ url }) => url.split('/').at(-2));
  expect(evicted, `no pod of ${name} was evicted twice`).toEqual([...new Set(evicted)]);
  for (const [app, count] of Object.entries(replicas)) {
    expect(evicted.filter((pod) => pod.startsWith(`${app}-`))).toHaveLength(count);
    expect(fleet.fewestReady[name]()[app], `the budget of ${app} on ${name}`).toBe(count - 1);
  }
}

/** Checks that nothing failed or was rolled back, that no lock is held, and that one more run writes nothing. */
export async function expectAtRest(space, args = '') {
  const sluice = (command) => `${command} ${args}`.trim();
  const { events } = await space.json(sluice('history --all --limit 10000'));
  expect(events.filter(({ action }) => /Failed|Halted|Roll(ing|ed)Back|Skipped/.test(action))).toEqual([]);
  const { items } = await space.json(sluice('get deliveries'));
  const unfinished = items.filter(({ status: { work } }) => work.progress !== 'Finished' || work.nodeLock || work.slot);
  expect(unfinished).toEqual([]);
  // On a hub, the run takes the leader's Lease, and takes the clusters from the replicas that have ended.
  const isTakeover = ({ url }) => /\/leases\/sluice\?|sluice\.dev\/\w+\/clusters\/[^/]+\/status/.test(url);
  const writes = () =>
    Object.values(space.faultProxies).flatMap(({ calls }) => calls.filter((each) => each.isWrite && !isTakeover(each)));
  const before = writes();
  await space.expecting(0, sluice('run'));
  expect(writes()).toEqual(before);
}

export async function expectNothingLeft({ root }, directory = join(root, '.sluice')) {
  expect(readdirSync(directory).filter((name) => !/^(state\.db|\.gitignore|operator\.token)/.test(name))).toEqual([]);
  expect(await processesNaming(root)).toEqual([]);
}
