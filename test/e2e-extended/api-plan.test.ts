import { expect, test } from 'vitest';
import { addonWorkspace, secret } from '../support/addon/addon.ts';
import { startReplica } from '../support/cli/replica.ts';
import { resource } from '../support/cli/workspace.ts';
import { cluster, sandbox } from '../support/sandbox/fleet.ts';
import { chartRepository, packChart } from '../support/servers/chart-servers.ts';
import { callerAt } from '../support/servers/sluice-api.ts';
import { webServer } from '../support/servers/web-server.ts';

const [password, liveValue] = ['stored-hunter2', 'live-swordfish'];
const login = { username: 'ci', password: 'repository-sesame' };

test("a viewer's plan shows the diff of a pull request, and is given no secret and no reach of its own", async () => {
  const app = addonWorkspace();
  const repository = await chartRepository({ login });
  for (const version of ['1.0.0', '2.0.0']) repository.publish(version, await packChart(app.writeChart(version)));
  const valuesFrom = [{ secretRef: { name: 'db', key: 'password' }, targetPath: 'shown' }];
  const stored = { repositoryURL: repository.url, credentials: { secretRef: { name: 'login' } }, valuesFrom };
  app.write('fleet/secrets.yaml', secret('db', { password }), secret('login', login));
  app.writeAddon({ ...stored, chartVersion: '1.0.0' });
  await app.expecting(0, 'run -f fleet');
  await app.kubectl('dev-1', ['create', 'configmap', 'private', `--from-literal=value=${liveValue}`]);
  const { stdout: token } = await app.expecting(0, 'token create job --role=viewer');
  const { url } = await startReplica(app);
  const elsewhere = await webServer((_, response) => response.end('{}'));
  // The job has no kubeconfig, no state and no helm.
  const job = {
    SLUICE_SERVER: url,
    SLUICE_TOKEN: token,
    KUBECONFIG: 'none',
    SLUICE_STATE: 'none',
    SLUICE_HELM: 'none',
  };
  const plan = async () => JSON.parse((await app.sluice('plan -f fleet -o json', { env: job })).stdout);
  const writes = app.ownWrites('dev-1');

  app.writeAddon({ ...stored, chartVersion: '2.0.0' });
  const upgrade = await plan();
  expect(upgrade.differences).toMatchObject([
    { clusters: ['dev-1'], summary: expect.stringContaining('upgrade app-1.0.0 to app-2.0.0') },
  ]);
  expect(upgrade.differences[0].diff).toMatch(/^\+.*image: .*:2\.0\.0/m);
  expect(upgrade.findings.filter(({ severity }) => severity !== 'Info')).toEqual([]);

  // Spaced out, a value would pass any masking. The template shows what it is given, by failing.
  const lookup = `(lookup "v1" "ConfigMap" "${app.namespace}" "private").data`;
  const shows = `{{ fail (list "given" .Values.shown ${lookup} | toJson | splitList "" | join " ") }}`;
  const schema = JSON.stringify({ $ref: `${elsewhere.url}/schema.json` });
  app.writeChart('3.0.0', { files: { 'templates/shows.yaml': shows, 'values.schema.json': schema } });
  app.writeAddon({ valuesFrom });
  const release = { releaseName: 'other', releaseNamespace: app.namespace, chartName: 'app', chartVersion: '1.0.0' };
  app.writeOther('other', { helmCharts: [{ ...release, ...stored, repositoryURL: elsewhere.url }] });
  app.writeOther('adopts', { takeOwnership: true, manifests: [{ inline: app.configMap('private', { value: '' }) }] });
  const proxied = { connection: { context: 'dev-1', proxyURL: elsewhere.url } };
  app.writeClusters(cluster('dev-1', proxied), cluster('int-1', proxied));
  const probing = await plan();
  const said = JSON.stringify(probing).replaceAll(' ', '');
  expect(said).toContain('given');
  for (const value of [password, liveValue, login.password]) expect(said).not.toContain(value);
  expect(probing.findings).toEqual(
    expect.arrayContaining([
      expect.objectContaining({ object: 'addon/other', message: expect.stringContaining('is not fetched') }),
      expect.objectContaining({ code: 'NotContacted', cluster: 'int-1' }),
    ]),
  );

  const local = {
    ...release,
    chartName: undefined,
    chartVersion: undefined,
    path: 'chart',
    valuesFiles: [sandbox.kubeconfig],
  };
  const helmCharts = [{ ...local, valuesFrom: [{ env: 'HOME' }] }];
  const resources = [resource('Addon', 'local', { clusterSelector: {}, helmCharts, manifests: [{ path: '.' }] })];
  const { status, problems } = await callerAt(url, token)('POST /plan', { body: { resources } });
  expect(status).toBe(400);
  expect(
    problems.flatMap(({ path, message }) => (message.startsWith('unknown field') ? path.at(-1) : [])).sort(),
  ).toEqual(['env', 'path', 'path', 'valuesFiles']);
  expect([elsewhere.requests, app.ownWrites('dev-1'), app.dryRuns('dev-1')]).toEqual([[], writes, []]);

  // Whoever holds the state is trusted with all of it, which shows that the files above do reach that far.
  app.writeClusters(cluster('dev-1'));
  const trusted = (await app.sluice('plan -f fleet -o json')).stdout.replaceAll(' ', '');
  for (const value of [password, liveValue]) expect(trusted).toContain(value);
  expect(elsewhere.requests.map(({ url }) => url)).toEqual(expect.arrayContaining(['/index.yaml', '/schema.json']));
});

