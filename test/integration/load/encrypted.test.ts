import { dirname, join } from 'node:path';
import { describe, expect, onTestFinished, test } from 'vitest';
import { joinManifests } from '../../../src/changes/addon/spec/decrypted-manifests.ts';
import { changeKinds } from '../../../src/changes/index.ts';
import { desiredReleaseFor } from '../../../src/helm/release/render/desired.ts';
import { substitute } from '../../../src/model/expressions/substitution.ts';
import { formatProblem } from '../../../src/model/reporting/errors.ts';
import { rolloutType } from '../../../src/model/resources/rollout.ts';
import { tidy } from '../../../src/operations/run/housekeeping.ts';
import { fromDirectory } from '../../../src/sources/directory/directory.ts';
import { decryptWithSecret } from '../../../src/sources/sops/sops.ts';
import { SqliteStore } from '../../../src/store/sqlite/store.ts';
import { toYaml } from '../../../src/yaml/index.ts';
import { resource, workspace } from '../../support/cli/workspace.ts';
import { loadSource } from '../../support/inputs/bundles.ts';
import { ageKey } from '../../support/inputs/sops.ts';
import { clientPrograms } from '../../support/sandbox/programs.ts';

const key = await ageKey();
const decrypt = await decryptWithSecret({ name: 'keys', data: { 'a.agekey': key.identity } }, { env: key.env });
const env = { PATH: dirname((await clientPrograms()).kubectl) };
const cluster = { name: 'dev-1', labels: { environment: 'Dev' } };

const object = (kind, name, rest) => ({ apiVersion: 'v1', kind, metadata: { name }, ...rest });
const encryptData = (...objects) =>
  key.encrypt(objects.map(toYaml).join('---\n'), 'yaml', '--encrypted-regex=^(data|stringData)$');
const chart = { releaseName: 'a', releaseNamespace: 'a', repositoryURL: 'https://example.com', chartName: 'a' };
const withChart = (fields) =>
  resource('Addon', 'a', { clusterSelector: {}, helmCharts: [{ ...chart, chartVersion: '1.0.0', ...fields }] });
const withManifests = (path) => resource('Addon', 'a', { clusterSelector: {}, manifests: [{ path }] });

function folderWith(files) {
  const { root, write } = workspace();
  for (const [name, content] of Object.entries(files)) write(name, content);
  return (options) => loadSource(fromDirectory({ paths: [root], env, ...options }));
}

const problemsOf = async (files) => (await folderWith(files)({ decrypt })).problems.map(formatProblem).join('\n');

/** Loads a folder, and checks that the key makes no difference outside the Secrets. Every secret here has "hunter". */
async function load(files) {
  const loadFolder = folderWith(files);
  const [bundle, keyless] = [await loadFolder({ decrypt }), await loadFolder()];
  const outsideSecrets = ({ resources, content, secrets, problems }) => ({
    resources: resources.map((each) => each.resource),
    content: [...content.values()].map(String),
    secrets: secrets.map(({ name, data }) => [name, Object.keys(data)]),
    problems,
  });
  expect([bundle.problems, bundle.undecrypted]).toEqual([[], []]);
  expect(keyless.undecrypted).not.toEqual([]);
  expect(outsideSecrets(keyless)).toEqual(outsideSecrets(bundle));
  expect(JSON.stringify(outsideSecrets(bundle))).not.toMatch(/hunter|aHVudGVy/);
  const readerOf = ({ secrets }) => ({ get: async (name) => secrets.find((each) => each.name === name) });
  const { spec } = bundle.resources[0]?.resource ?? {};
  return {
    bundle,
    release: (from = bundle) =>
      desiredReleaseFor({ chart: {}, overrides: [], valuesFrom: [], ...spec.helmCharts[0] }, cluster, readerOf(from)),
    keyless,
    async manifests() {
      const stored = JSON.parse(bundle.content.get(spec.manifests[0].stored.content));
      return substitute(await joinManifests(stored, readerOf(bundle)), cluster);
    },
  };
}

