import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { parseAllDocuments } from 'yaml';
import { changeKinds } from '../../../src/changes/index.ts';
import { selects } from '../../../src/model/expressions/selector.ts';
import { formatProblem } from '../../../src/model/reporting/errors.ts';
import { validate } from '../../../src/operations/apply/validate.ts';
import { render } from '../../../src/operations/files/render.ts';
import { SqliteStore } from '../../../src/store/sqlite/store.ts';
import { systemClock } from '../../../src/system/time/clock.ts';
import { toYaml } from '../../../src/yaml/index.ts';
import { fromStdin, loadSource } from '../../support/inputs/bundles.ts';
import { asTemplate, configMap, sveltos } from '../../support/inputs/sveltos.ts';
import { upstreamFolder } from '../../support/sandbox/upstream.ts';

const upstream = join(upstreamFolder, 'sveltos');

const textOf = (documents) => documents.map((each) => (typeof each === 'string' ? each : toYaml(each))).join('---\n');
const loadDocuments = (documents) => loadSource(fromStdin(textOf(documents)));

/** What the loader makes of the documents, once `validate` has accepted it. */
async function imported(...documents) {
  const { items, findings } = await render(changeKinds, { bundle: await loadDocuments(documents), secrets: true });
  const store = await SqliteStore.ephemeral(systemClock);
  await validate({ store, kinds: changeKinds, clock: systemClock }, await loadDocuments(items)).finally(() =>
    store.close(),
  );
  const named = Object.fromEntries(items.map((each) => [`${each.kind}/${each.metadata.name}`, each]));
  return { ...JSON.parse(JSON.stringify(named)), findings };
}

const problemsOf = async (...documents) => (await loadDocuments(documents)).problems;

const release = { releaseName: 'policy', releaseNamespace: 'guard', chartVersion: 'v1.2.3' };
const chart = (more) => ({
  ...release,
  repositoryURL: 'https://charts.example.com',
  repositoryName: 'acme',
  chartName: 'acme/policy',
  ...more,
});
const clusterSelector = { matchLabels: { env: 'prod' } };
const profile = (spec, name = 'policy') =>
  sveltos('ClusterProfile', name, { clusterSelector, helmCharts: [chart()], ...spec });
const withChart = (more) => profile({ helmCharts: [chart(more)] });
const specOf = async (...documents) => (await imported(...documents))['Addon/policy'].spec;
const secret = (name, stringData) => ({
  apiVersion: 'v1',
  kind: 'Secret',
  metadata: { name, namespace: 'default' },
  stringData,
});
const ref = (kind, name, more) => ({ kind, name, namespace: 'default', ...more });
const plain = {
  clusterSelector,
  helmCharts: [{ ...release, repositoryURL: 'https://charts.example.com', chartName: 'policy' }],
};