test('a viewer is shown no password that was written inline, and cannot apply what stands for one', async () => {
  const app = addonWorkspace();
  const settings =
    '{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "settings"}, "data": {{ .Values.db | toJson }} }';
  app.writeChart('1.0.0', { files: { 'templates/settings.yaml': settings } });
  const write = (value, size) => {
    const login = { ...secret('login', { value }), metadata: { name: 'login', namespace: app.namespace } };
    const manifests = [{ inline: app.configMap('plain', { token: value, size }) }, { inline: login }];
    app.writeAddon({ values: { db: { password: value, size } } }, { manifests });
  };
  write(password, 'small');
  await app.expecting(0, 'run -f fleet');
  const http = { url: `http://127.0.0.1:1/?api_key=${password}`, headers: { 'X-Tenant': password } };
  const gated = resource('Sequence', 'gated', { stages: [{ name: 'all', gates: [{ name: 'probe', http }] }] });
  await app.expecting(0, ['apply', '-f', app.write('gated.yaml', gated)]);
  const { stdout: token } = await app.expecting(0, 'token create job --role=viewer');
  const viewer = { env: { SLUICE_SERVER: (await startReplica(app)).url, SLUICE_TOKEN: token, SLUICE_STATE: 'none' } };
  const plan = async () => JSON.parse((await app.expecting(0, 'plan -f fleet -o json', viewer)).stdout);
  expect((await plan()).differences).toEqual([]);

  write('another', 'large');
  const planned = await plan();
  const diff = planned.differences.map((each) => each.diff).join('');
  expect(diff.match(/^\+ +size: large/gm)).toHaveLength(2);
  expect(diff.match(/^\+ +(password|token): sluiceWithheld/gm)).toHaveLength(2);
  expect(JSON.stringify(planned)).not.toContain(password);

  for (const kind of ['addons', 'sequences']) {
    const { stdout } = await app.expecting(0, `get ${kind} -o yaml`, viewer);
    expect(stdout).not.toContain(password);
    const applying = await app.expecting(2, ['apply', '-f', app.write('shown.yaml', stdout)]);
    expect(applying.stderr).toContain('a value that a server did not show');
  }

  await app.expecting(0, 'apply -f fleet');
  const between = (await app.expecting(0, 'diff addon/app --full', viewer)).stdout;
  expect(between.match(/\+ +size: large/g)).toHaveLength(2);
  for (const value of [password, 'another']) expect(between).not.toContain(value);
  expect((await app.expecting(0, 'diff addon/app')).stdout).toContain(password);
});