test('an entry gives a namespace and labels to the objects under its path, whether or not they are encrypted', async () => {
  const entry = { path: 'm', namespace: 'web', commonMetadata: { labels: { team: 'a' } } };
  const { manifests } = await load({
    'a.yaml': resource('Addon', 'a', { clusterSelector: {}, manifests: [entry] }),
    'm/1.yaml': await encryptData(object('Secret', 'login', { stringData: { password: 'hunter2' } })),
    'm/2.yaml': object('Service', 'web', {
      metadata: { name: 'web', namespace: 'own', labels: { team: 'b', x: 'y' } },
    }),
  });
  expect(await manifests()).toMatchObject([
    { metadata: { name: 'login', namespace: 'web', labels: { team: 'a' } }, stringData: { password: 'hunter2' } },
    { metadata: { name: 'web', namespace: 'own', labels: { team: 'a', x: 'y' } } },
  ]);
  const inline = [{ inline: object('Service', 'web'), namespace: 'web' }];
  expect(await problemsOf({ 'a.yaml': resource('Addon', 'a', { clusterSelector: {}, manifests: inline }) })).toMatch(
    /namespace: needs path/,
  );
});

describe('a values file', () => {
  const text = `
# a comment
password: "hunter2 \${{ cluster.name }}"
port: 5432
tls: true
quoted: "yes"
empty: ""
removed: null
hosts:
  # a comment in a list
  - hunter-a
  - {name: hunter-b}
key: |
  hunter
  lines
at_unencrypted: \${{ cluster.name }}
`;
  const values = {
    password: 'hunter2 ${{ cluster.name }}',
    port: 5432,
    tls: true,
    quoted: 'yes',
    empty: '',
    removed: null,
    hosts: ['hunter-a', { name: 'hunter-b' }],
    key: 'hunter\nlines\n',
    at_unencrypted: 'dev-1',
  };

  test.each([
    ['in YAML', () => key.encrypt(text)],
    ['saved on Windows', async () => `\uFEFF${(await key.encrypt(text)).replaceAll('\n', '\r\n')}`],
    ['in JSON', () => key.encrypt(JSON.stringify({ ...values, at_unencrypted: '${{ cluster.name }}' }), 'json')],
  ])('%s keeps its types and its shape', async (_, encrypt) => {
    const { release } = await load({ 'a.yaml': withChart({ valuesFiles: ['v.yaml'] }), 'v.yaml': await encrypt() });
    const desired = await release();
    expect(desired.values).toEqual(values);
    expect(desired.secrets).toEqual(expect.arrayContaining(['hunter-a', 'hunter-b']));
  });

  test('merges in the place where it is listed', async () => {
    const overrides = [{ selector: {}, values: { d: 'override' }, valuesFiles: ['o.yaml'] }];
    const { release } = await load({
      'a.yaml': withChart({ valuesFiles: ['1.yaml', '2.yaml', '3.yaml'], values: { c: 'values' }, overrides }),
      '1.yaml': { a: 'first', e: 'first' },
      '2.yaml': await key.encrypt(toYaml({ a: 'hunter', b: 'hunter', c: 'hunter', d: 'hunter' })),
      '3.yaml': { b: 'third' },
      'o.yaml': await key.encrypt('e: hunter-override'),
    });
    expect((await release()).values).toEqual({
      a: 'hunter',
      b: 'third',
      c: 'values',
      d: 'override',
      e: 'hunter-override',
    });
  });

  test('has stand-ins of the same types without the key, and is refused if its Secret is edited or gone', async () => {
    const files = { 'a.yaml': withChart({ valuesFiles: ['v.yaml'] }), 'v.yaml': await key.encrypt(text) };
    const { release, keyless, bundle } = await load(files);
    expect((await release(keyless)).values).toMatchObject({ password: 'sluiceWithheld', port: 1, tls: false });
    bundle.secrets[0].data.plaintext = '[]';
    await expect(release()).rejects.toThrow('which has been edited; apply the encrypted files again');
    await expect(release({ secrets: [] })).rejects.toThrow('which is missing');
  });
});

