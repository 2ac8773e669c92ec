import { expect, test } from 'vitest';
import { selects } from '../../../../src/model/expressions/selector.ts';
import {
  applicationSet,
  chart,
  clusterSecret,
  configMap,
  importArgoCD,
  repoURL,
  valuesSource,
  withHelm,
} from '../../../support/inputs/argocd.ts';

const clusters = (matchLabels = undefined, values = undefined) => ({
  clusters: { selector: matchLabels && { matchLabels }, values },
});
const managed = { managed: 'true' };
const goTemplate = { goTemplate: true };

test('a merge of cluster generators becomes one Addon with an override for each, without any Secret', async () => {
  const generators = [
    clusters(managed, { version: '3.0.0', size: 'small' }),
    clusters({ env: 'staging' }, { version: '2.0.0' }),
    clusters({ env: 'prod' }, { version: '1.0.0' }),
    clusters({ gpu: 'true' }, { size: 'large' }),
  ];
  const helm = {
    releaseName: 'web',
    ignoreMissingValueFiles: true,
    valueFiles: ['$values/{{metadata.annotations.base}}values/{{metadata.labels.env}}.yaml'],
    values:
      'size: {{values.size}}\nname: {{ name }}\nport: {{metadata.annotations.port}}\nid: "{{metadata.annotations.port}}"\nown: "{{ .Values.x }}"',
  };
  const sources = [
    { ...valuesSource, repoURL: '{{metadata.annotations.repo}}' },
    { ...chart, targetRevision: '{{values.version}}', helm },
  ];
  const result = await importArgoCD(applicationSet([{ merge: { mergeKeys: ['server'], generators } }], { sources }), {
    'values/prod.yaml': { ha: true },
  });
  expect(result.addons).toMatchObject([
    { spec: { clusterSelector: { matchLabels: managed }, helmCharts: [{ overrides: { length: 3 } }] } },
  ]);
  const on = (labels) => result.releaseOn({ name: 'late', labels, vars: { port: '80' } });
  const values = { name: 'late', port: 80, id: '80', own: '{{ .Values.x }}' };
  expect(await on(managed)).toMatchObject({ chartVersion: '3.0.0', values: { ...values, size: 'small' } });
  expect(await on({ ...managed, env: 'prod', gpu: 'true' })).toMatchObject({
    chartVersion: '1.0.0',
    values: { ...values, size: 'large', ha: true },
  });
  expect(await on({ env: 'prod' })).toBeUndefined();
  expect(result.named('Sequence', 'environments').spec.stages.map(({ name }) => name)).toEqual(['staging', 'prod']);
});

test('a cluster Secret becomes a Cluster without anything that may be a credential', async () => {
  const harmless = {
    role_arn: 'arn:aws:iam::111122223333:role/dns-2024a1b2c3d4e5f6',
    external_secrets_namespace: 'secrets',
    vpc_id: 'vpc-0a1b2c3d4e5f6a7b8',
  };
  const secret = clusterSecret(
    'prod',
    { env: 'prod' },
    { ...harmless, api_token: 'hush-hush', repo: 'https://me:hush-hush@git.example.com' },
  );
  const copy = {
    'kubectl.kubernetes.io/last-applied-configuration': JSON.stringify(secret),
    'kapp.k14s.io/original': JSON.stringify(secret),
  };
  const data = Object.fromEntries(Object.entries(secret.stringData).map(([key, text]) => [key, btoa(text)]));
  const live = {
    ...secret,
    metadata: { ...secret.metadata, annotations: { ...secret.metadata.annotations, ...copy } },
    stringData: undefined,
    data,
  };
  const result = await importArgoCD({ apiVersion: 'v1', kind: 'List', items: [live] }, {}, ['--secrets']);
  expect(result.documents).toEqual([
    {
      apiVersion: 'sluice.dev/v1alpha1',
      kind: 'Cluster',
      metadata: { name: 'prod', labels: { env: 'prod' } },
      spec: { connection: { context: 'prod' }, vars: harmless },
    },
  ]);
  expect(result.stderr).not.toContain('hush-hush');
});

test('a template that reads a withheld annotation is refused, and does not fall back on its default', async () => {
  const set = applicationSet(
    [clusters(managed)],
    withHelm({ values: 'ring: {{ .metadata.annotations.key_ring | default "none" }}' }),
    goTemplate,
  );
  const documents = [set, clusterSecret('a', managed, { key_ring: 'blue' })];
  const refused = await importArgoCD(documents);
  expect([refused.status, refused.addons, refused.stderr]).toEqual([
    1,
    [],
    expect.stringContaining('--keep-annotation key_ring'),
  ]);
  const kept = await importArgoCD(documents, {}, ['--keep-annotation', 'key_ring']);
  expect((await kept.releaseOn({ name: 'a' })).values).toEqual({ ring: 'blue' });
});