describe('a profile', () => {
  test.each([
    [{}, {}],
    [{ syncMode: 'Continuous', tier: 100, reloader: false, continueOnConflict: false, patches: [], maxUpdate: 0 }, {}],
    [{ syncMode: 'ContinuousWithDriftDetection' }, { drift: 'Correct' }],
    [{ syncMode: 'DryRun' }, { mode: 'Observe' }],
    [{ stopMatchingBehavior: 'LeavePolicies' }, { onWithdraw: 'Leave' }],
    [{ stopMatchingBehavior: 'WithdrawPolicies' }, { onWithdraw: 'Uninstall' }],
    [{ dependsOn: ['certificates'] }, { dependsOn: ['certificates'] }],
    [
      { driftExclusions: [{ paths: ['/spec/replicas'], target: { kind: 'Deployment', name: 'web-.*' } }] },
      { driftExclusions: [{ paths: ['/spec/replicas'], target: { kind: 'Deployment', name: 'web-.*' } }] },
    ],
  ])('with %j becomes an Addon with %j', async (given, expected) => {
    expect(await specOf(profile(given))).toEqual({ ...plain, ...expected });
  });

  test.each([[undefined], [{}], [{ matchLabels: {} }], [{ matchExpressions: [] }]])(
    'with the selector %j selects nothing',
    async (empty) => {
      const { clusterSelector } = await specOf(profile({ clusterSelector: empty }));
      expect(selects(clusterSelector, { name: 'any', labels: {} })).toBe(false);
    },
  );

  test('with maxUpdate follows a Sequence of its own', async () => {
    const result = await imported(profile({ maxUpdate: '30%' }));
    expect(result['Addon/policy'].spec.sequence).toBe('policy.stages');
    expect(result['Sequence/policy.stages'].spec.stages).toEqual([{ name: 'all', maxConcurrency: '30%' }]);
  });

  test.each([
    [{ repositoryName: undefined }, 'https://charts.example.com', 'policy'],
    [{ repositoryName: undefined, chartName: 'policy' }, 'https://charts.example.com', 'policy'],
    [{ repositoryURL: 'oci://example.com/charts' }, 'oci://example.com/charts', 'policy'],
    [{ repositoryURL: 'oci://example.com', chartName: 'team/policy' }, 'oci://example.com', 'team/policy'],
    [
      { repositoryURL: 'oci://example.com/a', chartName: 'oci://example.com/a/policy' },
      'oci://example.com/a',
      'policy',
    ],
  ])('finds the chart of %j', async (given, repositoryURL, chartName) => {
    expect((await specOf(withChart(given))).helmCharts).toEqual([{ ...release, repositoryURL, chartName }]);
  });

  test('keeps the options of helm, and names those that it has no need of', async () => {
    const options = {
      wait: true,
      timeout: '7m30s',
      skipCRDs: true,
      disableHooks: true,
      runTests: true,
      labels: { team: 'a' },
      installOptions: { createNamespace: false, takeOwnership: true },
      upgradeOptions: { force: true, maxHistory: 4 },
      uninstallOptions: { keepHistory: true, deletionPropagation: 'foreground' },
    };
    const registryCredentialsConfig = { plainHTTP: true, credentials: { name: 'login', namespace: 'default' } };
    const result = await imported(
      withChart({ options, registryCredentialsConfig }),
      secret('login', { username: 'a', password: 'b' }),
    );
    const { spec } = result['Addon/policy'];
    expect(spec).toMatchObject({ timeout: '7m30s', takeOwnership: true });
    expect(spec.helmCharts[0]).toMatchObject({ plainHTTP: true, credentials: { secretRef: { name: 'login' } } });
    expect(spec.helmCharts[0].options).toEqual({
      createNamespace: false,
      skipCRDs: true,
      disableHooks: true,
      test: true,
      force: true,
      labels: { team: 'a' },
      maxHistory: 4,
      keepHistory: true,
      deletionPropagation: 'foreground',
    });
    expect(result.findings.map(({ message }) => message)).toEqual([expect.stringContaining('options.wait')]);
  });

  test('takes values from what is alongside, templates last, and leaves secrets in their Secret', async () => {
    const valuesFrom = [
      ref('ConfigMap', 'local'),
      ref('Secret', 'keys'),
      ref('ConfigMap', 'shared'),
      ref('ConfigMap', 'none', { optional: true }),
    ];
    const result = await imported(
      withChart({ values: 'size: 1', valuesFrom }),
      configMap('local', { values: 'name: {{ .Cluster.metadata.name }}' }, asTemplate),
      configMap('shared', { values: 'alert: "{{ .Labels.job }}"' }),
      secret('keys', { values: 'token: hunter2' }),
    );
    expect(result['Addon/policy'].spec.helmCharts[0].valuesFrom).toEqual([
      { secretRef: { name: 'keys', key: 'values' } },
      { values: { alert: '{{ .Labels.job }}' } },
      { values: { name: `$\{{ cluster.name }}` } },
    ]);
    expect(result.findings.map(({ code }) => code)).toEqual(['OptionalLeftOut']);
  });

  test('delivers its policyRefs as manifests, and a Secret by reference', async () => {
    const object = (name) => ({ apiVersion: 'v1', kind: 'ServiceAccount', metadata: { name }, unheardOf: [1] });
    const spec = await specOf(
      profile({ helmCharts: undefined, policyRefs: [ref('ConfigMap', 'accounts'), ref('Secret', 'pull')] }),
      configMap('accounts', {
        'b.yaml': textOf([object('c')]),
        'a.yaml': textOf(['', object('a'), { kind: 'List', items: [object('b')] }]),
      }),
      secret('pull', { 'pull.yaml': 'hunter2' }),
    );
    expect(spec.manifests).toEqual([
      ...['a', 'b', 'c'].map((name) => ({ inline: object(name) })),
      { secretRef: { name: 'pull', key: 'pull.yaml' } },
    ]);
  });

  test('of a namespace is named after it, and reaches only its clusters', async () => {
    const result = await imported(
      sveltos('Profile', 'policy', { ...profile({ dependsOn: ['base'] }).spec }, { namespace: 'shop' }),
      ...['shop', 'bank'].map((namespace) =>
        sveltos('SveltosCluster', `${namespace}-1`, {}, { namespace, labels: { env: 'prod' } }),
      ),
    );
    const { clusterSelector, dependsOn } = result['Addon/shop.policy'].spec;
    expect(['shop-1', 'bank-1'].filter((name) => selects(clusterSelector, result[`Cluster/${name}`].metadata))).toEqual(
      ['shop-1'],
    );
    expect(dependsOn).toEqual(['shop.base']);
  });

  test('comes after an earlier tier of its release, and depends on any other', async () => {
    const tier = (env, dependsOn) => profile({ clusterSelector: { matchLabels: { env } }, dependsOn }, `policy-${env}`);
    const base = profile({ helmCharts: [chart({ releaseName: 'base' })] }, 'base');
    const result = await imported(tier('prod', ['policy-dev', 'base']), base, tier('dev'));
    expect(result['Addon/policy-prod'].spec).toMatchObject({ after: ['addon/policy-dev'], dependsOn: ['base'] });
    expect(result.findings.map(({ message }) => message)).toEqual([
      expect.stringContaining('Sveltos would have installed policy-dev on the clusters of policy-prod'),
    ]);
  });

  const some = [{ name: 'x' }];
  test.each([
    ...['clusterRefs', 'setRefs'].map((field) => [`spec.${field}`, profile({ [field]: some })]),
    ['spec.neverHeardOf', profile({ neverHeardOf: true })],
    ['spec.kustomizationRefs[0].kind', profile({ kustomizationRefs: [ref('ConfigMap', 'archive')] })],
    ['spec.patchesFrom[0]', profile({ patchesFrom: [ref('Secret', 'patches')] })],
    [
      'spec.validateHealths[0].script',
      profile({ validateHealths: [{ kind: 'Pod', script: 'return', evaluateCEL: [{ rule: 'true' }] }] }),
    ],
    ['spec.tier', profile({ tier: 50 })],
    ['spec.syncMode', profile({ syncMode: 'OneTime' })],
    ['spec', profile({ helmCharts: [] })],
    ['apiVersion', { ...profile(), apiVersion: undefined }],
    ['kind', sveltos('EventSource', 'policy', {})],
    ['spec.dependsOn[0]', profile({ dependsOn: ['not_a_name'] })],
    ['spec.policyRefs[0]', profile({ policyRefs: [ref('ConfigMap', 'elsewhere')] })],
    ['spec.policyRefs[0]', profile({ policyRefs: [ref('GitRepository', 'flux')] })],
    ['spec.policyRefs[0].name', profile({ policyRefs: [ref('ConfigMap', '{{ .Cluster.metadata.name }}')] })],
    [
      'spec.policyRefs[0].deploymentType',
      profile({ policyRefs: [ref('ConfigMap', 'x', { deploymentType: 'Local' })] }),
    ],
    ['spec.helmCharts[0].helmChartAction', withChart({ helmChartAction: 'Uninstall' })],
    [
      'spec.helmCharts[0].signatureVerification.provider',
      withChart({ signatureVerification: { provider: 'Keyless' } }),
    ],
    ['spec.helmCharts[0].repositoryURL', withChart({ repositoryURL: 'gitrepository://flux/charts/policy' })],
    ['spec.helmCharts[0].chartVersion', withChart({ chartVersion: '{{ .Cluster.metadata.labels.version }}' })],
    ['spec.helmCharts[0].values', withChart({ values: 'a: {{ .Cluster.status.ready }}' })],
    ['spec.helmCharts[0].valuesFrom[0]', withChart({ valuesFrom: [ref('Secret', 'elsewhere')] })],
    [
      'spec.helmCharts[0].options.installOptions.disableHooks',
      withChart({ options: { installOptions: { disableHooks: true } } }),
    ],
    [
      'spec.helmCharts[0].registryCredentialsConfig.insecureSkipTLSVerify',
      withChart({ registryCredentialsConfig: { insecureSkipTLSVerify: true } }),
    ],
    ['spec.pullMode', sveltos('SveltosCluster', 'a', { pullMode: true })],
    [
      'spec.activeWindow.from',
      sveltos('SveltosCluster', 'a', { activeWindow: { from: '0 2 1 * *', to: '0 6 * * *' } }),
    ],
  ])('is refused for its %s', async (field, document) => {
    expect((await problemsOf(document)).map((each) => each.field)).toEqual([field]);
  });
});