test('valuesFrom reads encrypted Secrets and ConfigMaps, and an encrypted file in either', async () => {
  const valuesFrom = [
    { secretRef: { name: 's', key: 'one' }, targetPath: 'a' },
    { secretRef: { name: 's', key: 'encoded' }, targetPath: 'b' },
    { secretRef: { name: 'file', key: 'values.yaml' } },
    { configMapRef: { name: 'c', key: 'one' }, targetPath: 'd' },
    { configMapRef: { name: 'c', key: 'many' } },
    { configMapRef: { name: 'file', key: 'values.yaml' } },
  ];
  const { release } = await load({
    'a.yaml': withChart({ valuesFrom }),
    'b.yaml': await encryptData(
      object('Secret', 's', { stringData: { one: 'hunter-a' }, data: { encoded: btoa('hunter-b') } }),
      object('ConfigMap', 'c', { data: { one: 'hunter-d', many: 'e: [hunter-e]' } }),
    ),
    'c.yaml': object('Secret', 'file', { data: { 'values.yaml': btoa(await key.encrypt('c: hunter-c')) } }),
    'd.yaml': object('ConfigMap', 'file', { data: { 'values.yaml': await key.encrypt('f: hunter-f') } }),
  });
  expect((await release()).values).toEqual({
    a: 'hunter-a',
    b: 'hunter-b',
    c: 'hunter-c',
    d: 'hunter-d',
    e: ['hunter-e'],
    f: 'hunter-f',
  });
});

test('manifests of any kind are decrypted, and the rest of their file stays readable', async () => {
  const objects = [
    object('Namespace', 'db'),
    object('Secret', 'db', { stringData: { password: 'hunter2 ${{ 1 }}' }, type: '${{ cluster.name }}' }),
    object('ConfigMap', 'db', { data: { url: 'hunter://db' } }),
  ];
  const { manifests } = await load({ 'a.yaml': withManifests('m.yaml'), 'm.yaml': await encryptData(...objects) });
  const [namespace, ...others] = await manifests();
  expect(namespace).toEqual(objects[0]);
  expect(others).toMatchObject([{ ...objects[1], type: 'dev-1' }, objects[2]]);
  expect(JSON.stringify(others)).not.toContain('ENC[');
});

test("Kustomize's edits, patches, generators and replacements get the plaintext", async () => {
  const binary = Buffer.from([0, 255, 254, 13, 10]);
  const kustomization = {
    namespace: 'db',
    namePrefix: 'dev-',
    resources: ['../base'],
    patches: [{ path: 'patch.yaml' }],
    generatorOptions: { disableNameSuffixHash: true },
    secretGenerator: [{ name: 'made', envs: ['a.env'], files: ['store=store.enc', 'a.ini'], literals: ['user=admin'] }],
    configMapGenerator: [{ name: 'url', literals: ['url=db://admin/PASSWORD/a'] }],
    replacements: [
      {
        source: { kind: 'Secret', name: 'db', fieldPath: 'stringData.a' },
        targets: [{ select: { name: 'url' }, fieldPaths: ['data.url'], options: { delimiter: '/', index: 3 } }],
      },
    ],
  };
  const { manifests } = await load({
    'a.yaml': withManifests('overlay'),
    'base/kustomization.yaml': { resources: ['s.yaml'] },
    'base/s.yaml': await encryptData(object('Secret', 'db', { stringData: { a: 'hunter-a', b: 'hunter-old' } })),
    'overlay/kustomization.yaml': kustomization,
    'overlay/patch.yaml': await encryptData(object('Secret', 'db', { stringData: { b: 'hunter-b' } })),
    'overlay/a.env': await key.encrypt('# a comment\nTOKEN=hunter=c\n', 'env'),
    'overlay/a.ini': await key.encrypt('[db]\npassword = hunter-d\n', 'ini'),
    'overlay/store.enc': await key.encrypt(binary, 'bin'),
  });
  const built = Object.fromEntries((await manifests()).map(({ metadata, ...rest }) => [metadata.name, rest]));
  expect(built).toEqual({
    'dev-url': { apiVersion: 'v1', kind: 'ConfigMap', data: { url: 'db://admin/hunter-a/a' } },
    'dev-db': { apiVersion: 'v1', kind: 'Secret', stringData: { a: 'hunter-a', b: 'hunter-b' } },
    'dev-made': {
      apiVersion: 'v1',
      kind: 'Secret',
      type: 'Opaque',
      data: {
        TOKEN: btoa('hunter=c'),
        'a.ini': btoa('[db]\npassword = hunter-d\n'),
        store: binary.toString('base64'),
        user: btoa('admin'),
      },
    },
  });
});

