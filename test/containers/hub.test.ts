import { beforeAll, expect, onTestFinished, test } from 'vitest';
import { pushImage } from '../../src/sandbox/containers/images.ts';
import { tokenFlag } from '../support/agent/processes.ts';
import { resource, workspace } from '../support/cli/workspace.ts';
import { appObjects } from '../support/containers/app.ts';
import { hubOn, kubeconfigForPods, repeat } from '../support/containers/hub.ts';
import { clusterNetwork } from '../support/containers/traffic.ts';
import { buildImage } from '../support/image/build.ts';
import { cluster, helm, kubectl, kubectlJson, sandbox, sequence, uniqueName } from '../support/sandbox/fleet.ts';

// A node keeps the image of a tag that it has pulled.
const tag = uniqueName('test');

beforeAll(async () => pushImage(sandbox.registry, `test/sluice:${tag}`, await buildImage()));

/** This hook keeps helm in the middle of its work until `finishRelease` is called. */
const hold = `apiVersion: batch/v1
kind: Job
metadata: { name: hold, annotations: { helm.sh/hook: "pre-install,pre-upgrade" } }
spec:
  suspend: true
  template:
    spec: { restartPolicy: Never, containers: [{ name: hold, image: busybox, command: [sleep, "0"] }] }
`;

/** Returns a repository with addon/web, which goes to dev-1 and, once approved, to int-1. */
function repository() {
  const space = workspace();
  const namespace = uniqueName('web');
  const inNamespace = (args) => [`--namespace=${namespace}`, ...args];
  for (const context of ['dev-1', 'int-1'])
    onTestFinished(() => kubectl(context, ['delete', 'namespace', namespace, '--wait=false', '--ignore-not-found']));
  const { deployment, service } = appObjects('web', { image: 'test/app:{{ .Values.tag }}', replicas: 1 });
  space.write('chart/Chart.yaml', { apiVersion: 'v2', name: 'web', version: '1.0.0' });
  space.write('chart/templates/web.yaml', deployment, service);
  space.write('chart/templates/hold.yaml', hold);
  space.write(
    'fleet/fleet.yaml',
    cluster('dev-1'),
    cluster('int-1', { connection: { secretRef: { name: 'int-1', key: 'kubeconfig' } } }),
    sequence({ int: { approval: true }, ope: { allowEmpty: true } }),
  );
  const get = (context, ...args) => kubectlJson(context, inNamespace(['get', ...args]));
  const releases = async (context) => JSON.parse((await helm(context, inNamespace(['list', '-o', 'json']))).stdout);
  return {
    ...space,
    releases,
    writeAddon(values) {
      const helmCharts = [{ path: '../chart', releaseName: 'web', releaseNamespace: namespace, values }];
      space.write(
        'fleet/addon.yaml',
        resource('Addon', 'web', { clusterSelector: {}, sequence: 'standard', helmCharts }),
      );
    },
    untilHeld: (context) => expect.poll(() => get(context, 'job/hold'), { interval: 1000 }).toBeTruthy(),
    /** Resumes the hook, which the next helm run replaces, until helm lists the release as deployed. */
    async finishRelease(context, { wasInterrupted }) {
      const resume = inNamespace(['patch', 'job/hold', '-p={"spec":{"suspend":false}}']);
      const resumeAndList = () => kubectl(context, resume, { reject: false }).then(() => releases(context));
      const revision = wasInterrupted ? expect.not.stringMatching(/^1$/) : '1';
      await expect.poll(resumeAndList, { interval: 1000 }).toMatchObject([{ status: 'deployed', revision }]);
    },
    async servedVersion(context) {
      const { clusterIP } = (await get(context, 'service/web')).spec;
      return JSON.parse((await clusterNetwork(sandbox.kubeconfig, context).get(`${clusterIP}:80`)).body).version;
    },
  };
}

