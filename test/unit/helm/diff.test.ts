import { expect, test } from 'vitest';
import { diffObjects } from '../../../src/helm/objects/diff/diff.ts';
import { pairObjects } from '../../../src/helm/objects/diff/pair.ts';
import { placesThatDiffer } from '../../../src/helm/release/compare/render/random.ts';

const deployment = ({ labels, annotations, image = 'web:1', kind = 'Deployment', ...spec } = {}) => ({
  apiVersion: 'apps/v1',
  kind,
  metadata: { name: 'web', labels },
  spec: {
    template: {
      metadata: { annotations },
      spec: {
        containers: [
          { name: 'proxy', image: 'proxy:1' },
          { args: ['-v'], image, name: 'web' },
        ],
      },
    },
    ...spec,
  },
});

const compare = (before, after, redactions = {}) => diffObjects(pairObjects([before], [after], 'ns'), redactions);
const differenceOf = (...args) => compare(...args).objects[0];

test('version labels and checksums are counted, and the restart that they cause is still reported', () => {
  const marked = (version, labels) =>
    deployment({
      labels: { 'app.kubernetes.io/version': version, ...labels },
      annotations: { 'checksum/config': version.repeat(16) },
    });
  const { diff, objects } = compare(marked('1'), marked('2', { 'helm.sh/chart': 'web-2' }));
  expect(objects).toMatchObject([{ action: 'Update', folded: 3, restarts: true, diff: undefined }]);
  expect(diff).toContain('+    helm.sh/chart: web-2');
});

test.for([
  ['a label that a mesh routes by', (version) => ({ labels: { version } })],
  ['the version of a policy', (version) => ({ labels: { 'pod-security.kubernetes.io/enforce-version': version } })],
  ['a selector', (version) => ({ selector: { matchLabels: { 'helm.sh/chart': version } } })],
  ['a setting that only mentions a hash', (version) => ({ annotations: { 'nginx.org/upstream-hash-by': version } })],
])('%s is not folded', ([, fieldsOf]) => {
  const { diff, folded } = differenceOf(deployment(fieldsOf('v1')), deployment(fieldsOf('v2')));
  expect([diff, folded]).toEqual([expect.stringMatching(/^\+.*v2$/m), undefined]);
});

test('a hunk says in which container it is', () => {
  const { diff, images } = differenceOf(deployment(), deployment({ image: 'web:2' }));
  expect(diff.split('\n')[0]).toBe('@@ spec.template.spec.containers[web]');
  expect(images).toEqual([{ from: 'web:1', to: 'web:2' }]);
});

test.for([
  [true, {}],
  [undefined, { replicas: 0 }],
  [undefined, { paused: true }],
  [undefined, { kind: 'DaemonSet', updateStrategy: { type: 'OnDelete' } }],
  [undefined, { kind: 'ReplicaSet' }],
])('a new image restarts pods (%s) with %j', ([restarts, spec]) => {
  expect(differenceOf(deployment(spec), deployment({ ...spec, image: 'web:2' })).restarts).toBe(restarts);
});

test('a CRD is summed up by its versions and by the outermost fields that come and go', () => {
  const object = (properties, rest) => ({ type: 'object', properties, ...rest });
  const text = { type: 'string' };
  const definition = (spec, ...versions) => ({
    apiVersion: 'apiextensions.k8s.io/v1',
    kind: 'CustomResourceDefinition',
    metadata: { name: 'widgets.example.com' },
    spec: {
      group: 'example.com',
      names: { kind: 'Widget' },
      versions: versions.map((each) => ({ ...each, schema: { openAPIV3Schema: object({ spec }) } })),
    },
  });
  const list = (properties) => ({ type: 'array', items: object(properties) });
  const before = object({ tls: object({ ca: text }), rules: list({ a: text }), description: text, size: text });
  const after = object(
    { rules: list({ a: text, b: text }), description: { ...text, description: 'New.' }, size: { type: 'integer' } },
    { required: ['size'] },
  );
  expect(
    differenceOf(
      definition(before, { name: 'v1alpha1' }, { name: 'v1', served: true }),
      definition(after, { name: 'v1', served: false }, { name: 'v2' }),
    ),
  ).toMatchObject({
    definition: {
      kind: 'Widget.example.com',
      versions: { added: ['v2'], removed: ['v1alpha1'] },
      fields: {
        added: ['v1 spec.rules[].b'],
        removed: ['v1 spec.tls'],
        changed: ['v1 spec (required)', 'v1 spec.size (type)'],
      },
    },
    diff: expect.stringMatching(/^@@ spec\.versions\.v1\n.*\n- +served: true\n\+ +served: false/),
    folded: 1,
  });
});

const configMap = (data, name = 'settings') => ({ apiVersion: 'v1', kind: 'ConfigMap', metadata: { name }, data });

test('a secret within a text is masked, and shows that it changes', () => {
  const urlWith = (password) => configMap({ url: `db://app:${password}@db`, user: 'admin', note: 'ask the admin' });
  const { diff } = compare(urlWith('first-password'), urlWith('second-password'), {
    texts: ['first-password'],
    lookedUp: ['second-password', 'admin'],
  });
  expect(diff).toContain('-  url: db://app:[secret]@db\n+  url: db://app:[secret, changed]@db\n   user: "[secret]"');
  expect(diff).toContain('ask the admin');
});

test('a long line of JSON is compared line by line', () => {
  const dashboard = (title) => configMap({ 'web.json': JSON.stringify({ padding: 'x'.repeat(300), rows: [], title }) });
  expect(differenceOf(dashboard('Old'), dashboard('New')).diff).toMatch(/^- +"title": "Old"\n\+ +"title": "New"$/m);
});

test('a random name does not make the rest of its object random', () => {
  const rendering = (name) => [configMap({ fixed: '1' }), configMap({ fixed: '1' }, name)];
  expect([...placesThatDiffer(rendering('job-abc'), rendering('job-xyz'), 'ns').values()]).toEqual(['job-abc']);
});

test('two texts with nothing in common are shown as replaced, without a search for the shortest diff', () => {
  const lines = (prefix) => configMap({ text: Array.from({ length: 6000 }, (_, index) => prefix + index).join('\n') });
  expect(compare(lines('a'), lines('b')).diff).toContain('-kind: ConfigMap');
});