describe('a file that was edited without sops is refused', async () => {
  const intact = await encryptData(object('Secret', 'db', { stringData: { a: 'hunter-a' } }));
  const edited = intact.replace('name: db', 'name: other');

  test.each([
    ['as a Secret', { 's.yaml': edited }],
    ['as values', { 'a.yaml': withChart({ valuesFiles: ['s.yaml'] }), 's.yaml': edited }],
    [
      'as values beside an intact copy',
      { 'a.yaml': withChart({ valuesFiles: ['s.yaml', 't.yaml'] }), 's.yaml': edited, 't.yaml': intact },
    ],
    ['as a manifest', { 'a.yaml': withManifests('s.yaml'), 's.yaml': edited }],
    [
      'in a kustomization, beside an intact copy',
      {
        'a.yaml': withManifests('k'),
        'k/kustomization.yaml': { resources: ['t.yaml', 's.yaml'] },
        'k/s.yaml': edited,
        'k/t.yaml': intact,
      },
    ],
  ])('%s', async (_, files) => {
    expect(await problemsOf(files)).toMatch(/^\S*s.yaml: cannot be decrypted: its MAC does not match/m);
  });
});

test('an object whose kind is encrypted is refused, with the flag that helps', async () => {
  const whole = await key.encrypt(toYaml(object('Secret', 'db', { stringData: { a: 'hunter-a' } })));
  const advice = /^[^\n]*s.yaml:1: the object's kind or name is encrypted[^\n]*--encrypted-regex[^\n]*$/;
  expect(await problemsOf({ 's.yaml': whole })).toMatch(advice);
  expect(await problemsOf({ 'a.yaml': withManifests('s.yaml'), 's.yaml': whole })).toMatch(advice);
});

test('a profile of Sveltos gets neither the plaintext nor the ciphertext of a Secret', async () => {
  const policyRefs = [{ kind: 'Secret', name: 'db', namespace: 'default' }];
  const spec = { clusterSelector: { matchLabels: { a: 'b' } }, policyRefs };
  const secret = object('Secret', 'db', { stringData: { a: toYaml(object('Namespace', 'hunter')) } });
  secret.metadata.namespace = 'default';
  const problems = await problemsOf({
    'a.yaml': { apiVersion: 'config.projectsveltos.io/v1beta1', kind: 'ClusterProfile', metadata: { name: 'a' }, spec },
    's.yaml': await encryptData({ ...secret, type: 'addons.projectsveltos.io/cluster-profile' }),
  });
  expect(problems).toContain('is encrypted with SOPS');
  expect(problems).not.toContain('hunter');
});

test('housekeeping keeps the plaintext for as long as a revision or an Addon refers to it', async () => {
  const { root, write, expecting } = workspace(key.env);
  const applyWith = async (password) => {
    write('m.yaml', await encryptData(object('Secret', 'db', { stringData: { password } })));
    await expecting(0, ['apply', '-f', write('a.yaml', withManifests('m.yaml'))]);
  };
  await applyWith('hunter-1');
  await applyWith('hunter-2');
  const clock = { now: () => Date.now() + 2 * 86_400_000 };
  const store = SqliteStore.open(join(root, '.sluice'), clock);
  onTestFinished(() => store.close());
  const left = async () => {
    await tidy({ store, clock, kinds: changeKinds });
    const secrets = await Promise.all((await store.secrets.list()).map(({ name }) => store.secrets.get(name)));
    return JSON.stringify(secrets)
      .match(/hunter-\d/g)
      .sort();
  };
  expect(await left()).toEqual(['hunter-1', 'hunter-2']);
  expect((await store.list(rolloutType)).flatMap(({ spec }) => spec.changed ?? [])).toEqual([
    'encryptedContent changed',
  ]);
  await store.delete((await store.list(rolloutType)).find(({ spec }) => spec.revision === 1));
  expect(await left()).toEqual(['hunter-2']);
});