/** Runs in the container. The cloud SDKs are loaded only when they are needed, so nothing else would miss one. */
const inspection = `
  import { execSync } from 'node:child_process';
  import { readFileSync, writeFileSync } from 'node:fs';
  const read = (path) => readFileSync(path, 'utf8');
  for (const name of Object.keys(JSON.parse(read('/app/package.json')).dependencies))
    if (name !== '@exodus/bytes') await import(name); // That package has no main module.
  let write = 'allowed';
  try { writeFileSync('/app/written', ''); } catch (error) { write = error.code; }
  console.log(JSON.stringify({
    uid: process.getuid(),
    write,
    init: read('/proc/1/comm').trim(),
    programs: execSync('helm version --short && kustomize version').toString(),
    forSources: execSync('git --version && ssh -V 2>&1 && gpg --version && sops --version --disable-version-check && cosign version').toString(),
    hasAuthorities: read('/etc/ssl/certs/ca-certificates.crt').includes('BEGIN CERTIFICATE'),
  }));`;

async function expectSoundContainer(hub) {
  const exec = ['exec', 'deployment/sluice', '--', 'sh', '-c', 'cd /app && node --input-type=module -e "$0"'];
  expect(JSON.parse((await hub.kubectl([...exec, inspection])).stdout)).toEqual({
    uid: 1000,
    write: 'EROFS',
    init: 'tini',
    programs: expect.stringMatching(/^v4\..*\n.*5\./),
    forSources: expect.stringMatching(/^git version.*OpenSSH.*GnuPG.*sops 3.*cosign/s),
    hasAuthorities: true,
  });
}

test("the chart's pods carry a rollout through the deletion of the leader and an upgrade of Sluice", async () => {
  const hub = await hubOn('int-1');
  const app = repository();
  // One cluster is reached through the chart's kubeconfig, and the other through a Secret of its own.
  for (const name of ['dev-1', 'int-1']) {
    const file = app.write(`${name}.kubeconfig`, kubeconfigForPods(name));
    await hub.kubectl(['create', 'secret', 'generic', name, `--from-file=kubeconfig=${file}`]);
  }
  const values = {
    image: { repository: 'test/sluice', tag },
    kubeconfigSecret: 'dev-1',
    // Each node would unpack the image for itself.
    nodeSelector: { 'kubernetes.io/hostname': 'int-1-node-1' },
  };
  const settings = `--values=${app.write('values.yaml', values)}`;
  await hub.upgrade(settings);
  const firstPods = (await hub.pods()).map(({ metadata }) => metadata.name);
  expect(firstPods).toHaveLength(2);
  await expectSoundContainer(hub);

  const apply = (input, ...flags) => hub.kubectl(['apply', '-f', '-', ...flags], { input });
  const tryApply = (object) => apply(JSON.stringify(object), '--dry-run=server');
  await expect(tryApply(resource('Addon', 'bad', { clusterSelector: {}, dependsOn: ['bad'] }))).rejects.toThrow(
    'admission webhook "validate.sluice.dev" denied',
  );
  const service = await hub.service();
  expect(await service.get('/')).toContain('<title>Sluice');
  const env = {
    SLUICE_SERVER: service.url,
    SLUICE_TOKEN: service.token,
    NODE_EXTRA_CA_CERTS: app.write('ca.crt', service.ca),
  };
  const clients = {
    api: repeat(() => service.get('/api/v1/status'), 100),
    webhook: repeat(() => tryApply(resource('Fleet', 'probe', {})), 500),
  };
  const until = (condition) => hub.kubectl(['wait', 'addon/web', `--for=${condition}`, '--timeout=180s']);

  app.writeAddon({ tag: 1 });
  await apply((await app.expecting(0, 'render -f fleet')).stdout);
  await app.untilHeld('dev-1');
  const deleted = await hub.leader();
  expect(firstPods).toContain(deleted);
  const { replica: owner } = (await hub.get('scl/dev-1')).status.owner;
  await hub.kubectl(['delete', 'pod', deleted]);
  // The other replica's helm goes on through the failover.
  await app.finishRelease('dev-1', { wasInterrupted: owner.startsWith(deleted) });
  await until('jsonpath={.status.reason}=AwaitingApproval');
  expect(await app.releases('int-1')).toEqual([]);

  await app.expecting(0, 'approve addon/web --stage int', { env });
  await app.untilHeld('int-1');
  const upgraded = (await hub.pods()).map(({ metadata }) => `pod/${metadata.name}`);
  await hub.upgrade(settings, '--set=parallel=8');
  await hub.kubectl(['wait', ...upgraded, '--for=delete', '--timeout=120s']);
  await app.finishRelease('int-1', { wasInterrupted: true });
  await until('condition=Ready');
  for (const context of ['dev-1', 'int-1']) await expect.poll(() => app.servedVersion(context)).toBe('1');

  for (const [name, client] of Object.entries(clients)) {
    const { sent, lost } = await client.stop();
    console.log(`${name}: ${sent} requests, ${lost.length} lost`);
    expect(lost).toEqual([]);
    expect(sent).toBeGreaterThan(10);
  }
  const pods = await hub.pods();
  expect(pods.map(({ spec }) => spec.containers[0].args.includes('--parallel=8'))).toEqual([true, true]);
  expect(pods.map(({ status }) => status.containerStatuses[0].restartCount)).toEqual([0, 0]);

  // A plan runs in a process of its own, with its own helm.
  app.writeAddon({ tag: 2 });
  const { stdout: plan } = await app.sluice('plan -f fleet', { env });
  expect(plan).toMatch(/\+.*image: test\/app:2/);
});

