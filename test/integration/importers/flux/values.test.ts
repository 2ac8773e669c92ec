import { describe, expect, test } from 'vitest';
import { toYaml } from '../../../../src/yaml/index.ts';
import {
  charts,
  helmRelease,
  importObjects,
  importRepository,
  kustomization,
  object,
} from '../../../support/inputs/flux.ts';
import { ageKey } from '../../../support/inputs/sops.ts';

const key = await ageKey();
const withData = (kind, name, data) => object(kind, name, { [kind === 'Secret' ? 'stringData' : 'data']: data });

// Each result is what `flux debug helmrelease --show-values` 2.8.8 prints for ConfigMaps.
describe.each(['ConfigMap', 'Secret'])('values from a %s', (kind) => {
  test.each([
    ['lose to inline values', [['a: 1\nb: 1\nc: 1'], ['b: 2\nc: 2']], { c: 3 }, { a: 1, b: 2, c: 3 }],
    ['win with a targetPath', [['new', 'a.b']], { a: { b: 'inline', c: 1 } }, { a: { b: 'new', c: 1 } }],
    ['lose with a targetPath at the top', [['new', 'a']], { a: 'inline' }, { a: 'inline' }],
    [
      'lose with a targetPath into an earlier mapping',
      [['a: {c: 1}'], ['new', 'a.b']],
      { a: { b: 0 } },
      { a: { b: 0, c: 1 } },
    ],
    [
      'win with only the first targetPath',
      [
        ['x', 'a.b'],
        ['y', 'a.c'],
      ],
      { a: { b: 0, c: 0 } },
      { a: { b: 'x', c: 0 } },
    ],
    ['lose with a targetPath to a later entry', [['x', 'a.b'], ['a: {b: 2}']], {}, { a: { b: 2 } }],
    [
      'are typed as by --set',
      [
        ['3', 'a'],
        ['TRUE', 'b'],
        ['"3"', 'c'],
        ['007', 'd'],
        ['{x,1}', 'e'],
        ['x\\,y', 'f\\.g'],
      ],
      {},
      { a: 3, b: true, c: '3', d: '007', e: ['x', 1], 'f.g': 'x,y' },
    ],
    ['keep a literal placeholder', [['a: ${{ x }}']], { b: '${{ y }}' }, { a: '${{ x }}', b: '${{ y }}' }],
  ])('%s', async (_, entries, values, result) => {
    const valuesFrom = entries.map(([, targetPath], index) => ({ kind, name: `v${index}`, targetPath }));
    const sources = entries.map(([text], index) => withData(kind, `v${index}`, { 'values.yaml': text }));
    const { delivered } = await importObjects([helmRelease('web', { values, valuesFrom }), ...sources]);
    const { releases, objects } = await delivered();
    expect([releases[0].values, objects]).toEqual([result, []]);
  });
});

test('a targetPath may name an item of a list, and a literal value is not parsed', async () => {
  const from = { kind: 'ConfigMap', name: 'v' };
  const valuesFrom = [from, { ...from, valuesKey: 'x', targetPath: 'hosts[1].name', literal: true }];
  const data = { 'values.yaml': 'hosts: [{name: a}, {port: 1}]', x: '{b,c}' };
  const { delivered } = await importObjects([helmRelease('web', { valuesFrom }), withData('ConfigMap', 'v', data)]);
  expect((await delivered()).releases[0].values).toEqual({ hosts: [{ name: 'a' }, { port: 1, name: '{b,c}' }] });
});

test('Secrets that only share a name stay apart', async () => {
  const inEnvironment = (text) => [
    charts,
    helmRelease('web', { valuesFrom: ['here', 'absent'].map((name) => ({ kind: 'Secret', name })) }),
    withData('Secret', 'here', { 'values.yaml': text }),
  ];
  const extra = ['dev', 'prod'].map((name) =>
    toYaml(withData('Secret', `absent-${name}`, { 'values.yaml': `b: ${name}` })),
  );
  const { delivered } = await importRepository(
    { 'dev/all.yaml': inEnvironment('a: 1'), 'prod/all.yaml': inEnvironment('a: 2') },
    { entries: ['dev', 'prod'], extra: extra.join('---\n') },
  );
  expect((await delivered({}, 'dev')).releases[0].values).toEqual({ a: 1, b: 'dev' });
  expect((await delivered({}, 'prod')).releases[0].values).toEqual({ a: 2, b: 'prod' });
});

