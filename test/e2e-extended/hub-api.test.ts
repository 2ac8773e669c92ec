import { execa } from 'execa';
import { expect, test } from 'vitest';
import { resource } from '../support/cli/workspace.ts';
import { cluster, fleetWorkspace, sandbox } from '../support/sandbox/fleet.ts';
import { hubNamespace } from '../support/sandbox/hub.ts';
import { hubSuite } from '../support/sandbox/hub-suite.ts';
import { callerAt } from '../support/servers/sluice-api.ts';

const { hub, withHubKubeconfig, replica, expectApplied } = hubSuite();

test('the chart starts two pods that the restricted Pod Security Standard admits', async () => {
  await hub.kubectl(['rollout', 'status', 'deployment/sluice', '--timeout=120s']);
  const { items } = await hub.json('get', 'pods');
  expect(items.map(({ spec }) => spec.containers[0].securityContext.readOnlyRootFilesystem)).toEqual([true, true]);
});

test("with the chart's own arguments the API is served over TLS alone, which the published authority vouches for", async () => {
  const space = fleetWorkspace();
  const [{ args, readinessProbe }] = (await hub.json('get', 'deployment/sluice')).spec.template.spec.containers;
  const chartFlags = args.filter((each) => /^--(?!listen|webhook-listen)/.test(each));
  const { url } = await replica(space, chartFlags);
  const { port, protocol } = new URL(url);
  expect([protocol, readinessProbe.httpGet.scheme]).toEqual(['https:', 'HTTPS']);
  await expect(fetch(`http://127.0.0.1:${port}/healthz`)).rejects.toThrow('fetch failed');

  const ca = space.write('ca.crt', (await hub.json('get', 'configmap/sluice-ca')).data['ca.crt']);
  const { stdout: token } = await hub.kubectl(['create', 'token', 'sluice-operator']);
  const env = { SLUICE_SERVER: url, SLUICE_STATE: '', SLUICE_TOKEN: token };
  expect((await space.sluice('status', { env })).stderr).toContain('certificate');
  await space.expecting(0, 'status', { env: { ...env, NODE_EXTRA_CA_CERTS: ca } });
  // kubectl verifies as Prometheus and other Go programs do.
  const asService = [
    `--server=${url}`,
    `--certificate-authority=${ca}`,
    `--tls-server-name=sluice.${hubNamespace}.svc`,
  ];
  const asking = ['--kubeconfig=/dev/null', ...asService, `--token=${token}`, 'get', '--raw=/api/v1/me'];
  expect(JSON.parse((await execa(sandbox.kubectl, asking)).stdout).role).toBe('operator');
});

test("the API takes the hub's own tokens, gives roles by its RBAC, and writes with the chart's account", async () => {
  const space = fleetWorkspace();
  const fleets = [resource('Fleet', 'retail', {}), resource('Fleet', 'bank', {})];
  space.write('fleet.yaml', ...fleets, cluster('dev-1', { fleet: 'retail' }), cluster('int-1', { fleet: 'bank' }));
  await space.expecting(0, 'apply --hub=admin -f fleet.yaml', withHubKubeconfig());
  const rbac = (kind, name, rest) => ({
    apiVersion: 'rbac.authorization.k8s.io/v1',
    kind,
    metadata: { name },
    ...rest,
  });
  const binding = (name, role) =>
    rbac('ClusterRoleBinding', name, {
      roleRef: { apiGroup: 'rbac.authorization.k8s.io', kind: 'ClusterRole', name: role },
      subjects: [{ kind: 'ServiceAccount', name, namespace: hubNamespace }],
    });
  const maintain = { apiGroups: ['sluice.dev'], resources: ['fleets'], resourceNames: ['retail'], verbs: ['maintain'] };
  await expectApplied([
    ...['reader', 'shop', 'nobody'].map((name) => ({ apiVersion: 'v1', kind: 'ServiceAccount', metadata: { name } })),
    rbac('ClusterRole', 'retail', { rules: [maintain] }),
    binding('reader', 'sluice-api-viewer'),
    binding('shop', 'retail'),
  ]);
  const { url, log } = await replica(space);
  const tokenOf = async (...args) => (await hub.kubectl(['create', 'token', ...args])).stdout;
  const tokens = await Promise.all(['reader', 'shop', 'sluice-operator', 'nobody'].map((name) => tokenOf(name)));
  const [viewer, member, operator, nobody] = tokens.map((token) => callerAt(url, token));

  const actor = (name) => `kubernetes:system:serviceaccount:${hubNamespace}:${name}`;
  expect(await Promise.all([viewer, member, operator, nobody].map((as) => as('GET /me')))).toMatchObject([
    { actor: actor('reader'), role: 'viewer' },
    { role: 'member', fleets: ['retail'] },
    { role: 'operator' },
    { status: 403, message: expect.stringContaining('has no role') },
  ]);
  for (const token of ['made-up', await tokenOf('sluice-operator', '--audience=another-service')])
    expect((await callerAt(url, token)('GET /me')).status).toBe(401);
  const forSluice = await tokenOf('sluice-operator', '--audience=sluice');
  expect((await callerAt(url, forSluice)('GET /me')).role).toBe('operator');

  const label = async (as, name) =>
    (await as('PATCH /clusters/:cluster', { params: { cluster: name }, body: { labels: { tier: 'gold' } } })).status;
  expect([await label(viewer, 'dev-1'), await label(member, 'int-1'), await label(member, 'dev-1')]).toEqual([
    403, 403, 200,
  ]);
  const pausing = ['POST /clusters/:cluster/pause', { params: { cluster: 'dev-1' } }];
  expect([(await member(...pausing)).status, (await operator(...pausing)).status]).toEqual([403, 200]);
  expect((await hub.json('get', 'clusters.sluice.dev', 'dev-1')).metadata).toMatchObject({
    labels: { tier: 'gold' },
    annotations: { 'sluice.dev/pause': 'true' },
  });
  expect([(await operator('POST /pause')).status, (await operator('POST /resume')).status]).toEqual([200, 200]);
  const audited = (await hub.json('get', 'auditevents')).items.map(({ spec }) => `${spec.action} ${spec.actor}`);
  expect(audited.filter((each) => each.includes('kubernetes:')).sort()).toEqual([
    `ClusterEdited ${actor('shop')}`,
    ...['ClusterPaused', 'PausedAll', 'ResumedAll'].map((action) => `${action} ${actor('sluice-operator')}`),
  ]);

  const { stdout: generated } = await space.expecting(
    0,
    'token create job --role=viewer --hub=admin',
    withHubKubeconfig(),
  );
  const planning = { env: { SLUICE_SERVER: url, SLUICE_STATE: '', SLUICE_TOKEN: generated } };
  const { resources } = JSON.parse((await space.expecting(0, 'plan -f fleet.yaml -o json', planning)).stdout);
  expect(resources.filter(({ result }) => result !== 'unchanged')).toMatchObject([{ name: 'dev-1' }]);
  for (const token of [...tokens, generated]) expect(JSON.stringify(log())).not.toContain(token);
});