test('a ClusterPromotion becomes a Sequence, and an Addon for the clusters of its stages', async () => {
  const stages = [
    { name: 'dev', clusterSelector: { matchLabels: { env: 'dev' } }, trigger: { auto: { delay: '1.5h' } } },
    { name: 'staging', clusterSelector: { matchLabels: { env: 'staging', ring: '1' } }, trigger: { manual: {} } },
    { name: 'prod', clusterSelector: { matchExpressions: [{ key: 'live', operator: 'Exists' }] } },
  ];
  const result = await imported(
    sveltos('ClusterPromotion', 'policy', { profileSpec: { helmCharts: [chart()] }, stages }),
  );
  expect(result['Sequence/policy.stages'].spec.stages).toEqual([
    { name: 'dev', selector: stages[0].clusterSelector, soak: '1h30m' },
    { name: 'staging', selector: stages[1].clusterSelector },
    { name: 'prod', approval: true },
  ]);
  const isSelected = (labels) => selects(result['Addon/policy'].spec.clusterSelector, { name: 'any', labels });
  const labels = [{ env: 'dev' }, { env: 'staging', ring: '1' }, { live: '' }, { env: 'staging' }, {}];
  expect(labels.map(isSelected)).toEqual([true, true, true, false, false]);
});

test('a SveltosCluster keeps its kubeconfig, its pause and its window', async () => {
  const result = await imported(
    sveltos('SveltosCluster', 'a', { paused: true }, { namespace: 'default' }),
    secret('a-sveltos-kubeconfig', { config: '{}' }),
    sveltos('SveltosCluster', 'b', { paused: true, activeWindow: { from: '30 20 * * FRI,SUN', to: '0 7 * * 1,6' } }),
  );
  expect(result['Cluster/a'].spec.connection).toEqual({ secretRef: { name: 'a-sveltos-kubeconfig', key: 'config' } });
  expect(['a', 'b'].map((name) => result[`Cluster/${name}`].metadata.annotations)).toEqual([
    { 'sluice.dev/pause': 'true' },
    undefined,
  ]);
  expect(result['Cluster/b'].spec).toEqual({ connection: { context: 'b' }, maintenancePolicy: 'b.window' });
  expect(result['MaintenancePolicy/b.window'].spec.windows).toEqual([
    { start: '20:30', duration: '10h30m', recurrence: 'FREQ=WEEKLY;BYDAY=FR,SU' },
  ]);
});

