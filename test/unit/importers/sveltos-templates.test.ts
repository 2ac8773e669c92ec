import { describe, expect, test } from 'vitest';
import { compileCondition } from '../../../src/model/expressions/gate-condition.ts';
import { formatProblem } from '../../../src/model/reporting/errors.ts';
import { toYaml } from '../../../src/yaml/index.ts';
import { fromStdin, loadSource } from '../../support/inputs/bundles.ts';
import { deliveredBy } from '../../support/inputs/imported.ts';
import { asTemplate, configMap, sveltos } from '../../support/inputs/sveltos.ts';

const chart = {
  repositoryURL: 'oci://example.com/charts',
  chartName: 'web',
  chartVersion: '1.0.0',
  releaseName: 'web',
  releaseNamespace: 'web',
};
const profile = (spec) =>
  sveltos('ClusterProfile', 'web', { clusterSelector: { matchLabels: { env: 'prod' } }, ...spec });
const withChart = (more, spec) => profile({ helmCharts: [{ ...chart, ...more }], ...spec });
const secret = (name, stringData) => ({ apiVersion: 'v1', kind: 'Secret', metadata: { name }, stringData });
const account = (name) => ({ apiVersion: 'v1', kind: 'ServiceAccount', metadata: { name } });

const load = (...documents) => loadSource(fromStdin(documents.map(toYaml).join('---\n')));
const on = (bundle, name, labels = {}, vars = {}) =>
  deliveredBy(bundle, { name, labels: { env: 'prod', ...labels }, vars });
const valuesOn = async (...cluster) => (await on(...cluster)).releases[0]?.values;
const specOf = ({ resources }) => resources.find(({ resource }) => resource.kind === 'Addon').resource.spec;
const refusalOf = ({ problems }) => problems.map(formatProblem).join('\n');