test('a name that Sluice does not allow, and the server, reach the values through variables', async () => {
  const set = applicationSet(
    [clusters(managed)],
    withHelm({ valuesObject: { name: '{{name}}', short: '{{nameNormalized}}', url: '{{server}}' } }),
  );
  const result = await importArgoCD([set, clusterSecret('Team/EU_1', managed)]);
  expect((await result.releaseOn({ name: 'team-eu-1' })).values).toEqual({
    name: 'Team/EU_1',
    short: 'team-eu-1',
    url: 'https://Team-EU_1.example.com',
  });
});

test("only a generator without a selector covers Argo CD's own cluster", async () => {
  const reaches = async (generator) =>
    Boolean(await (await importArgoCD(applicationSet([generator], withHelm({})))).releaseOn({ name: 'in-cluster' }));
  expect(await reaches(clusters())).toBe(true);
  expect(await reaches(clusters({ 'argocd.argoproj.io/secret-type': 'cluster' }))).toBe(false);
});

test('a namespace from an annotation is evaluated for the known clusters, and refused without any', async () => {
  const set = applicationSet([clusters(managed)], {
    ...withHelm({}),
    destination: { server: '{{server}}', namespace: '{{metadata.annotations.ns}}' },
  });
  const secrets = (...namespaces) => namespaces.map((ns, index) => clusterSecret(`c${index}`, managed, { ns }));
  const alike = await importArgoCD([set, ...secrets('one', 'one')]);
  expect((await alike.releaseOn({ name: 'late', labels: managed })).namespace).toBe('one');
  const apart = await importArgoCD([set, ...secrets('one', 'two', 'one')]);
  expect(
    await Promise.all(['c0', 'c1', 'c2'].map(async (name) => (await apart.releaseOn({ name })).namespace)),
  ).toEqual(['one', 'two', 'one']);
  expect((await importArgoCD(set)).stderr).toMatch(
    /argocd.yaml:\d+: .*destination.namespace: depends on each cluster's annotation ns/,
  );
});

test("a release keeps the name of its generated Application, which has the cluster's", async () => {
  const result = await importArgoCD([
    applicationSet([clusters(managed)], { source: chart }),
    clusterSecret('a', managed),
    clusterSecret('b', managed),
  ]);
  expect([(await result.releaseOn({ name: 'a' })).name, (await result.releaseOn({ name: 'b' })).name]).toEqual([
    'web-a',
    'web-b',
  ]);
});

test('an annotation that is more than a scalar in YAML or for --set comes out as Argo CD parses it', async () => {
  const parameters = ['version', 'count'].map((name) => ({ name, value: `{{metadata.annotations.${name}}}` }));
  const set = applicationSet(
    [clusters(managed)],
    withHelm({ values: 'zones: {{metadata.annotations.zones}}', parameters }),
  );
  const result = await importArgoCD([
    set,
    clusterSecret('a', managed, { zones: '[x, z]', version: '1.30', count: '2' }),
    clusterSecret('b', managed, { zones: 'all', version: '2', count: '3' }),
  ]);
  expect((await result.releaseOn({ name: 'a' })).values).toEqual({ zones: ['x', 'z'], version: '1.30', count: 2 });
  expect((await result.releaseOn({ name: 'b' })).values).toEqual({ zones: 'all', version: 2, count: 3 });
});

test('quote and toYaml keep an annotation as the text that it is', async () => {
  const values = 'json: {{ .metadata.annotations.json | quote }}\n{{ dict "id" .metadata.annotations.id | toYaml }}';
  const set = applicationSet([clusters(managed)], withHelm({ values }), goTemplate);
  const result = await importArgoCD([set, clusterSecret('a', managed, { json: '{"a":1}', id: '12' })]);
  expect((await result.releaseOn({ name: 'a' })).values).toEqual({ json: '{"a":1}', id: '12' });
});

