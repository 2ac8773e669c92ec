import { expect, test } from 'vitest';
import { partsOfAddon } from '../../../src/changes/addon/spec/parts.ts';
import { changesBetween, describeParts } from '../../../src/model/reporting/field-changes.ts';
import { withholdSecrets } from '../../../src/model/secrets/withholding.ts';

const chart = (version, more) => ({
  name: 'hello',
  version,
  content: 'sha256:aaaaaaaaaa',
  archive: 'sha256:b',
  ...more,
});
const release = (fields) => ({
  name: 'web',
  namespace: 'shop',
  chart: chart('1.0.0'),
  overrides: [],
  valuesFrom: [],
  ...fields,
});
const between = (...both) => changesBetween(...both.map((content) => partsOfAddon({ releases: [], ...content })));
const ofRelease = (...both) => between(...both.map((fields) => ({ releases: [release(fields)] })));
const linesOf = (changes) => describeParts(changes, Infinity);

test('versions and images come before other values', () => {
  const changes = ofRelease(
    { values: { replicas: 2, debug: true, image: { tag: 'good' } } },
    { chart: chart('1.1.0'), values: { replicas: '2', image: { tag: 'bad' }, 'a.b': [] } },
  );
  expect(changes.map(({ part, action }) => [part, action])).toEqual([['Release shop/web', 'Changed']]);
  expect(linesOf(changes)).toEqual([
    'chart: hello-1.0.0 → hello-1.1.0',
    'values.image.tag: good → bad',
    'values.replicas: 2 → "2"',
    'values["a.b"]: []',
    'values.debug removed',
  ]);
  expect(describeParts(changes, 1)).toEqual(['chart: hello-1.0.0 → hello-1.1.0', 'and 4 more']);
});

test('a local chart that was edited under the same version differs', () => {
  const local = (content) => ({ chart: chart('1.0.0', { content, archive: undefined }) });
  expect(linesOf(ofRelease(local('sha256:1111111111'), local('sha256:2222222222')))).toEqual([
    'chart: hello-1.0.0 (1111111) → hello-1.0.0 (2222222)',
  ]);
});

test('an inserted item of a list moves no other', () => {
  const env = (...names) => ({ values: { env: names.map((name) => ({ name, value: 'on' })) } });
  expect(linesOf(ofRelease(env('B', 'C'), env('A', 'B', 'C')))).toEqual([
    'values.env[A].name: A',
    'values.env[A].value: on',
  ]);
});

test('a list whose items only change places differs', () => {
  const env = (...names) => ({ values: { env: names.map((name) => ({ name, value: 'on' })) } });
  expect(linesOf(ofRelease(env('A', 'B'), env('B', 'A')))).toEqual(['values.env (order): ["A","B"] → ["B","A"]']);
});

test('of a long text, only the part that differs is shown', () => {
  const [start, end] = ['line\n'.repeat(5000), '\nline'.repeat(5000)];
  const [{ fields }] = ofRelease(
    { values: { config: `${start}workers 2${end}`, args: `${'x '.repeat(500)}old` } },
    { values: { config: `${start}workers 4${end}`, args: `${'x '.repeat(500)}new` } },
  );
  expect(fields).toEqual([
    { path: 'values.config', from: 'workers 2', to: 'workers 4' },
    { path: 'values.args', from: `…${'x '.repeat(20)}old`, to: `…${'x '.repeat(20)}new` },
  ]);
});

test('a changed secret is named, and never shown', () => {
  const withSecret = (password) => ({
    releases: [
      release({
        values: { adminPassword: password, args: ['--token', password] },
        valuesFiles: [{ path: '${{ cluster.name }}.yaml', files: { 'dev-1.yaml': { db: { password } } } }],
        overrides: [{ selector: {}, values: { env: [{ name: 'API_KEY', value: password }] } }],
        patches: [{ patch: `value: ${password}` }],
      }),
    ],
    manifests: [{ apiVersion: 'v1', kind: 'Secret', metadata: { name: 'login' }, stringData: { pin: password } }],
  });
  const changes = between(withSecret('hunter2'), withSecret('hunter3'));
  expect(changes.flatMap(({ fields }) => fields.map(({ path }) => path))).toEqual([
    'values.adminPassword',
    'values.args',
    'valuesFiles[0].files["dev-1.yaml"].db.password',
    'overrides[0].values.env[API_KEY].value',
    'patches[0].patch',
    'stringData',
  ]);
  expect(JSON.stringify([changes, between({}, withSecret('hunter2'))])).not.toContain('hunter');
  expect(JSON.stringify(withholdSecrets({ spec: { helmCharts: withSecret('hunter2').releases } }))).not.toContain(
    'hunter',
  );
});

test('objects are added, changed and removed, and many fields are counted', () => {
  const map = (name, data) => ({ apiVersion: 'v1', kind: 'ConfigMap', metadata: { name, namespace: 'shop' }, data });
  const many = (value) => Object.fromEntries(Array.from({ length: 60 }, (_, index) => [`size${index}`, value]));
  expect(
    between(
      { manifests: [map('old'), map('kept', many('1')), map('same')] },
      { manifests: [map('kept', many('2')), map('same'), map('new', { a: 'b' })] },
    ),
  ).toMatchObject([
    { part: 'ConfigMap shop/kept', action: 'Changed', fields: { length: 50 }, omitted: 10 },
    { part: 'ConfigMap shop/new', action: 'Added', fields: [{ path: 'data.a', to: 'b' }] },
    { part: 'ConfigMap shop/old', action: 'Removed', fields: [] },
  ]);
});
