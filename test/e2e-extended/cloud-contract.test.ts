import { afterAll, describe } from 'vitest';
import { createConnections } from '../../src/providers/connections.ts';
import { cloudNames, startCloudWithProvider } from '../support/clouds/index.ts';
import { sandboxNodes } from '../support/clouds/machines.ts';
import { providerContract } from '../support/nodes/provider-contract.ts';
import { sandbox } from '../support/sandbox/fleet.ts';

const connections = createConnections({ kubeconfigPaths: [sandbox.kubeconfig], env: {} });
afterAll(() => connections.close());

describe.for(cloudNames)('%s, through its SDK', (name) =>
  providerContract(async () => {
    // Nodes go where no pod runs.
    const { client } = await connections.to({ context: 'management' });
    const { cloud, provider } = await startCloudWithProvider(name, { nodes: sandboxNodes(client) });
    return {
      provider,
      nodes: () => cloud.machines.listed(),
      exhaust: () => Object.assign(cloud.machines, { isExhausted: true }),
    };
  }),
);