test('conditions on labels, also in a templatePatch, hold for clusters that join later', async () => {
  const values =
    '{{ if eq .metadata.labels.env "prod" }}ha: true{{ else }}debug: true{{ end }}\ntier: {{ .metadata.labels.tier | default "free" | quote }}';
  const templatePatch = '{{ if .metadata.labels.canary }}spec: { source: { targetRevision: 2.0.0 } }{{ end }}';
  const result = await importArgoCD(
    applicationSet([clusters()], withHelm({ values }), { ...goTemplate, templatePatch }),
  );
  expect(result.addons).toHaveLength(1);
  const on = async (labels) => {
    const release = await result.releaseOn({ name: 'late', labels });
    return [release.chartVersion, release.values];
  };
  expect(await on({})).toEqual(['1.0.0', { debug: true, tier: 'free' }]);
  expect(await on({ env: 'prod', canary: '' })).toEqual(['1.0.0', { ha: true, tier: 'free' }]);
  expect(await on({ env: 'prod', canary: 'yes', tier: 'gold' })).toEqual(['2.0.0', { ha: true, tier: 'gold' }]);
});

test('clusters for which the template is broken are not selected', async () => {
  const generators = [
    clusters(managed),
    clusters({ size: 'small' }, { tag: 'a' }),
    clusters({ size: 'large' }, { tag: 'b' }),
  ];
  const result = await importArgoCD(
    applicationSet([{ merge: { mergeKeys: ['server'], generators } }], withHelm({ values: 'tag: {{values.tag}}' })),
  );
  const on = async (size) => (await result.releaseOn({ name: 'late', labels: { ...managed, size } }))?.values;
  expect([result.status, await on('small'), await on('large'), await on('other')]).toEqual([
    0,
    { tag: 'a' },
    { tag: 'b' },
    undefined,
  ]);
});

test("a list gives each of its clusters its values, under the generator's own template and selector", async () => {
  const elements = ['dev', 'prod', 'old'].map((name, index) => ({ name, values: { replicas: `${index + 1}` } }));
  const list = { elements, template: { metadata: {}, spec: { project: '', source: { targetRevision: '2.0.0' } } } };
  const selector = { matchExpressions: [{ key: 'values.replicas', operator: 'NotIn', values: ['3'] }] };
  const result = await importArgoCD(
    applicationSet([{ list, selector }], withHelm({ values: 'replicas: {{values.replicas}}' })),
  );
  expect(result.addons).toHaveLength(1);
  expect(await result.releaseOn({ name: 'prod' })).toMatchObject({ chartVersion: '2.0.0', values: { replicas: 2 } });
  expect(await result.releaseOn({ name: 'old' })).toBeUndefined();
});

test('a list may name more clusters than one list in CEL holds', async () => {
  const elements = Array.from({ length: 1100 }, (_, index) => ({ name: `c${index}`, size: `${index % 3}` }));
  const result = await importArgoCD(applicationSet([{ list: { elements } }], withHelm({ values: 'size: {{size}}' })));
  const on = async (name) => (await result.releaseOn({ name }))?.values.size;
  expect([await on('c0'), await on('c1099'), await on('c1100')]).toEqual([0, 1, undefined]);
});

test('a list that is merged over the clusters changes only those that it names', async () => {
  const list = { elements: [{ name: 'special', 'values.size': 'large' }] };
  const merge = { mergeKeys: ['name'], generators: [clusters(managed, { size: 'small' }), { list }] };
  const result = await importArgoCD(applicationSet([{ merge }], withHelm({ values: 'size: {{values.size}}' })));
  const on = async (name, labels = managed) => (await result.releaseOn({ name, labels }))?.values.size;
  expect([await on('special'), await on('other'), await on('special', {})]).toEqual(['large', 'small', undefined]);
});

test('a matrix of 30 charts and the clusters that enable each gives 30 Addons', async () => {
  const elements = Array.from({ length: 30 }, (_, index) => ({ chart: `chart${index}` }));
  const generators = [{ list: { elements } }, clusters({ 'enable-{{.chart}}': 'true' }, { owner: '{{.name}}' })];
  const set = applicationSet(
    [{ matrix: { generators } }],
    withHelm({ releaseName: '{{.chart}}', values: 'owner: {{.values.owner}}' }, { chart: '{{.chart}}' }),
    goTemplate,
  );
  set.spec.template.metadata.name = '{{.chart}}-{{.name}}';
  const result = await importArgoCD(set);
  expect(result.addons).toHaveLength(30);
  expect(await result.releaseOn({ name: 'late', labels: { 'enable-chart7': 'true' } })).toMatchObject({
    addon: 'chart7',
    name: 'chart7',
    values: { owner: 'late' },
  });
});