test("the image's agent dials the chart's Service, and every replica and a command outside the hub reach it", async () => {
  const hub = await hubOn('int-1');
  const space = workspace({ KUBECONFIG: sandbox.kubeconfig });
  const nodeSelector = { 'kubernetes.io/hostname': 'int-1-node-1' };
  await hub.upgrade(
    `--values=${space.write('values.yaml', { image: { repository: 'test/sluice', tag }, nodeSelector })}`,
  );
  space.write('cluster.yaml', cluster('shop-1', { connection: { agent: true } }));
  await space.expecting(0, 'apply -f cluster.yaml --hub int-1');
  const ca = space.write('ca.crt', (await hub.get('configmap/sluice-ca')).data['ca.crt']);
  const { stdout } = await space.expecting(0, [
    ...['agent', 'manifests', 'shop-1', '-o', 'json', await tokenFlag(space, 'shop-1', ['--hub=int-1'])],
    ...[`--server=https://sluice.${hub.namespace}.svc`, `--ca-file=${ca}`, `--image=test/sluice:${tag}`],
  ]);
  const objects = JSON.parse(stdout);
  const { spec } = objects.items.find(({ kind }) => kind === 'Deployment');
  // With one tunnel, one of the two replicas has to go through the other.
  spec.replicas = 1;
  spec.template.spec.nodeSelector = nodeSelector;
  const input = JSON.stringify(objects);
  await kubectl('int-1', ['apply', '-f', '-'], { input });
  onTestFinished(() => kubectl('int-1', ['delete', '--wait=false', '-f', '-'], { input }));
  await hub.kubectl(['wait', 'scl/shop-1', '--for=condition=Ready', '--timeout=120s']);

  const reached = '1 of 1 cluster answered';
  for (const { metadata } of await hub.pods()) {
    const doctor = ['exec', metadata.name, '--', 'node', '/app/dist/sluice.js', 'doctor'];
    expect((await hub.kubectl(doctor, { reject: false })).stdout).toContain(reached);
  }
  // This machine has no route to the pods, so the command gets to the tunnel by port-forward.
  expect((await space.sluice('doctor --hub int-1')).all).toContain(reached);
});
