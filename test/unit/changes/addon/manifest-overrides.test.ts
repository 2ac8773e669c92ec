import { expect, test } from 'vitest';
import { manifestsFor } from '../../../../src/changes/addon/decide/desired.ts';
import { resolveManifests } from '../../../../src/changes/addon/driver/resolve.ts';
import { SecretManifests } from '../../../../src/changes/addon/driver/secret-manifests.ts';
import { addonKind } from '../../../../src/changes/addon/kind.ts';
import { changeKinds } from '../../../../src/changes/index.ts';
import { fingerprintOf } from '../../../../src/engine/kind/definition.ts';
import { formatProblem } from '../../../../src/model/reporting/errors.ts';
import { inconsistencies, ResourceSet } from '../../../../src/model/validation/consistency.ts';
import { newInlineSecrets, splitInlineSecrets } from '../../../../src/operations/apply/inline-secrets.ts';
import { toYaml } from '../../../../src/yaml/index.ts';
import { resource } from '../../../support/cli/workspace.ts';
import { loadSource, treeInMemory } from '../../../support/inputs/bundles.ts';

const configMap = (name, data = {}) => ({ apiVersion: 'v1', kind: 'ConfigMap', metadata: { name }, data });
const login = { apiVersion: 'v1', kind: 'Secret', metadata: { name: 'login' }, stringData: { password: 'hunter2' } };
const addon = (manifests, name = 'a', clusterSelector = {}) => resource('Addon', name, { clusterSelector, manifests });
const on = (env) => ({ matchLabels: { env } });
const member = (name) => ({ name, labels: { env: name.split('-')[0] } });
const loading = (text, files = {}) =>
  loadSource({ tree: treeInMemory({ 'a.yaml': text, ...files }), paths: ['a.yaml'] });

test('a cluster gets the last override that selects it, and otherwise the entry itself', async () => {
  const { spec } = addon([
    { inline: configMap('everywhere') },
    {
      inline: configMap('size', { is: 'small' }),
      overrides: [
        { selector: { cel: "cluster.labels.env != 'dev'" }, inline: configMap('size', { is: 'medium' }) },
        { selector: on('ope'), secretRef: { name: 'size-${{ cluster.name }}', key: 'all', optional: true } },
      ],
    },
    {
      overrides: [
        { selector: on('int'), inline: { apiVersion: 'v1', kind: 'Namespace', metadata: { name: 'first' } } },
      ],
    },
  ]);
  const content = { releases: [], ...(await resolveManifests(spec)) };
  const large = { version: '1', data: { all: toYaml(configMap('size', { is: 'large' })) } };
  const manifests = new SecretManifests({ get: async (name) => (name === 'size-ope-1' ? large : undefined) });
  const given = async (name) =>
    manifestsFor(await manifests.into(content, member(name)), member(name)).map(
      ({ metadata, data }) => data?.is ?? metadata.name,
    );
  expect(await Promise.all(['dev-1', 'int-1', 'ope-1', 'ope-2'].map(given))).toEqual([
    ['everywhere', 'small'],
    ['first', 'everywhere', 'medium'],
    ['everywhere', 'large'],
    ['everywhere'],
  ]);
  expect(await addonKind.inputs.usesOf(content)).toContainEqual({
    selector: on('ope'),
    expressions: [' cluster.name '],
    optionalSecrets: ['size-${{ cluster.name }}/all'],
  });
});

test("an edit of an override's selector or of its objects makes a revision", () => {
  const variants = [
    [on('ope'), 'a'],
    [on('int'), 'a'],
    [on('ope'), 'b'],
  ].map(([selector, name]) => addon([{ inline: configMap('a'), overrides: [{ selector, inline: configMap(name) }] }]));
  expect(new Set(variants.map((each) => fingerprintOf(addonKind, each))).size).toBe(3);
});

test('two addons conflict only on a cluster where both have the object', () => {
  const clusters = ['dev-1', 'ope-1'].map((name) =>
    resource('Cluster', name, { connection: { context: name } }, member(name)),
  );
  const first = addon([{ inline: configMap('a'), overrides: [{ selector: on('ope'), inline: configMap('b') }] }]);
  const conflictsWith = (name, env) =>
    inconsistencies(new ResourceSet([...clusters, first, addon([{ inline: configMap(name) }], 'b', env)], new Map()), [
      addonKind.type,
    ]).map(({ message }) => message);
  expect([conflictsWith('b', on('dev')), conflictsWith('a', on('ope'))]).toEqual([[], []]);
  expect(conflictsWith('b', {})[0]).toContain('on ope-1 too');
  const declared = (name) => addonKind.releaseClaimsOf({ change: 'addon/a', spec: first.spec }, member(name)).objects;
  expect(['dev-1', 'ope-1'].map((name) => declared(name).declared[0].name)).toEqual(['a', 'b']);
});

test("the data of an override's Secret leaves the Addon and its content, and a hub refuses it", async () => {
  const overrides = [
    { selector: on('int'), inline: login },
    { selector: on('ope'), path: 'ope' },
  ];
  const bundle = await loading(toYaml(addon([{ path: 'base', overrides }])), {
    'base/a.yaml': toYaml(configMap('a')),
    'ope/login.yaml': toYaml(login),
  });
  const { resources, content, secrets, problems } = splitInlineSecrets(changeKinds, bundle);
  expect([problems, secrets.length]).toEqual([[], 1]);
  expect(JSON.stringify(resources) + [...content.values()].join()).not.toContain('hunter2');
  const refused = await newInlineSecrets(changeKinds, bundle.resources[0], {
    get: async (at) => bundle.content.get(at),
  });
  expect(refused.map(({ path }) => path.join('.'))).toEqual([
    'spec.manifests.0.overrides.0',
    'spec.manifests.0.overrides.1',
  ]);
});

test.for([
  ['an override without manifests', { selector: {} }, 'overrides[0]: needs one of inline, path, secretRef'],
  ['an override without a selector', { inline: configMap('a') }, 'overrides[0].selector: is required'],
  ['a missing folder', { selector: {}, path: 'none' }, 'overrides[0].path: cannot use none: no such file'],
  ['an integer that would be rounded', { selector: {}, inline: { ...configMap('a'), size: 1 } }, 'above 2^53'],
])('%s is refused with the cause', async ([, override, cause]) => {
  const text = toYaml(addon([{ overrides: [override] }])).replace('size: 1', 'size: 9007199254740993');
  expect((await loading(text)).problems.map(formatProblem).join()).toContain(cause);
});