test('Git generators read the checkout', async () => {
  const directories = [{ path: 'apps/old', exclude: true }, { path: 'apps/*' }];
  const generators = [
    { git: { repoURL, files: [{ path: 'clusters/*.json' }], pathParamPrefix: 'of' } },
    { git: { repoURL, directories } },
  ];
  const destination = { name: '{{cluster.name}}', namespace: '{{path.basename}}-{{of.path[1]}}' };
  const set = applicationSet([{ matrix: { generators } }], { source: { repoURL, path: '{{path}}' }, destination });
  set.spec.template.metadata.name = '{{path.basename}}-{{cluster.name}}';
  const result = await importArgoCD(set, {
    'clusters/eu/a.json': '{"cluster":{"name":"a"}}',
    'clusters/us/b.json': '{"cluster":{"name":"b"}}',
    ...Object.fromEntries(['one', 'two', 'old', '.hidden'].map((name) => [`apps/${name}/x.yaml`, configMap('x')])),
  });
  expect(result.addons.map(({ metadata }) => metadata.name)).toEqual(['one', 'two']);
  expect((await result.deliveredTo({ name: 'b' })).objects.map(({ metadata }) => metadata.namespace)).toEqual([
    'one-us',
    'two-us',
  ]);
});

test('a path that depends on a label is converted for each folder that exists', async () => {
  const set = applicationSet([clusters(managed)], { source: { repoURL, path: 'overlays/{{metadata.labels.env}}' } });
  const result = await importArgoCD(set, {
    'overlays/dev/a.yaml': configMap('dev'),
    'overlays/prod/a.yaml': configMap('prod'),
  });
  const on = async (env) =>
    (await result.deliveredTo({ labels: { ...managed, env } })).objects.map(({ metadata }) => metadata.name);
  expect([result.addons.length, await on('dev'), await on('prod'), await on('other')]).toEqual([
    1,
    ['dev'],
    ['prod'],
    [],
  ]);
});

test('RollingSync becomes a Sequence, in which a cluster of no step waits for approval', async () => {
  const step = (env, maxUpdate = undefined) => ({
    matchExpressions: [{ key: 'stage', operator: 'In', values: [env] }],
    maxUpdate,
  });
  const strategy = {
    type: 'RollingSync',
    rollingSync: { steps: [step('dev'), step('qa', 0), step('edge', '10%'), step('prod', '50%')] },
  };
  const set = applicationSet([clusters(managed)], withHelm({}), {
    strategy,
    labels: { stage: '{{metadata.labels.env}}' },
  });
  const secrets = ['prod', 'prod', 'prod', 'edge'].map((env, index) => clusterSecret(`c${index}`, { ...managed, env }));
  const result = await importArgoCD([set, ...secrets]);
  const { stages } = result.named('Sequence', result.addons[0].spec.sequence).spec;
  const stageOf = (labels) => {
    const { name, approval, maxConcurrency } = stages.find(({ selector = {} }) =>
      selects(selector, { name: 'late', labels }),
    );
    return [name, approval, maxConcurrency];
  };
  expect([{ env: 'dev' }, { env: 'qa' }, { env: 'edge' }, { env: 'prod' }, { env: 'other' }, {}].map(stageOf)).toEqual([
    ['dev', undefined, undefined],
    ['qa', true, undefined],
    ['edge', undefined, '10%'],
    ['prod', undefined, 1],
    ['manual', true, undefined],
    ['manual', true, undefined],
  ]);
});

test.each([
  [
    [{ merge: { mergeKeys: ['server'], generators: [clusters(), clusters(managed, { at: '{{ now }}' })] } }],
    {},
    'values.at: uses now',
  ],
  [[{ pullRequest: {} }], {}, 'generators[0].pullRequest: is not supported'],
  [[{ matrix: { generators: [clusters(), clusters()] } }], {}, 'pairs each cluster with others'],
  [[clusters()], { destination: { name: 'hub', namespace: 'apps' } }, 'is not the cluster that the generator gives'],
  [[clusters()], withHelm({ values: 'a: {{ now }}' }), 'helm.values: uses now, which is not supported'],
  [[clusters()], withHelm({ values: '{{ if .name }}' }), 'without its {{ end }}'],
  [
    [
      {
        merge: {
          mergeKeys: ['server'],
          generators: [clusters(), ...Array.from({ length: 30 }, (_, at) => clusters({ [`l${at}`]: 'x' }))],
        },
      },
    ],
    {},
    'more than 1000 kinds of cluster',
  ],
])('case %# is refused', async (generators, spec, message) => {
  const { status, stderr, addons } = await importArgoCD(
    applicationSet(generators, { ...withHelm({}), ...spec }, goTemplate),
  );
  expect([status, addons]).toEqual([1, []]);
  expect(stderr).toContain(message);
});