describe('a template', () => {
  const labels = { region: 'eu', size: '3', ha: 'true', 'example.com/zone': 'b' };
  const vars = { cidrs: ['10.0.0.0/16', '10.1.0.0/16'], none: [], pools: [{ name: 'x', ports: [80] }], port: 443 };
  const filled = async (values) => (await valuesOn(await load(withChart({ values })), 'shop-1', labels, vars)).a;

  test.each([
    ['a: {{ .Cluster.metadata.name }}', 'shop-1'],
    ['a: {{.Cluster.metadata.name}}.{{ .Cluster.metadata.labels.region }}.example.com', 'shop-1.eu.example.com'],
    ['a: "{{ index .Cluster.metadata.labels "example.com/zone" }}"', 'b'],
    ['a: {{ .Cluster.metadata.labels.size }}', 3],
    ['a: [{{ (index .Cluster.metadata.labels `ha`) }}]', [true]],
    ['a: {{ .Cluster.metadata.labels.size | quote }}', '3'],
    ["a: '{{ .Cluster.metadata.labels.size }}'", '3'],
    ['a: {{ index .Cluster.metadata.labels "none" | default "x" | upper }}', 'X'],
    ['a: {{ default 2 (index .Cluster.metadata.labels "none") }}', 2],
    ['a: |\n  in {{ .Cluster.metadata.labels.region -}}  , {{- /* a note */}} then\n', 'in eu, then\n'],
    ['a: "{{`{{ $labels.job }}`}}"', '{{ $labels.job }}'],
    ['a: ${{ .Cluster.metadata.labels.size }}', '$3'],
    ['a: ${{ "{{" }} x }}', '${{ x }}'],
    ['a: {{ .Cluster.spec.port }}', 443],
    ['a: "{{ .Cluster.spec.port }}"', '443'],
    ['a: {{ .Cluster.spec.network.mtu | default 1500 }}', 1500],
    [
      '{{ $r := .Cluster.metadata.labels.region }}a: {{ if eq $r "us" }}1{{ else if ne $r "ap" }}2{{ else }}3{{ end }}',
      2,
    ],
    ['a: {{ if and .Cluster.metadata.labels.ha (not (index .Cluster.metadata.labels "x")) }}1{{ end }}', 1],
    ['{{ $a := 1 }}{{ with "text" }}{{ $a = . }}{{ end }}a: {{ $a | b64enc }}', 'dGV4dA=='],
    [
      'a:\n{{ range $cidr := .Cluster.spec.cidrs }}\n  - cidr: {{ $cidr }}\n    more: { text: "}}", count: 1 }\n{{ end }}',
      vars.cidrs.map((cidr) => ({ cidr, more: { text: '}}', count: 1 } })),
    ],
    [
      'a:\n- first\n{{- range .Cluster.spec.cidrs }}\n- to {{ . }}\n{{- end }}',
      ['first', 'to 10.0.0.0/16', 'to 10.1.0.0/16'],
    ],
    [
      'a:\n{{- range .Cluster.spec.pools }}\n- name: {{ .name }}\n  ports:\n  {{- range .ports }}\n  - {{ . }}\n  {{- end }}\n{{- end }}',
      vars.pools,
    ],
    ['a:\n{{- range .Cluster.spec.none }}\n- {{ . }}\n{{- end }}', null],
  ])('%j gives %j', async (text, expected) => {
    expect(await filled(text)).toEqual(expected);
  });

  test.each([
    ['a: {{ if .Cluster.spec.paused }}1{{ end }}', '{{ if .Cluster.spec.paused }} is not supported'],
    ['a: {{ .InfrastructureProvider.spec.region }}', 'Sluice has nothing for .InfrastructureProvider'],
    ['a: {{ .Cluster.metadata.name | b64enc }}', 'cannot take what differs by cluster'],
    ['a: {{ sha256sum "x" }}', 'the functions that can be converted are'],
    ['a: "{{ range .Cluster.spec.cidrs }}{{ . }},{{ end }}"', 'not exactly one item of a list'],
    ['a:\n{{ range .Cluster.spec.cidrs }}\n- 1\n- 2\n{{ end }}', 'not exactly one item of a list'],
    ['{{ .Cluster.metadata.name }}: 1', 'in a key'],
    ['a: {{ .Cluster.metadata.name', 'never closed'],
    ['a: {{ if true }}', 'without its {{ end }}'],
  ])('%j is refused', async (text, cause) => {
    await expect(filled(text)).rejects.toThrow(cause);
  });

  test('gives the placeholders of earlier releases, so that applying the same profile makes no revision', async () => {
    const values =
      'a: {{ .Cluster.metadata.name }}\nb: {{ .Cluster.metadata.labels.x | default 2 | upper }}-b\nc: {{ .Cluster.metadata.labels.x }}';
    expect(specOf(await load(withChart({ values }))).helmCharts[0].values).toEqual({
      a: `$\{{ cluster.name }}`,
      b: `$\{{ cluster.labels[?"x"].orValue("2").upperAscii() }}-b`,
      c: `$\{{ scalar(cluster.labels["x"]) }}`,
    });
  });

  test("reads a SveltosCluster's data and annotations from its vars", async () => {
    const values = 'a: {{ .Cluster.spec.data.tier }}-{{ index .Cluster.metadata.annotations "example.com/id" }}';
    const cluster = sveltos(
      'SveltosCluster',
      'a',
      { data: { tier: 'gold' } },
      { annotations: { 'example.com/id': '7' } },
    );
    const bundle = await load(withChart({ values }), cluster);
    const { spec } = bundle.resources.find(({ resource }) => resource.kind === 'Cluster').resource;
    expect(await valuesOn(bundle, 'a', {}, spec.vars)).toEqual({ a: 'gold-7' });
    expect(bundle.findings.map(({ code }) => code)).toContain('VariableNeeded');
  });

  test('that chooses by a label becomes overrides, also for clusters without that label', async () => {
    const choice = (early, other) =>
      `{{ if eq (index .Cluster.metadata.labels "ring") "early" }}${early}{{ else }}${other}{{ end }}`;
    const bundle = await load(
      withChart({ chartVersion: choice('2.0.0', '1.0.0'), values: choice('debug: true', 'size: 2') }),
    );
    const results = await Promise.all([{ ring: 'early' }, { ring: 'late' }, {}].map((each) => on(bundle, 'a', each)));
    expect(results.map(({ releases: [{ chartVersion, values }] }) => [chartVersion, values])).toEqual([
      ['2.0.0', { debug: true }],
      ['1.0.0', { size: 2 }],
      ['1.0.0', { size: 2 }],
    ]);
  });
});

