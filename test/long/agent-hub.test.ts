import { readFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { Kubeconfig } from '../../src/kube/auth/kubeconfig.ts';
import { renderKubeconfig } from '../../src/sandbox/files.ts';
import { packageRoot } from '../../src/system/process/package.ts';
import { startAgentProcess, tokenFlag } from '../support/agent/processes.ts';
import { startReplica } from '../support/cli/replica.ts';
import { allKindsWorkspace, startFleet } from '../support/faults/all-kinds.ts';
import { auditedWrites, expectFinishedOnce } from '../support/faults/end-state.ts';
import { untilEstablished } from '../support/sandbox/established.ts';
import { listen, splice } from '../support/servers/tcp.ts';

test('all four kinds of change finish through an agent whose tunnel moves from replica to replica', async () => {
  const fleet = await startFleet({ clusters: 1, version: '1.34.3' });
  const space = await allKindsWorkspace(fleet);
  const onHub = (...args) => fleet.kubectl('management', args);
  await fleet.helm('management', [
    ...['install', 'sluice', join(packageRoot, 'deploy/sluice'), '--namespace=sluice-system', '--create-namespace'],
  ]);
  await untilEstablished((args) => onHub(...args));
  // Sluice's kubeconfig has no context for dev-1. The context "hub" has the rights of the chart's ServiceAccount.
  const management = (await Kubeconfig.load([fleet.kubeconfig])).access('management');
  const { stdout: token } = await onHub('create', 'token', 'sluice', '--namespace=sluice-system');
  const hub = { ...management, user: { token } };
  space.write(
    'kubeconfig',
    renderKubeconfig([
      { name: 'management', access: management },
      { name: 'hub', access: hub },
    ]),
  );
  const clusters = readFileSync(join(space.root, 'fleet/clusters.yaml'), 'utf8');
  space.write('fleet/clusters.yaml', clusters.replace('context: dev-1', 'agent: true'));
  await space.expecting(0, 'apply -f fleet --hub management');

  const leader = await startReplica(space, ['--hub=hub']);
  await expect.poll(leader.role).toBe('leader');
  const standbys = [await startReplica(space, ['--hub=hub']), await startReplica(space, ['--hub=hub'])];
  let backend = standbys[0];
  const balancer = await listen(createServer((socket) => splice(socket, Number(new URL(backend.url).port))));
  const flags = [`--server=http://127.0.0.1:${balancer.port}`, await tokenFlag(space, 'dev-1', ['--hub=management'])];
  const startAgent = () =>
    startAgentProcess(space, [...flags, '--context=dev-1'], { env: { KUBECONFIG: fleet.kubeconfig } });
  const untilWritten = (path) =>
    expect.poll(() => auditedWrites(fleet, 'dev-1').some(({ url }) => path.test(url)), { timeout: 200_000 }).toBe(true);
  const agent = await startAgent();

  await untilWritten(/deployments\/old/);
  backend = standbys[1];
  await standbys[0].end('SIGKILL');
  await untilWritten(/\/eviction/);
  backend = leader;
  await agent.end('SIGKILL');
  await startAgent();

  const changes = ['addon/app', 'clusterupgrade/dev-1', 'meshmigration/istio', 'taintpolicy/blue'];
  await onHub('wait', ...changes, '--for=condition=Ready', '--timeout=400s');
  await expectFinishedOnce(fleet, 'dev-1');
  const { events } = await space.json('history --all --limit 10000 --hub management');
  expect(events.filter(({ action }) => /Failed|Halted|Roll(ing|ed)Back/.test(action))).toEqual([]);
  const connections = (replica) => replica.log().filter(({ msg }) => msg === 'an agent has connected').length;
  expect([leader, ...standbys].map(connections)).toEqual([1, 1, 1]);
});