describe('a generated ConfigMap or Secret', () => {
  const generated = (files, spec) => ({
    'clusters/dev/web.yaml': kustomization('web', './web', { targetNamespace: 'apps', ...spec }),
    'web/release.yaml': [
      charts,
      helmRelease('web', {
        values: { c: 3 },
        valuesFrom: ['ConfigMap', 'Secret'].map((kind) => ({ kind, name: 'v', optional: true })),
      }),
    ],
    'web/kustomization.yaml': {
      resources: ['release.yaml'],
      generatorOptions: { disableNameSuffixHash: true },
      configMapGenerator: [{ name: 'v', files: ['values.yaml'] }],
      secretGenerator: 'web/secret.yaml' in files ? [{ name: 'v', files: ['values.yaml=secret.yaml'] }] : [],
    },
    ...files,
  });

  test('becomes its values file, also if that is encrypted', async () => {
    const files = { 'web/values.yaml': 'a: 1 # why\n', 'web/secret.yaml': await key.encrypt('b: hunter2\n') };
    const { specOf, chartOf, status, stdout } = await importRepository(generated(files));
    expect(chartOf('web')).toMatchObject({
      valuesFiles: [expect.stringMatching(/web\/values.yaml$/), expect.stringMatching(/web\/secret.yaml$/)],
      values: { c: 3 },
    });
    expect([status, specOf('web').manifests, stdout.includes('ENC[')]).toEqual([0, undefined, false]);
  });

  test('stays a Secret if its file is not encrypted', async () => {
    const { chartOf, delivered } = await importRepository(
      generated({ 'web/values.yaml': '', 'web/secret.yaml': 'b: 2' }),
    );
    expect(chartOf('web').valuesFrom[0].secretRef.name).toBe('v');
    expect((await delivered()).releases[0].values).toEqual({ b: 2, c: 3 });
  });

  test.each([
    ['a variable', 'a: ${A}\n'],
    ['a second document, which Flux does not read', 'a: 1\n---\nb: 2\n'],
    ['a repeated key', 'a: 0\na: 1\n'],
  ])('is copied if its file has %s', async (_, text) => {
    const files = generated({ 'web/values.yaml': text }, { postBuild: { substitute: { A: '1' } } });
    const { chartOf, delivered } = await importRepository(files);
    expect(chartOf('web').valuesFiles).toBeUndefined();
    expect((await delivered()).releases[0].values).toEqual({ a: 1, c: 3 });
  });
});

