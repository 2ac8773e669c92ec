// Follows the guides for moving from Flux and Argo CD with their own commands, one stage at a time.
import { readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { execa } from 'execa';
import { expect, test } from 'vitest';
import { parseYaml, toYaml } from '../../src/yaml/index.ts';
import { addonWorkspace } from '../support/addon/addon.ts';
import { createResources, followSteps, podsOf, releaseByFlux, syncByArgo } from '../support/addon/other-tools.ts';
import { examplesOf } from '../support/cli/docs-examples.ts';
import { cluster, sandbox } from '../support/sandbox/fleet.ts';

const environments = { 'dev-1': 'staging', 'ope-1': 'production' };
const clusters = Object.keys(environments);
const env = { PATH: `${dirname(sandbox.kubectl)}:${process.env.PATH}` };

async function follow(page, app, input = undefined) {
  for (const { words } of examplesOf(page)) {
    const { stdout } = await app.expecting(0, words, { env, input });
    if (words[0] === 'import') writeClusters(app, clusters);
    if (words[0] === 'handover') expect(stdout.match(/Nothing would change/g)).toHaveLength(2);
  }
}

function writeClusters(app, observed) {
  const all = clusters.map((name) =>
    cluster(
      name,
      { mode: observed.includes(name) ? 'Observe' : undefined },
      { labels: { environment: environments[name] } },
    ),
  );
  app.write('sluice/fleet/clusters.yaml', ...JSON.parse(JSON.stringify(all)));
}

async function handOverEachStage(app, stepsEnv) {
  const pods = () => Promise.all(clusters.map((name) => podsOf(app, name)));
  const before = await pods();
  const sequence = parseYaml(readFileSync(join(app.root, 'sluice/fleet/sequences.yaml'), 'utf8'));
  for (const stage of sequence.spec.stages) stage.soak = '0s';
  app.write('sluice/fleet/sequences.yaml', sequence);
  await followSteps(app, stepsEnv);
  writeClusters(app, ['ope-1']);
  await app.expecting(0, 'run -R -f sluice', { env });
  expect([(await app.history('dev-1')).at(-1), await app.history('ope-1')]).toEqual(['1.0.0 deployed', []]);
  await followSteps(app, stepsEnv);
  writeClusters(app, []);
  await app.expecting(0, 'run -R -f sluice', { env });
  expect((await app.history('ope-1')).at(-1)).toBe('1.0.0 deployed');
  await app.expecting(0, 'rollback addon/app');
  await app.expecting(0, 'run');
  expect(await pods()).toEqual(before);
}

test('a Flux repository is imported, and its releases and objects are taken over', async () => {
  const app = addonWorkspace({ clusters });
  const [chart, namespace] = [app.writeChart('1.0.0'), `${app.namespace}-flux`];
  await execa('git', ['init', '--quiet'], { cwd: app.root });
  const sourceRef = { kind: 'GitRepository', name: 'flux-system', namespace: 'flux-system' };
  for (const [context, environment] of Object.entries(environments)) {
    const values = { shown: { environment } };
    const spec = {
      releaseName: 'app',
      targetNamespace: app.namespace,
      chart: { spec: { chart: './chart', sourceRef } },
      values,
    };
    const release = {
      apiVersion: 'helm.toolkit.fluxcd.io/v2',
      kind: 'HelmRelease',
      metadata: { name: 'app', namespace },
      spec,
    };
    const kustomization = {
      apiVersion: 'kustomize.toolkit.fluxcd.io/v1',
      kind: 'Kustomization',
      metadata: { name: 'settings', namespace },
      spec: { path: './settings', prune: true, sourceRef },
    };
    app.write(`clusters/${environment}/all.yaml`, release, kustomization);
    await createResources(context, release, kustomization);
    await releaseByFlux(app, context, {
      chart,
      storageNamespace: namespace,
      flags: [`--set=shown.environment=${environment}`],
    });
    const labels = {
      'kustomize.toolkit.fluxcd.io/name': 'settings',
      'kustomize.toolkit.fluxcd.io/namespace': namespace,
    };
    const secret = {
      apiVersion: 'v1',
      kind: 'Secret',
      metadata: { name: 'login', namespace: app.namespace },
      data: { a: 'c3dvcmRmaXNo' },
    };
    const objects = [app.configMap('settings', { a: 'b' }), secret];
    app.write('settings/objects.yaml', ...objects);
    const input = objects.map((each) => toYaml({ ...each, metadata: { ...each.metadata, labels } })).join('---\n');
    await app.kubectl(context, ['apply', '--server-side', '--field-manager=kustomize-controller', '-f', '-'], {
      input,
    });
  }
  const { uid } = (await app.get('ope-1', 'configmap/settings')).metadata;
  await follow('docs/guides/move-from-flux.md', app);
  await handOverEachStage(app);
  expect((await app.get('ope-1', 'configmap/settings')).metadata).toMatchObject({
    uid,
    labels: { 'sluice.dev/addon': 'settings' },
  });
});

test('an ApplicationSet is imported with its clusters, and its objects are taken over', async () => {
  const app = addonWorkspace({ clusters });
  const [chart, namespace, repoURL] = [
    app.writeChart('1.0.0'),
    `${app.namespace}-argo`,
    'https://git.example.com/fleet.git',
  ];
  for (const args of [
    ['init', '--quiet'],
    ['remote', 'add', 'origin', repoURL],
  ])
    await execa('git', args, { cwd: app.root });
  const helm = {
    releaseName: 'app',
    parameters: [{ name: 'shown.environment', value: '{{metadata.labels.environment}}' }],
  };
  const template = {
    metadata: { name: 'app-{{name}}' },
    spec: {
      project: 'default',
      source: { repoURL, path: 'chart', helm },
      destination: { name: '{{name}}', namespace: app.namespace },
    },
  };
  const apiVersion = 'argoproj.io/v1alpha1';
  app.write('applications/app.yaml', {
    apiVersion,
    kind: 'ApplicationSet',
    metadata: { name: 'app' },
    spec: {
      generators: [{ clusters: { selector: { matchExpressions: [{ key: 'environment', operator: 'Exists' }] } } }],
      template,
    },
  });
  const secrets = [];
  for (const [name, environment] of Object.entries(environments)) {
    await createResources('dev-1', { apiVersion, kind: 'Application', metadata: { name: `app-${name}`, namespace } });
    await syncByArgo(app, name, {
      chart,
      application: `app-${name}`,
      flags: [`--set=shown.environment=${environment}`],
    });
    const labels = { 'argocd.argoproj.io/secret-type': 'cluster', environment };
    secrets.push({
      apiVersion: 'v1',
      kind: 'Secret',
      metadata: { name, labels },
      stringData: { name, server: `https://${name}.example.com` },
    });
  }
  await follow('docs/guides/move-from-argocd.md', app, toYaml({ apiVersion: 'v1', kind: 'List', items: secrets }));
  await handOverEachStage(app, { ARGOCD_CONTEXT: 'dev-1', ARGOCD_NAMESPACE: namespace });
});
