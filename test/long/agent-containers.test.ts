import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { generate } from 'selfsigned';
import { expect, onTestFinished, test } from 'vitest';
import { Kubeconfig } from '../../src/kube/auth/kubeconfig.ts';
import { routerAddress } from '../../src/sandbox/containers/addresses.ts';
import { pushImage } from '../../src/sandbox/containers/images.ts';
import { packageRoot } from '../../src/system/process/package.ts';
import { closedNetwork } from '../support/agent/closed-network.ts';
import { startAgentProcess, tokenFlag } from '../support/agent/processes.ts';
import { startReplica } from '../support/cli/replica.ts';
import { resource, workspace } from '../support/cli/workspace.ts';
import { appObjects } from '../support/containers/app.ts';
import { exposeToPods } from '../support/containers/forward.ts';
import { layerWith, librariesOf, pushAppImages } from '../support/containers/images.ts';
import { clusterNetwork } from '../support/containers/traffic.ts';
import { blueGreen, leftovers, startUpgradeFleet, upgrade } from '../support/nodes/upgrade.ts';
import { cluster, sandbox } from '../support/sandbox/fleet.ts';

const namespace = '--namespace=sluice-agent';
const clusterSelector = { matchLabels: { environment: 'Dev' } };
const libraries = ['ws', 'https-proxy-agent', 'agent-base', 'debug', 'ms'];

/**
 * Pushes the build with only the libraries that the agent loads, since every node unpacks the image into memory. The
 * tag `crash` exits at once. test/containers/hub.test.ts runs the agent from the real image.
 */
async function pushAgentImages(registry) {
  const scripts = readdirSync(join(packageRoot, 'dist')).filter((name) => name.endsWith('.js'));
  const paths = [
    'package.json',
    ...scripts.map((name) => `dist/${name}`),
    ...libraries.map((name) => `node_modules/${name}`),
  ];
  const layers = [
    await layerWith({ '/bin/node': process.execPath, ...(await librariesOf(process.execPath)) }),
    await layerWith(Object.fromEntries(paths.map((path) => [`/app/${path}`, join(packageRoot, path)]))),
  ];
  for (const [tag, script] of Object.entries({ 1: 'sluice.js', 2: 'sluice.js', crash: 'missing.js' }))
    await pushImage(registry, `test/agent:${tag}`, {
      layers,
      config: { Entrypoint: ['/bin/node', `/app/dist/${script}`] },
    });
}

/**
 * Starts dev-1 with real nodes, and a Sluice that has no kubeconfig and can dial no cluster. Its only way to dev-1 is the
 * agent's pods. The management cluster has no real nodes, so its agent runs beside it.
 */
async function clusterWithAgent(version) {
  const fleet = await startUpgradeFleet({ clusters: 1, version, containers: true });
  onTestFinished(() => fleet.stop());
  await pushAgentImages(fleet.registry);
  const network = await closedNetwork(8443);
  const apiServer = new URL((await Kubeconfig.load([fleet.kubeconfig])).access('dev-1').server);
  expect(await network.dial(apiServer.port)).toBe('ECONNREFUSED');
  const space = workspace({ SLUICE_HELM: sandbox.helm4 }, network);
  const provider = { clusterApi: { connection: { agentOf: 'management' }, namespace: 'fleet', name: 'dev-1' } };
  space.write(
    'fleet/cluster.yaml',
    cluster('dev-1', { connection: { agent: true }, provider }),
    cluster('management', { connection: { agent: true } }),
  );
  await space.expecting(0, 'apply -f fleet');

  const extensions = [
    { name: 'subjectAltName', altNames: [routerAddress, '127.0.0.1'].map((ip) => ({ type: 7, ip })) },
  ];
  const tls = await generate([{ name: 'commonName', value: 'sluice' }], {
    keyType: 'ec',
    algorithm: 'sha256',
    extensions,
  });
  const [cert, key] = [space.write('tls.crt', tls.cert), space.write('tls.key', tls.private)];
  const server = await startReplica(space, [
    '--listen=127.0.0.1:8443',
    `--tls-cert-file=${cert}`,
    `--tls-key-file=${key}`,
  ]);
  const besideManagement = [
    `--server=https://127.0.0.1:${network.outerPort}`,
    `--ca-file=${cert}`,
    '--context=management',
  ];
  await startAgentProcess(workspace(), [...besideManagement, await tokenFlag(space, 'management')], {
    env: { KUBECONFIG: fleet.kubeconfig },
  });
  const address = await exposeToPods(fleet, 'dev-1', network.outerPort);
  const manifests = async (tag, ...args) => {
    const flags = [`--server=https://${address}`, `--ca-file=${cert}`, `--image=test/agent:${tag}`];
    return (await space.expecting(0, ['agent', 'manifests', ...args, ...flags])).stdout;
  };
  const kubectl = (...args) => fleet.kubectl('dev-1', args);
  const get = async (...args) => JSON.parse((await kubectl('get', ...args, '-o', 'json')).stdout);
  onTestFinished(async ({ task }) => {
    if (task.result?.state !== 'fail') return;
    console.log(
      server
        .log()
        .map((line) => JSON.stringify(line))
        .join('\n'),
    );
    console.log((await kubectl(namespace, 'logs', '--selector=app.kubernetes.io/name', '--prefix')).stdout);
  });
  await kubectl('create', 'namespace', 'sluice-agent');
  await kubectl('label', 'namespace', 'sluice-agent', 'pod-security.kubernetes.io/enforce=restricted');
  await fleet.kubectl('dev-1', ['apply', '-f', '-'], {
    input: await manifests(1, 'dev-1', await tokenFlag(space, 'dev-1')),
  });
  await kubectl(namespace, 'rollout', 'status', 'deployment/sluice-agent', '--timeout=120s');

  /** Applies `fleet/`, and returns the state in which the change's rollout ends. */
  async function rollOut(change) {
    await space.expecting(0, 'apply -f fleet');
    const state = async () => (await space.json(`status ${change}`)).rollouts.at(-1).state;
    await expect.poll(state, { interval: 2000, timeout: 400_000 }).toMatch(/Done|Halted|RolledBack/);
    return state();
  }
  const agentPods = async () =>
    (await get(namespace, 'pods')).items.filter(({ metadata }) => !metadata.deletionTimestamp);
  return { fleet, space, server, manifests, kubectl, get, rollOut, agentPods };
}

