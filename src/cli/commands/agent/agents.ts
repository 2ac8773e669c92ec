import type { Cluster } from '../../../model/resources/cluster.ts';
import { withBackend } from '../../backends/backend.ts';
import type { Handler } from '../../invocation.ts';
import { print, table } from '../../output.ts';

export const agentTokenHandler: Handler<{ lifetime?: string; reason?: string }> = async (invocation) => {
  const { lifetime, reason } = invocation.options;
  const request = { cluster: invocation.args[0] ?? '', lifetime, reason };
  const created = await withBackend(invocation, (backend) => backend.createAgentToken(request));
  await print(invocation, created, ({ token }) => `${token}\n`);
  invocation.io.stderr.write(`This token works once, until ${created.expires}. It cannot be shown again.\n`);
};

const keyHandler =
  (operation: 'rotateAgentKey' | 'revokeAgent'): Handler<{ reason?: string }> =>
  async (invocation) => {
    const request = { cluster: invocation.args[0] ?? '', reason: invocation.options.reason };
    const report = await withBackend(invocation, (backend) => backend[operation](request));
    await print(invocation, report, ({ cluster, message }) => `${cluster}: ${message}\n`);
  };

export const agentRotateHandler = keyHandler('rotateAgentKey');
export const agentRevokeHandler = keyHandler('revokeAgent');

function stateOf({ status }: Cluster, isDriven: boolean): string {
  const { key, token, revoked, tunnels } = status?.agent ?? {};
  // A tunnel stays listed if its replica stops, so only the controller's probe can confirm it.
  if (key && tunnels?.length && !isDriven) return 'Unknown';
  if (key) return tunnels?.length ? (status?.unreachable ? 'Unreachable' : 'Connected') : 'Disconnected';
  if (token) return Date.parse(token.expires) > Date.now() ? 'AwaitingEnrolment' : 'TokenExpired';
  return revoked ? 'Revoked' : 'NotEnrolled';
}

function summaryOf(cluster: Cluster, isDriven: boolean) {
  const { key, tunnels = [], rotationRequested, disconnected } = cluster.status?.agent ?? {};
  return {
    cluster: cluster.metadata.name,
    state: stateOf(cluster, isDriven),
    tunnels: tunnels.map(({ hostname, version, since }) => ({ hostname, version, since })),
    disconnected,
    keyCreated: key?.since,
    rotationRequested,
  };
}

const agentsText = ({ items }: { items: ReturnType<typeof summaryOf>[] }): string =>
  table([
    ['CLUSTER', 'STATE', 'TUNNELS', 'VERSION', 'KEY CREATED'],
    ...items.map(({ cluster, state, tunnels, keyCreated, rotationRequested }) => [
      cluster,
      state,
      String(tunnels.length),
      [...new Set(tunnels.map(({ version }) => version))].join(',') || '-',
      keyCreated ? `${keyCreated.slice(0, 16)}Z${rotationRequested ? ' (rotation requested)' : ''}` : '-',
    ]),
  ]);

export const agentListHandler: Handler = async (invocation) => {
  const [{ items }, isDriven] = await withBackend(invocation, (backend) =>
    Promise.all([backend.getResources({ kind: 'clusters' }), backend.isDriven()]),
  );
  const agents = (items as Cluster[]).flatMap((each) => (each.spec.connection.agent ? summaryOf(each, isDriven) : []));
  await print(invocation, { items: agents }, agentsText);
  if (!isDriven)
    invocation.io.stderr.write('note: no controller is running, and agents connect only to sluice serve\n');
};