describe('a variable', () => {
  const inFlux = (kind, name, data) => ({
    ...withData(kind, name, data),
    metadata: { name, namespace: 'flux-system' },
  });
  const from = (kind, name = 'vars') => ({ substituteFrom: [{ kind, name }] });
  const withVariables = (postBuild, objects, { files, ...options } = {}) =>
    importRepository(
      {
        'clusters/dev/web.yaml': kustomization('web', './web', { postBuild }),
        'web/all.yaml': [charts, ...objects],
        ...files,
      },
      options,
    );
  const valuesWith = async (postBuild, values, options) =>
    (await (await withVariables(postBuild, [helmRelease('web', { values })], options)).delivered(options?.vars))
      .releases[0].values;

  test('is replaced in the text, and an inline one wins over a ConfigMap that a later Kustomization applies', async () => {
    const files = {
      'clusters/dev/zz.yaml': kustomization('zz', './vars'),
      'vars/vars.yaml': inFlux('ConfigMap', 'vars', { A: 'map', N: '3', LINES: 'x\ny' }),
    };
    const values = { a: '${A}', n: '${N}', lines: '${LINES}', unset: 'x${UNSET}', kept: '$A $${A}' };
    expect(await valuesWith({ ...from('ConfigMap'), substitute: { A: 'inline' } }, values, { files })).toEqual({
      a: 'inline',
      n: 3,
      lines: 'xy',
      unset: 'x',
      kept: '$A ${A}',
    });
  });

  test('gets its default only if there is some variable, or the strategy is Always', async () => {
    expect(await valuesWith({}, { a: '${A:=1}' })).toEqual({ a: '${A:=1}' });
    expect(await valuesWith({ substituteStrategy: 'Always' }, { a: '${A:=1}' })).toEqual({ a: 1 });
  });

  test('is left alone in an object that opts out', async () => {
    const annotations = { 'kustomize.toolkit.fluxcd.io/substitute': 'disabled' };
    const script = object('ConfigMap', 'script', { data: { run: '${A} ${#}' } }, { annotations });
    const { delivered } = await withVariables({ substitute: { A: '1' } }, [script]);
    expect((await delivered()).objects).toEqual([script]);
  });

  test('that is only in the cluster becomes a placeholder, with its default', async () => {
    const values = { host: 'web.${DOMAIN}', n: '${N:=2}', m: '${M:=2}', nested: '${X:-a.${DOMAIN}}', price: '$$${N}' };
    expect(await valuesWith(from('ConfigMap'), values, { vars: { DOMAIN: 'example.com', N: 5 } })).toEqual({
      host: 'web.example.com',
      n: 5,
      m: 2,
      nested: 'a.example.com',
      price: '$5',
    });
  });

  test('gets a valid placeholder whatever its name is', async () => {
    const values = { a: '${in}', b: '${null:=x}', c: 'arg${1}', d: '${namespace}' };
    expect(await valuesWith(from('ConfigMap'), values, { vars: { in: 1, namespace: 'a' } })).toEqual({
      a: 1,
      b: 'x',
      c: 'arg',
      d: 'a',
    });
  });

  test('in quotes stays a string', async () => {
    const objects = [
      helmRelease('web', { valuesFrom: [{ kind: 'ConfigMap', name: 'v' }] }),
      withData('ConfigMap', 'v', { 'values.yaml': 'a: "${N}"\nb: ${N}\n' }),
    ];
    const { delivered } = await withVariables(from('ConfigMap'), objects);
    expect((await delivered({ N: 5 })).releases[0].values).toEqual({ a: '5', b: 5 });
  });

  test('that --cluster-var names becomes a placeholder although the files have it', async () => {
    const options = { flags: ['--cluster-var', 'A'], vars: { A: 'own' } };
    expect(await valuesWith({ substitute: { A: 'file' } }, { a: '${A}' }, options)).toEqual({ a: 'own' });
  });

  test('from a Secret stays out of the output, also through a nested Kustomization', async () => {
    const files = {
      'clusters/dev/vars.yaml': inFlux('Secret', 'vars', { WORD: 'hunter2', PORT: '8123' }),
      'inner/all.yaml': helmRelease('inner', {
        values: { a: { word: '${PASSED}' }, port: '${P}', url: 'x/${PASSED}' },
      }),
    };
    const inner = kustomization('inner', './inner', {
      postBuild: { substitute: { PASSED: '${WORD}', P: 'p${PORT}' } },
    });
    const objects = [inner, helmRelease('web', { values: { port: '${PORT}' } })];
    const { stdout, stderr } = await withVariables(from('Secret'), objects, { files, flags: [] });
    expect(stdout + stderr).not.toMatch(/hunter2|8123|sluicevariable/);
    expect(stderr).toMatch(/Set WORD under the vars .* vars are not secret/);
    const { releases } = await (await withVariables(from('Secret'), objects, { files })).delivered({
      WORD: 'w',
      PORT: 1,
    });
    expect(Object.fromEntries(releases.map(({ name, values }) => [name, values]))).toEqual({
      web: { port: 8123 },
      inner: { a: { word: 'hunter2' }, port: 'p1', url: 'x/w' },
    });
  });

  test('from an encrypted Secret refers to that Secret, and says which file to apply', async () => {
    const secret = await key.encrypt(
      toYaml(inFlux('Secret', 'vars', { WORD: 'hunter2' })),
      'yaml',
      '--encrypted-regex=^stringData$',
    );
    const objects = [helmRelease('web', { values: { a: { 'b.c': '${WORD}' } } })];
    const { chartOf, stderr } = await withVariables(from('Secret'), objects, {
      files: { 'clusters/dev/vars.yaml': secret },
    });
    expect(chartOf('web').valuesFrom).toEqual([{ secretRef: { name: 'vars', key: 'WORD' }, targetPath: 'a.b\\.c' }]);
    expect(stderr).toMatch(/needs the Secret vars: apply \S*clusters\/dev\/vars.yaml/);
  });

  test.each([
    [helmRelease('web', { releaseName: '${A}' }), /spec.releaseName: needs the variable A/],
    [helmRelease('web', { values: { '${A}': 1 } }), /has the variable A in a key/],
    [helmRelease('web', { values: { a: '${A^^}' } }), /edits the text of the variable A/],
    [helmRelease('web', { values: { a: '${A.b}' } }), /that Flux cannot substitute/],
    [withData('Secret', 'login', { password: '${A}' }), /needs the variable A/],
  ])('is refused where no placeholder can stand: %#', async (refused, message) => {
    const { addons, status, stderr } = await withVariables(from('ConfigMap'), [refused, helmRelease('other')]);
    expect([addons, status]).toEqual([['other'], 1]);
    expect(stderr).toMatch(message);
  });
});
