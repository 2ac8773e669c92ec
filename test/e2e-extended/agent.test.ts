import { expect, onTestFinished, test } from 'vitest';
import { addonWorkspace, workload } from '../support/addon/addon.ts';
import { startAgentProcess, tokenFlag } from '../support/agent/processes.ts';
import { startReplica } from '../support/cli/replica.ts';
import { cluster, kubectl, sandbox, uniqueName } from '../support/sandbox/fleet.ts';
import { certificate } from '../support/servers/api-server.ts';
import { forwardProxy, proxiedHost, throughProxy } from '../support/servers/forward-proxy.ts';

test('an agent behind a proxy carries an addon, its gates and plans, and nothing is deleted while it is away', async () => {
  const app = addonWorkspace();
  // Only the agent has a kubeconfig.
  const blind = { env: { KUBECONFIG: app.write('no-contexts', 'contexts: []\n') } };
  const sluice = (command, exitCode = 0) => app.expecting(exitCode, command, blind);
  const clusterState = async () => (await sluice('get clusters')).stdout;
  const gates = [
    {
      name: 'objects',
      cel: { apiVersion: 'apps/v1', kind: 'Deployment', namespace: app.namespace },
      condition: 'true',
    },
    { name: 'smoke', job: { namespace: app.namespace, spec: workload('Job', 'smoke', '1').spec } },
  ];
  app.writeClusters(cluster('dev-1', { connection: { agent: true } }));
  app.writeSequence({ dev: { gates } });
  await sluice('apply -f fleet');

  const tls = await certificate('sluice', proxiedHost);
  const [cert, key] = [app.write('tls.crt', tls.cert), app.write('tls.key', tls.key)];
  const server = await startReplica(app, [`--tls-cert-file=${cert}`, `--tls-key-file=${key}`], blind);
  await expect.poll(clusterState).toMatch(/Unreachable.*it has not enrolled; run "sluice agent token dev-1"/);

  const proxy = await forwardProxy();
  const namespace = uniqueName('agent');
  onTestFinished(() => kubectl('dev-1', ['delete', 'namespace', namespace, '--wait=false']));
  const flags = [`--server=${throughProxy(server.url)}`, `--ca-file=${cert}`, '--context=dev-1'];
  flags.push(`--namespace=${namespace}`, await tokenFlag(app, 'dev-1'));
  const startAgent = () => startAgentProcess(app, flags, { env: { ...proxy.env, KUBECONFIG: sandbox.kubeconfig } });
  const agent = await startAgent();
  expect(proxy.requests()).toEqual([`CONNECT ${new URL(throughProxy(server.url)).host}`]);
  await expect.poll(() => app.history('dev-1'), { interval: 500 }).toEqual(['1.0.0 deployed']);
  await expect.poll(async () => (await app.json('status')).rollouts[0].state, { interval: 500 }).toBe('Done');
  expect((await app.get('dev-1', 'jobs')).items.map(({ status }) => status.succeeded)).toEqual([1]);

  await sluice('agent rotate dev-1');
  app.writeChart('2.0.0');
  expect((await sluice('plan -f fleet')).stdout).toMatch(/\+.*image: example.com\/app:2.0.0/);
  expect(app.dryRuns('dev-1').length).toBeGreaterThan(0);
  expect((await sluice('agent list')).stdout).toMatch(/^dev-1 +Connected +1 +[\d.]+ +[\d-]+T[\d:]+Z$/m);

  expect(await agent.end('SIGKILL')).toBe('SIGKILL');
  await expect.poll(clusterState).toMatch(/Unreachable.*it has not been connected since/);
  await sluice('apply -f fleet');
  expect(await app.history('dev-1')).toEqual(['1.0.0 deployed']);

  const restarted = await startAgent();
  await expect.poll(() => app.history('dev-1'), { interval: 500 }).toEqual(['1.0.0 superseded', '2.0.0 deployed']);
  await sluice('agent revoke dev-1');
  await expect.poll(restarted.log).toContain('Sluice refused the agent');
  await expect.poll(clusterState).toMatch(/Unreachable.*its key was revoked/);
  expect(await app.tag('dev-1')).toBe('2.0.0');
  expect(await restarted.end('SIGTERM')).toBe(0);
  expect((await sluice('history --cluster dev-1')).stdout).toMatch(/AgentEnrolled.*AgentKeyRotated.*AgentRevoked/s);
  expect(await server.end('SIGTERM')).toBe(0);
});
