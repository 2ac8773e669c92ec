import { rmSync } from 'node:fs';
import { delimiter, dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { addonWorkspace, definition, failingJob, workload } from '../support/addon/addon.ts';
import { cluster, sandbox } from '../support/sandbox/fleet.ts';

const context = 'dev-1';
const withKubectl = { env: { PATH: [dirname(sandbox.kubectl), process.env.PATH].join(delimiter) } };

test('inline manifests, a folder and Kustomize are applied in order, shown, rolled back, pruned and withdrawn', async () => {
  const app = addonWorkspace();
  const { namespace } = app;
  // Joined, the longest legal names would be twice what a label value holds.
  const [name, clusterName] = ['a'.repeat(53), 'c'.repeat(53)];
  app.writeClusters(cluster(clusterName, { connection: { context } }, { labels: { size: '3' } }));
  rmSync(join(app.root, 'fleet/addon.yaml'));
  const free = { type: 'object', 'x-kubernetes-preserve-unknown-fields': true };
  const crd = definition(app, 'Gadget', { properties: { extra: free } });
  const extra = { unheardOf: [{ of: null, 'a.b': 1.5 }], size: '${{ int(cluster.labels.size) }}' };
  const gadget = {
    apiVersion: `${namespace}.example.com/v1`,
    kind: 'Gadget',
    metadata: { name: 'one', namespace },
    spec: { extra },
  };
  app.write('fleet/plain/1-gadget.yaml', gadget, app.configMap('dropped'), app.configMap('given-away'));
  app.write('fleet/plain/deeper/2-crd.yaml', crd, {
    apiVersion: 'v1',
    kind: 'Namespace',
    metadata: { name: namespace },
  });
  app.write('fleet/base/web.yaml', workload('Deployment', 'web', '1'));
  app.write('fleet/base/kustomization.yaml', { resources: ['web.yaml'] });
  app.write('fleet/overlay/kustomization.yaml', {
    namespace,
    resources: ['../base'],
    replicas: [{ name: 'web', count: 2 }],
  });
  const write = (data, ...more) =>
    app.writeOther(name, {
      manifests: [{ inline: app.configMap('inline', data) }, { path: 'plain' }, { path: 'overlay' }, ...more],
    });
  const data = { where: 'on ${{ cluster.name }}: [a]', literal: '$${{ github.sha }}', extra: 'soon gone' };
  write(data);
  await app.expecting(0, 'run -R -f fleet', withKubectl);

  expect(app.ownWrites(context).slice(0, 2)).toEqual([
    `patch customresourcedefinitions/${crd.metadata.name}`,
    `patch namespaces/${namespace}`,
  ]);
  expect((await app.get(context, crd.metadata.name, 'one')).spec.extra).toEqual({ ...extra, size: 3 });
  expect((await app.get(context, 'deployment/web')).status.availableReplicas).toBe(2);
  const inline = await app.get(context, 'configmap/inline', '--show-managed-fields');
  expect(inline.data).toEqual({ ...data, where: `on ${clusterName}: [a]`, literal: '${{ github.sha }}' });
  expect(inline.metadata.managedFields.map(({ operation }) => operation)).toEqual(['Apply']);
  expect(inline.metadata.labels).toEqual({ 'sluice.dev/addon': name });
  expect(app.helmCalls()).toEqual([]);
  const shown = (await app.json(`addons ${clusterName}`)).addons[name];
  expect(shown.types).toEqual(['Manifests', 'Kustomize']);
  expect(shown.clusters[clusterName].resources.map(({ kind, health }) => `${kind} ${health}`).sort()).toEqual(
    ['ConfigMap', 'ConfigMap', 'ConfigMap', 'CustomResourceDefinition', 'Deployment', 'Gadget', 'Namespace'].map(
      (kind) => `${kind} ${['CustomResourceDefinition', 'Deployment'].includes(kind) ? 'Healthy' : 'NotJudged'}`,
    ),
  );

  const [check] = Object.values(failingJob);
  write({ ...data, extra: 'bad' }, { inline: { ...check, metadata: { name: 'check', namespace } } });
  await app.expecting(1, 'run -R -f fleet', withKubectl);
  expect((await app.get(context, 'configmap/inline')).data.extra).toBe('soon gone');
  expect(await app.exists(context, 'job/check')).toBe(false);

  await app.kubectl(context, ['create', 'configmap', 'lookalike']);
  await app.kubectl(context, ['label', 'configmap/lookalike', `sluice.dev/addon=${name}`]);
  await app.kubectl(context, ['label', 'configmap/given-away', 'sluice.dev/addon-']);
  app.write('fleet/plain/1-gadget.yaml', gadget);
  write({ where: 'here' });
  const { differences } = JSON.parse((await app.expecting(0, 'plan -R -f fleet -o json', withKubectl)).stdout);
  expect(differences.map(({ summary }) => summary)).toEqual([
    `Manifests: update ConfigMap ${namespace}/inline; DELETE ConfigMap ${namespace}/dropped; leave ConfigMap ${namespace}/given-away`,
  ]);
  expect(differences[0].diff).toContain('+  where: here');
  const before = app.ownWrites(context).length;
  await app.expecting(0, 'run -R -f fleet', withKubectl);
  expect(app.ownWrites(context).slice(before)).toEqual(['patch configmaps/inline', 'delete configmaps/dropped']);
  expect((await app.get(context, 'configmap/inline')).data).toEqual({ where: 'here' });

  await app.expecting(0, `delete addon ${name}`);
  await app.expecting(0, 'run');
  const deletions = app.ownWrites(context).slice(before + 2);
  expect(deletions.sort()).toEqual(['delete configmaps/inline', 'delete deployments/web', 'delete gadgets/one']);
});