test("an agent carries an addon, and an upgrade that drains and removes the agent's own nodes", async () => {
  const { fleet, space, server, get, rollOut, agentPods } = await clusterWithAgent('1.33.4');
  await pushAppImages(fleet.registry);
  space.write('chart/Chart.yaml', { apiVersion: 'v2', name: 'web', version: '1.0.0' });
  space.write('chart/templates/web.yaml', ...Object.values(appObjects('web')));
  const gate = {
    name: 'version',
    http: { url: 'http://web.default.svc/', inCluster: true },
    condition: 'json.version == "1"',
  };
  const helmCharts = [{ path: '../chart', releaseName: 'web', releaseNamespace: 'default' }];
  space.write('fleet/web.yaml', resource('Addon', 'web', { clusterSelector, helmCharts, gates: [gate] }));
  expect(await rollOut('addon/web')).toBe('Done');
  const address = `${(await get('service/web')).spec.clusterIP}:80`;
  const served = () => clusterNetwork(fleet.kubeconfig, 'dev-1').get(address);
  await expect.poll(served).toMatchObject({ status: 200 });

  const agentNodes = (await agentPods()).map(({ spec }) => spec.nodeName);
  const workers = (await get('nodes', '--selector=node.cluster.x-k8s.io/pool=workers')).items;
  // Sluice itself drains this pool, and so evicts a pod of the agent through the agent.
  expect(workers.filter(({ metadata }) => agentNodes.includes(metadata.name))).not.toEqual([]);
  const loggedBefore = server.log().length;
  const rolling = { names: ['system'], rolling: { maxSurge: 1, maxUnavailable: 0 } };
  space.write('fleet/upgrade.yaml', upgrade({ clusterSelector, nodePools: [rolling, blueGreen()] }));
  expect(await rollOut('upgrade/kubernetes')).toBe('Done');

  await expect
    .poll(async () => (await fleet.nodes('dev-1')).map(({ status }) => status.nodeInfo.kubeletVersion))
    .toEqual(['v1.34.3', 'v1.34.3', 'v1.34.3']);
  const nodes = await fleet.nodes('dev-1');
  expect(leftovers(nodes)).toEqual([]);
  expect(nodes.filter(({ metadata }) => agentNodes.includes(metadata.name))).toEqual([]);
  expect((await get(namespace, 'deployment/sluice-agent')).status.readyReplicas).toBe(2);
  await expect.poll(served).toMatchObject({ status: 200 });
  expect(
    server
      .log()
      .slice(loggedBefore)
      .filter(({ msg }) => /Failed|Halted|ClusterUnreachable/.test(msg)),
  ).toEqual([]);
});

test('an Addon upgrades the agent through the agent, and rolls a version back that does not start', async () => {
  const { space, manifests, get, rollOut, agentPods } = await clusterWithAgent('1.34.3');
  const spec = {
    clusterSelector,
    takeOwnership: true,
    onWithdraw: 'Leave',
    manifests: [{ path: '../agent.yaml' }],
  };
  space.write('fleet/agent.yaml', resource('Addon', 'sluice-agent', { ...spec, timeout: '1m' }));
  const images = async () => (await agentPods()).map(({ spec: { containers } }) => containers[0].image);

  space.write('agent.yaml', await manifests(2));
  expect(await rollOut('addon/sluice-agent')).toBe('Done');
  await expect.poll(images).toEqual(['test/agent:2', 'test/agent:2']);

  space.write('agent.yaml', await manifests('crash'));
  expect(await rollOut('addon/sluice-agent')).not.toBe('Done');
  await expect.poll(images).toEqual(['test/agent:2', 'test/agent:2']);

  await space.expecting(0, 'delete addon/sluice-agent');
  await expect.poll(async () => (await space.json('get addons')).items, { interval: 1000 }).toEqual([]);
  expect((await get(namespace, 'deployment/sluice-agent')).status.readyReplicas).toBe(2);
});
