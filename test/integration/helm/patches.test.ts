import { mkdirSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { parseManifest } from '../../../src/helm/manifest.ts';
import { HelmBinary, HelmError } from '../../../src/helm/program/binary.ts';
import { HelmClient } from '../../../src/helm/program/client.ts';
import { SealedHelmClient } from '../../../src/helm/program/sealed-client.ts';
import { parsePatch } from '../../../src/helm/release/spec/patches.ts';
import { Refused } from '../../../src/model/reporting/errors.ts';
import { withholdSecrets } from '../../../src/model/secrets/withholding.ts';
import { resource, workspace } from '../../support/cli/workspace.ts';
import { whileInstalling } from '../../support/guard/loopback-only.js';
import { clientPrograms } from '../../support/sandbox/programs.ts';

const { helm3, helm4, kubectl } = await whileInstalling(clientPrograms);

const templates = {
  'web.yaml': `
apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
  labels: {tier: old, tier: front}
spec:
  paused: no
  template:
    spec:
      volumes: [{name: key, secret: {secretName: key, defaultMode: 0400}}]
      containers:
        - {name: web, image: "web:1", args: ["on"]}
        - {name: proxy, image: "proxy:1"}
`,
  'account.yaml': 'apiVersion: v1\nkind: ServiceAccount\nmetadata:\n  name: web\n',
  'early.yaml':
    'apiVersion: v1\nkind: ServiceAccount\nmetadata:\n  name: web\n  annotations:\n    helm.sh/hook: pre-install\n',
  'quota.yaml': 'apiVersion: example.com/v1\nkind: Quota\nmetadata:\n  name: big\nlimit: 9007199254740993\n',
};

function render(helm, patches, { files = templates, Client = HelmClient, path = dirname(kubectl) } = {}) {
  const scratch = join(workspace().root, "it's a folder");
  mkdirSync(scratch);
  const chart = new Map([
    ['Chart.yaml', Buffer.from('apiVersion: v2\nname: app\nversion: 1.0.0\n')],
    ...Object.entries(files).map(([name, text]) => [`templates/${name}`, Buffer.from(text)]),
  ]);
  const client = new Client(new HelmBinary(scratch, { PATH: path, SLUICE_HELM: helm }));
  const rendering = { name: 'app', namespace: 'app', chart, values: {}, patches: patches?.flatMap(parsePatch) };
  return client.template(rendering, new AbortController().signal);
}

const find = (manifest, kind) => parseManifest(manifest).filter((each) => each.kind === kind);

describe.each([
  ['Helm 3', helm3],
  ['Helm 4', helm4],
])('with %s', (_, helm) => {
  test('both kinds of patch apply in order, and all else stays as helm reads it', async () => {
    const target = { kind: 'Deployment', labelSelector: 'tier=front' };
    const manifest = await render(helm, [
      { target, patch: 'spec: {template: {spec: {containers: [{name: web, image: "web:2"}]}}}' },
      { target, patch: '- {op: add, path: /spec/template/spec/containers/0/args/-, value: "yes"}' },
      { patch: 'apiVersion: apps/v1\nkind: Deployment\nmetadata: {name: web, labels: {tier: null}}' },
      { target: { name: 'nothing' }, patch: '$patch: delete' },
    ]);
    const [web] = find(await render(helm), 'Deployment');
    web.spec.template.spec.containers[0] = { name: 'web', image: 'web:2', args: ['on', 'yes'] };
    expect(find(manifest, 'Deployment')).toEqual([{ ...web, metadata: { name: 'web', labels: {} } }]);
    expect(web.spec).toMatchObject({
      paused: false,
      template: { spec: { volumes: [{ secret: { defaultMode: 256 } }] } },
    });
    expect(manifest).toContain('limit: 9007199254740993');
    expect(parseManifest(manifest).map(({ kind }) => kind)).toEqual(
      parseManifest(await render(helm)).map(({ kind }) => kind),
    );
  });

  test('a patch can delete an object, and leaves a hook of the same name alone', async () => {
    const manifest = await render(helm, [{ target: { kind: 'ServiceAccount' }, patch: '$patch: delete' }]);
    expect(find(manifest, 'ServiceAccount').map(({ metadata }) => metadata.annotations)).toEqual([
      { 'helm.sh/hook': 'pre-install' },
    ]);
  });

  test('a chart may render nothing, before or after its patches', async () => {
    const patches = [{ target: { kind: '.*' }, patch: '$patch: delete' }];
    for (const files of [{}, { 'account.yaml': templates['account.yaml'] }])
      expect(parseManifest(await render(helm, patches, { files }))).toEqual([]);
  });

  test("a patch that does not fit fails with Kustomize's cause, and a missing Kustomize is no failure of the chart", async () => {
    const patches = [{ target: { kind: 'Deployment' }, patch: '- {op: remove, path: /spec/replicas}' }];
    const failure = await render(helm, patches).catch((error) => error);
    expect(failure).toBeInstanceOf(HelmError);
    expect(failure.message).toMatch(/^cannot apply the patches: .*replicas/);
    const refusal = await render(helm, patches, { path: workspace().root }).catch((error) => error);
    expect(refusal).toBeInstanceOf(Refused);
    expect(refusal.message).toContain('Kustomize is not installed');
  });
});

test('a viewer is shown no secret that is written in a patch', async () => {
  const target = { kind: 'Deployment' };
  const env = '/spec/template/spec/containers/0/env';
  const patches = [
    { target, patch: 'spec: {template: {spec: {containers: [{name: web, env: [{name: PASSWORD, value: hush}]}]}}}' },
    { target, patch: `- {op: add, path: ${env}/-, value: {name: MODE, value: fast}}` },
    {
      target,
      patch: `- {op: add, path: ${env}/-, value: {name: TOKEN}}\n- {op: add, path: ${env}/2/value, value: hush-too}`,
    },
  ];
  const manifest = await render(helm4, patches, { Client: SealedHelmClient });
  expect(manifest).toContain('value: fast');
  expect(manifest + JSON.stringify(withholdSecrets({ spec: { helmCharts: [{ patches }] } }))).not.toContain('hush');
});

const anything = { kind: 'Deployment' };

test.each([
  [{ patch: '- {op: add, path: /a, value: 1}' }, 'is a JSON patch, which needs a target'],
  [{ patch: 'spec: {replicas: 2}' }, 'needs a target, or else apiVersion, kind and metadata.name'],
  [{ target: anything, patch: '- {op: set, path: /a, value: 1}' }, '[0].op: must be add, remove'],
  [{ target: anything, patch: '- {op: add, path: spec.a, value: 1}' }, '[0].path: must start with "/"'],
  [{ target: anything, patch: '- {op: add, path: /a}' }, '[0]: needs a value'],
  [{ target: anything, patch: '{op: add, path: /a, value: 1}' }, 'is a single operation'],
  [{ target: anything, patch: './patch.yaml' }, 'it cannot name a file'],
  [{ target: anything, patch: '# later\n' }, 'is empty'],
  [{ target: anything, patch: 'spec: [' }, 'patches[0].patch: line 2'],
  [{ target: anything, patch: 'spec: ${{ cluster.nmae' }, 'is never closed'],
  [{ target: anything, patch: { spec: {} } }, 'must be text'],
])('%j is refused with its place', async (patch, message) => {
  const space = workspace();
  const chart = {
    releaseName: 'a',
    releaseNamespace: 'a',
    repositoryURL: 'https://charts.example.com',
    chartName: 'a',
    chartVersion: '1.0.0',
    patches: [patch],
  };
  space.write('addon.yaml', resource('Addon', 'a', { clusterSelector: {}, helmCharts: [chart] }));
  const { stderr } = await space.expecting(2, 'validate -f addon.yaml');
  expect(stderr).toMatch(/addon\.yaml:\d+.*spec\.helmCharts\[0\]\.patches\[0\]\.patch/);
  expect(stderr).toContain(message);
});