describe('a name with a template', () => {
  const named = (kind, name, more) => ({ kind, name, namespace: 'default', ...more });

  test('gives each cluster its own ConfigMap, and the others nothing', async () => {
    const bundle = await load(
      profile({
        policyRefs: [named('ConfigMap', '{{ .Cluster.metadata.labels.region }}-{{ .Cluster.metadata.name }}')],
      }),
      configMap('eu-west-a', { a: toYaml(account('one')) }),
      configMap('us-b', { a: toYaml(account('{{ .Cluster.metadata.name }}')).replace(/['"]/g, '') }, asTemplate),
    );
    const clusters = [
      ['a', 'eu-west'],
      ['west-a', 'eu'],
      ['b', 'us'],
      ['a', 'us'],
    ];
    const results = await Promise.all(clusters.map(([name, region]) => on(bundle, name, { region })));
    expect(results.map(({ objects }) => objects)).toEqual([[account('one')], [account('one')], [account('b')], []]);
    expect(bundle.findings.map(({ code }) => code)).toEqual(['ClustersNarrowed']);
  });

  test('of an optional ConfigMap leaves the other clusters their own values', async () => {
    const valuesFrom = [named('ConfigMap', 'web-{{ .Cluster.metadata.name }}', { optional: true })];
    const bundle = await load(withChart({ values: 'size: 1', valuesFrom }), configMap('web-a', { values: 'size: 5' }));
    expect([await valuesOn(bundle, 'a'), await valuesOn(bundle, 'b')]).toEqual([{ size: 5 }, { size: 1 }]);
  });

  test('serves a fleet with more names than a list in CEL can hold', async () => {
    const valuesFrom = [named('ConfigMap', '{{ .Cluster.metadata.name }}')];
    const configMaps = Array.from({ length: 1100 }, (_, at) => configMap(`c${at}`, { values: `odd: ${at % 2}` }));
    const bundle = await load(withChart({ valuesFrom }), ...configMaps);
    expect([await valuesOn(bundle, 'c1099'), await valuesOn(bundle, 'c1100')]).toEqual([{ odd: 1 }, undefined]);
  });

  test('of a Secret stays a placeholder', async () => {
    const bundle = await load(
      withChart({ valuesFrom: [named('Secret', 'web-{{ .Cluster.metadata.name }}')] }),
      secret('web-a', { values: 'word: one' }),
      secret('web-b', { values: 'word: two' }),
    );
    expect(specOf(bundle).helmCharts[0].valuesFrom).toEqual([
      { secretRef: { name: `web-$\{{ cluster.name }}`, key: 'values' } },
    ]);
    expect(await valuesOn(bundle, 'b')).toEqual({ word: 'two' });
  });
});

describe('templateResourceRefs', () => {
  const refs = (kind, name) => ({
    templateResourceRefs: [{ identifier: 'It', resource: { apiVersion: 'v1', kind, name } }],
  });

  test("read each cluster's ConfigMap from the files", async () => {
    const bundle = await load(
      withChart({ values: '{{ (getResource "It").data.values }}' }, refs('ConfigMap', '{{ .Cluster.metadata.name }}')),
      configMap('a', { values: 'size: 1\nsame: true' }),
      configMap('b', { values: 'size: 2\nsame: true' }),
    );
    expect(await Promise.all(['a', 'b', 'c'].map((name) => valuesOn(bundle, name)))).toEqual([
      { size: 1, same: true },
      { size: 2, same: true },
      undefined,
    ]);
  });

  test("never copy a Secret's data into values", async () => {
    const values = 'word: {{ (getResource "It").data.word | b64dec }}';
    const refusal = refusalOf(
      await load(withChart({ values }, refs('Secret', 'keys')), secret('keys', { word: 'hunter2' })),
    );
    expect(refusal).toContain('spec.helmCharts[0].values: reads a Secret');
    expect(refusal).not.toContain('hunter2');
  });
});

test('patches go to each chart, and one that turns drift detection off excludes its target', async () => {
  const target = { kind: 'Deployment', name: 'web' };
  const path = '/metadata/annotations/projectsveltos.io~1driftDetectionIgnore';
  const bundle = await load(
    withChart(
      {},
      {
        patches: [{ target, patch: `- { op: add, path: ${path}, value: "{{ .Cluster.metadata.name }}" }` }],
        patchesFrom: [{ kind: 'ConfigMap', name: 'more-{{ .Cluster.metadata.name }}', optional: true }],
      },
    ),
    configMap('more-a', { one: toYaml({ target, patch: 'spec: { replicas: 2 }' }) }),
  );
  const own = (value) => ({ target, patch: [{ op: 'add', path, value }] });
  expect((await on(bundle, 'a')).releases[0].patches).toEqual([own('a'), { target, patch: { spec: { replicas: 2 } } }]);
  expect((await on(bundle, 'b')).releases[0].patches).toEqual([own('b')]);
  expect(specOf(bundle).driftExclusions).toEqual([{ paths: [''], target }]);
});

test('a public key becomes verify', async () => {
  const signatureVerification = { provider: 'PublicKey', secretRef: { name: 'signers', namespace: 'keys' } };
  const { verify } = specOf(await load(withChart({ signatureVerification }))).helmCharts[0];
  expect(verify).toEqual({ cosign: { secretRef: { name: 'signers' } } });
});

test('checks in CEL become a health rule, which passes what they do not select', async () => {
  const check = (more) => ({ group: 'apps', kind: 'Deployment', featureID: 'Helm', ...more });
  const validateHealths = [
    check({
      labelFilters: [{ key: 'tier', operation: 'Equal', value: 'resource' }],
      evaluateCEL: [{ rule: 'resource.status.ready == 2' }, { rule: 'resource.status.resource == "resource"' }],
    }),
    check({ namespace: 'web', evaluateCEL: [{ rule: 'resource.status.ready > 0' }] }),
  ];
  const [rule, ...others] = specOf(await load(withChart({}, { validateHealths }))).health;
  const isHealthy = (metadata, ready, resource = '') =>
    compileCondition('cel', rule.healthy, { name: 'a', labels: {} })({
      object: { metadata, status: { ready, resource } },
    }).value;
  const selected = { namespace: 'web', labels: { tier: 'resource' } };
  expect([rule.group, rule.kind, others]).toEqual(['apps', 'Deployment', []]);
  expect([isHealthy(selected, 2), isHealthy(selected, 1), isHealthy(selected, 1, 'resource')]).toEqual([
    true,
    false,
    true,
  ]);
  expect([isHealthy({ namespace: 'web' }, 0), isHealthy({ namespace: 'other' }, 0)]).toEqual([false, true]);
});
