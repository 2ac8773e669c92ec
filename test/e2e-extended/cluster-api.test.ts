import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { applyDefinitions } from '../../src/kube/crds/apply.ts';
import { ClusterApi } from '../../src/providers/cluster-api/provider.ts';
import { createConnections } from '../../src/providers/connections.ts';
import { CapiClient } from '../../src/sandbox/controllers/cluster-api/client.ts';
import { CapiControllers } from '../../src/sandbox/controllers/cluster-api/controllers.ts';
import {
  createCluster,
  createMachineDeployment,
  quotaAnnotation,
} from '../../src/sandbox/controllers/cluster-api/create.ts';
import { parseYaml } from '../../src/yaml/index.ts';
import { providerContract } from '../support/nodes/provider-contract.ts';
import { autoscaled, publishedCrds } from '../support/nodes/upgrade.ts';
import { sandbox, uniqueName } from '../support/sandbox/fleet.ts';

const signal = new AbortController().signal;
const connections = createConnections({ kubeconfigPaths: [sandbox.kubeconfig], env: {} });
afterAll(() => connections.close());

/** Each version of the API has a shared cluster as its management cluster. Nodes go where no pod runs. */
const contexts = { v1beta2: 'ope-1', v1beta1: 'ope-2' };
const clientOf = async (context) => (await connections.to({ context })).client;

/** With no conversion webhook, an API server can serve only one version of a published definition. */
async function define(version) {
  const client = await clientOf(contexts[version]);
  await new CapiClient(client, version, '').installCrds();
  const published = (existsSync(publishedCrds) ? readdirSync(publishedCrds) : []).map((file) => {
    const definition = parseYaml(readFileSync(join(publishedCrds, file), 'utf8'));
    const versions = definition.spec.versions
      .filter(({ name }) => name === version)
      .map((each) => ({ ...each, storage: true }));
    return { ...definition, spec: { ...definition.spec, versions } };
  });
  await applyDefinitions(client, published, signal);
}

async function arrange(version, { hasClass = false } = {}) {
  const [client, nodeClient] = [await clientOf(contexts[version]), await clientOf('management')];
  const name = uniqueName('capi');
  const api = new CapiClient(client, version, name);
  await client.call('POST', '/api/v1/namespaces', { body: { metadata: { name } } });
  const controllers = new CapiControllers(api, () => ({ client: nodeClient, upgrade: async () => {} }));
  onTestFinished(() => controllers.stop());
  const offered = ['v1.33.4', 'v1.34.3'];
  if (hasClass) {
    await api.create('ClusterClass', { name: 'standard' }, { kubernetesVersions: offered });
    const workers = {
      machineDeployments: [{ class: 'any', name: 'workers', replicas: 2, metadata: autoscaled(1, 5) }],
    };
    const classRef = version === 'v1beta1' ? { class: 'standard' } : { classRef: { name: 'standard' } };
    await createCluster(api, { name, version: 'v1.33.4', topology: { ...classRef, version: 'v1.33.4', workers } });
  } else {
    await createCluster(api, { name, version: 'v1.33.4', offered });
    await createMachineDeployment(api, {
      name: `${name}-workers`,
      cluster: name,
      version: 'v1.33.4',
      replicas: 2,
      metadata: autoscaled(1, 5),
    });
  }
  await controllers.start();
  const provider = new ClusterApi({ connection: { context: contexts[version] }, namespace: name, name }, connections);
  await expect.poll(async () => (await provider.read(signal)).pools.map(({ state }) => state)).toEqual(['Ready']);
  return {
    api,
    name,
    provider,
    nodes: async () => (await nodeClient.list('/api/v1/nodes')).items,
    exhaust: () =>
      api.patch('Cluster', { metadata: { name } }, { metadata: { annotations: { [quotaAnnotation]: '2' } } }),
  };
}

describe.for(['v1beta2', 'v1beta1'])('Cluster API %s', (version) => {
  beforeAll(() => define(version));
  describe('with MachineDeployments', () => providerContract(() => arrange(version)));
  describe('with a ClusterClass', () => providerContract(() => arrange(version, { hasClass: true })));

  test('follows a family of machine templates, and refuses a version that has none', async () => {
    const { api, provider, nodes } = await arrange(version);
    const template = (name, kubernetes) =>
      api.create(
        'SandboxMachineTemplate',
        { name, labels: { 'sluice.dev/image-family': 'ubuntu', 'sluice.dev/kubernetes-version': kubernetes } },
        {},
      );
    await template('default', 'v1.33.4');
    await template('patched', 'v1.33.4');
    const pool = async () => (await provider.read(signal)).pools[0];
    expect([(await pool()).image, (await provider.offer(signal)).images]).toEqual([
      { family: 'ubuntu/1.33.4', name: 'default' },
      { 'ubuntu/1.33.4': 'patched' },
    ]);
    await expect(provider.upgradePool(await pool(), { version: '1.34.3' }, { signal })).rejects.toThrow(
      'sluice.dev/kubernetes-version=v1.34.3',
    );

    await template('next', 'v1.34.3');
    await provider.upgradePool(await pool(), { version: '1.34.3' }, { signal });
    await expect.poll(pool).toMatchObject({ state: 'Ready', image: { name: 'next' } });
    const { names } = (await pool()).nodes;
    expect(
      (await nodes())
        .filter(({ metadata }) => names.includes(metadata.name))
        .map(({ status }) => status.nodeInfo.osImage),
    ).toEqual(['next', 'next']);
  });
});