// The cases above cover the same ground where Sveltos's own files are not at hand.
if (existsSync(upstream)) {
  describe("Sveltos's own files", () => {
    const folder = join(upstream, 'profiles');
    const promised =
      'clusterSelector syncMode helmCharts policyRefs dependsOn maxUpdate stopMatchingBehavior driftExclusions patches continueOnConflict'.split(
        ' ',
      );
    const beyondCharts = /signatureVerification|insecureSkipTLSVerify|valuesFrom|getResource/;

    test.each(readdirSync(folder))(
      '%s converts if it can, and else is refused by a field that it has',
      async (file) => {
        const text = readFileSync(join(folder, file), 'utf8');
        const [{ apiVersion, spec }, ...beside] = parseAllDocuments(text).map((document) => document.toJS());
        const isSelfContained = (spec.policyRefs ?? []).every(({ name }) =>
          beside.some(({ metadata }) => metadata.name === name),
        );
        const isPromised = Object.keys(spec).every((key) => promised.includes(key)) && !beyondCharts.test(text);
        const problems = await problemsOf(text);
        if (text.includes('provider: PublicKey')) {
          const key = secret('cosign-pubkey', { 'cosign.pub': 'key' });
          expect(Object.keys(await imported(text, key))).toContainEqual(expect.stringMatching(/^Addon\//));
        } else if (!apiVersion) {
          expect(problems.map(({ field }) => field)).toEqual(['apiVersion']);
        } else if (isSelfContained && isPromised && (spec.helmCharts || spec.policyRefs)) {
          expect(problems.map(formatProblem)).toEqual([]);
          expect(Object.keys(await imported(text))).toContainEqual(expect.stringMatching(/^Addon\//));
        } else {
          const written = (field) => field.match(/\w+/g).reduce((value, key) => value?.[key], { spec });
          expect(problems.filter(({ field }) => written(field) !== undefined)).not.toEqual([]);
        }
      },
    );

    test.each([
      [
        'config.projectsveltos.io_clusterprofiles.yaml',
        profile({ policyRefs: [ref('ConfigMap', 'none', { optional: true })] }),
      ],
      ['lib.projectsveltos.io_sveltosclusters.yaml', sveltos('SveltosCluster', 'a', {})],
    ])('every default of %s is accepted', async (file, document) => {
      const [definition] = parseAllDocuments(readFileSync(join(upstream, file), 'utf8'));
      const withDefaults = ({ properties = {}, items }, value) => {
        if (Array.isArray(value)) return value.map((item) => withDefaults(items, item));
        if (typeof value !== 'object') return value;
        const parts = Object.entries(properties).flatMap(([key, schema]) => {
          const part = value[key] ?? schema.default ?? (/ptions$/.test(key) ? {} : undefined);
          return part === undefined ? [] : [[key, withDefaults(schema, part)]];
        });
        return { ...value, ...Object.fromEntries(parts) };
      };
      const served = withDefaults(definition.toJS().spec.versions.at(-1).schema.openAPIV3Schema, document);
      expect(served).not.toEqual(document);
      expect(await problemsOf(served)).toEqual([]);
    });
  });
}
