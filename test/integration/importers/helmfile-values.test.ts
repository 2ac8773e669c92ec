// Compares what the imported Addons deliver with what the real helmfile renders.
import { readFileSync } from 'node:fs';
import { execa } from 'execa';
import { describe, expect, test } from 'vitest';
import { parseAllYaml, toYaml } from '../../../src/yaml/index.ts';
import { helmfileWorkspace, localRelease } from '../../support/inputs/helmfile.ts';
import { ageKey } from '../../support/inputs/sops.ts';

const inEnvironment = (environment) => ({ labels: { environment } });

const valuesByRelease = (objects) =>
  Object.fromEntries(objects.map(({ metadata, data }) => [metadata.name, JSON.parse(data.values)]));

async function deliveredValues(result, environment = 'default') {
  const { releases } = await result.deliveredTo(inEnvironment(environment));
  return Object.fromEntries(releases.map(({ name, values }) => [name, values]));
}

const chartOf = (result, name) => result.named('Addon', name).spec.helmCharts[0];

test('files, inline values, set and setString are merged as helmfile merges them', async () => {
  const cases = {
    alternating: { values: [{ a: 'inline', b: { c: 1, d: 1 } }, 'one.yaml', { e: 'last' }, 'two.yaml'] },
    'null-between-files': { values: ['one.yaml', { b: null }, 'two.yaml'] },
    typed: {
      set: [
        ...['true', 'FALSE', '12', '-3', '007', '1.5', 'a,b{c}', 'back\\slash'].map((value, at) => ({
          name: `v${at}`,
          value,
        })),
        { name: 'empty', value: '' },
        { name: 'dotted.example\\.com/name', value: 'x' },
        { name: 'listed', values: ['1', 'two'] },
      ],
    },
    'by-flag': {
      setString: [
        { name: 'a', value: '1' },
        { name: 'text', value: 'replaced' },
      ],
      set: [
        { name: 'text', file: 'note.txt' },
        { name: 'a', value: '2' },
      ],
    },
    indexed: { values: ['one.yaml'], set: [{ name: 'list[1].size', value: '9' }] },
    literal: { values: ['workflow.yaml', { inline: '${{ github.ref }}' }] },
    repeated: { values: ['repeated.yaml', 'empty.yaml'] },
    skipped: { missingFileHandler: 'Warn', values: ['absent.yaml', 'one.yaml'] },
    prefixed: { valuesPathPrefix: 'config/', values: ['three.yaml'] },
  };
  const space = await helmfileWorkspace({
    'helmfile.yaml': { releases: Object.entries(cases).map(([name, more]) => localRelease({ name, ...more })) },
    'one.yaml': { a: 'one', b: { c: 2 }, list: [{ size: 1 }, { size: 2, kept: true }] },
    'two.yaml': { b: { f: 3 }, e: 'two' },
    'config/three.yaml': 'flag: yes\n',
    'workflow.yaml': 'run: echo ${{ secrets.name }}\n',
    'repeated.yaml': 'a: 1\na: 2\n',
    'empty.yaml': '# nothing yet\n',
    'note.txt': 'two\nlines\n',
  });
  const result = await space.import();
  expect(result.status).toBe(0);
  expect(await deliveredValues(result)).toEqual(valuesByRelease(await space.template()));
  expect(chartOf(result, 'alternating')).toMatchObject({
    valuesFiles: [expect.stringMatching(/one\.yaml$/), expect.stringMatching(/two\.yaml$/)],
    values: { b: { d: 1 } },
  });
});

test('templates see their environment, release and folder, in nested helmfiles and with bases too', async () => {
  const space = await helmfileWorkspace({
    'environments.yaml': { environments: { prod: { values: [{ size: 3 }] }, dev: { values: [{ size: 1 }] } } },
    'helmfile.yaml.gotmpl': `bases: [environments.yaml]
templates:
  common: { values: [{ inherited: true }] }
defaultInherit: common
---
helmfiles:
  - { path: team/db.yaml, values: [{ size: {{ mul .Values.size 10 }} }] }
releases:
  - name: web
    namespace: shop
    chart: ./chart
    labels: { tier: front }
    values: [config/web.yaml.gotmpl]
`,
    'team/db.yaml': {
      releases: [localRelease({ name: 'db', chart: '../chart', values: ['../config/web.yaml.gotmpl'] })],
    },
    'config/web.yaml.gotmpl': `replicas: {{ .Values.size }}
host: {{ .Release.Name }}.{{ .Release.Namespace }}.{{ .Environment.Name }}
tier: {{ .Release.Labels | get "tier" "none" }}
motd: {{ readFile "../motd.txt" | quote }}
on: off
`,
    'motd.txt': 'héllo',
  });
  const result = await space.import();
  expect(result.status).toBe(0);
  for (const environment of ['dev', 'prod'])
    expect(await deliveredValues(result, environment)).toEqual(
      valuesByRelease(await space.template('-e', environment)),
    );
  expect((await deliveredValues(result, 'prod')).web).toMatchObject({ replicas: 3, inherited: true });
  expect(result.named('Sequence', 'environments').spec.stages.map(({ name }) => name)).toEqual(['dev', 'prod']);
});

test('patches give the objects that helmfile renders', async () => {
  const target = { version: 'v1', kind: 'ConfigMap', name: 'web' };
  const release = localRelease({
    strategicMergePatches: ['patch.yaml.gotmpl'],
    jsonPatches: [{ target, patch: [{ op: 'add', path: '/data/by', value: 'json' }] }],
    setString: [{ name: 'forgotten', value: '1' }],
  });
  const space = await helmfileWorkspace({
    'helmfile.yaml': { releases: [release] },
    'patch.yaml.gotmpl': `apiVersion: v1
kind: ConfigMap
metadata: { name: {{ .Release.Name }}, namespace: shop }
data: { by: merge }
`,
  });
  const result = await space.import();
  const [{ values, patches }] = (await result.deliveredTo(inEnvironment('default'))).releases;
  const run = async (program, args, input) => (await execa(program, args, { env: space.env, input })).stdout;
  const args = ['template', 'web', space.path('chart'), '--namespace=shop', '--values=-'];
  space.write('built/objects.yaml', await run(space.helm, args, toYaml(values)));
  space.write('built/kustomization.yaml', {
    resources: ['objects.yaml'],
    patches: patches.map((each) => ({ ...(each.target && { target: each.target }), patch: toYaml(each.patch) })),
  });
  expect(parseAllYaml(await run('kustomize', ['build', space.path('built')]))).toEqual(await space.template());
  expect(result.stderr).toContain('setString: Left out, since helmfile ignores it');
});

test('a ref+ value is not fetched, and becomes a reference to a Secret', async () => {
  const space = await helmfileWorkspace({
    'helmfile.yaml': {
      releases: [
        localRelease({
          values: ['plain.yaml', 'template.yaml.gotmpl'],
          set: [{ name: 'user', value: 'ref+envsubst://$DB_USER' }],
        }),
        localRelease({ name: 'listed', values: [{ list: ['ref+echo://hunter3'] }] }),
        localRelease({ name: 'fetching', values: ['fetching.yaml.gotmpl'] }),
      ],
    },
    'plain.yaml': { db: { 'dsn.main': 'ref+echo://hunter1', port: 5432 } },
    'template.yaml.gotmpl': 'word: ref+echo://hunter2-{{ .Release.Name }}',
    'fetching.yaml.gotmpl': 'word: {{ fetchSecretValue "ref+echo://hunter4" }}',
  });
  const result = await space.import(['--secrets']);
  expect(result.stdout + result.stderr).not.toContain('hunter');
  expect(chartOf(result, 'web')).toMatchObject({
    values: { db: { port: 5432 } },
    valuesFrom: [
      { secretRef: { name: 'shop-web-default', key: 'db.dsn.main' }, targetPath: 'db.dsn\\.main' },
      { secretRef: { name: 'shop-web-default', key: 'word' }, targetPath: 'word' },
      { secretRef: { name: 'shop-web-default', key: 'user' }, targetPath: 'user' },
    ],
  });
  expect(result.stderr).toMatch(/not converted: .*release\/listed: values: the list list has a ref\+ value/);
  expect(result.stderr).toMatch(/not converted: .*release\/fetching: values\[0\]: .* calls fetchSecretValue/);
  expect(result.status).toBe(1);
});

test.each(['helmfile.yaml.gotmpl', 'state.yaml.gotmpl'])(
  'a secret that %s fetches is not in the output',
  async (file) => {
    const word = (where) => (where === file ? '{{ fetchSecretValue "ref+echo://hunter2" }}' : 'plain');
    const space = await helmfileWorkspace({
      'state.yaml.gotmpl': `word: ${word('state.yaml.gotmpl')}`,
      'helmfile.yaml.gotmpl': `environments: { default: { values: [state.yaml.gotmpl] } }
---
releases:
  - { name: web, chart: ./chart, values: [{ a: {{ .Values.word }}, b: ${word('helmfile.yaml.gotmpl')} }] }`,
    });
    const { stdout, stderr } = await space.import();
    expect(stderr).toMatch(new RegExp(`${file}:\\d+: calls fetchSecretValue`));
    expect(stdout + stderr).not.toContain('hunter2');
  },
);

describe('secrets', () => {
  test('of a release are referred to by path, without the key, and win over its values but not over set', async () => {
    const { encrypt } = await ageKey();
    const space = await helmfileWorkspace({
      'helmfile.yaml': {
        releases: [
          localRelease({
            secrets: ['secrets.yaml'],
            values: ['one.yaml', { db: { word: 'default', port: 1 } }],
            set: [{ name: 'db.user', value: 'set' }],
          }),
        ],
      },
      'one.yaml': { a: 1 },
      'secrets.yaml': await encrypt('db: { word: hunter2, user: admin }'),
    });
    const result = await space.import();
    expect(result.status).toBe(0);
    expect(chartOf(result, 'web').valuesFiles.map((path) => path.split('/').at(-1))).toEqual([
      'one.yaml',
      'secrets.yaml',
    ]);
    expect(chartOf(result, 'web').values).toEqual({ db: { port: 1, user: 'set' } });
  });

  async function withEnvironmentSecrets() {
    const key = await ageKey();
    const space = await helmfileWorkspace({
      'helmfile.yaml': [
        { environments: { prod: { secrets: ['secrets.yaml'] } } },
        {
          releases: [localRelease({ values: ['web.yaml.gotmpl'] }), localRelease({ name: 'open', values: [{ a: 1 }] })],
        },
      ],
      'web.yaml.gotmpl': 'size: 2\nlicence: { text: {{ .Values.word | b64enc }}, seats: {{ .Values.seats }} }',
      'secrets.yaml': await key.encrypt('word: hunter2\nseats: 7351'),
    });
    return { key, space };
  }

  test('of an environment go into a Secret, in whatever form a template has given them', async () => {
    const { key, space } = await withEnvironmentSecrets();
    const before = readFileSync(space.path('secrets.yaml'), 'utf8');
    const printed = await space.import([], { env: key.env });
    expect(printed.status).toBe(0);
    expect(printed.stdout + printed.stderr).not.toMatch(new RegExp(`hunter2|7351|${btoa('hunter2')}`));
    expect(await deliveredValues(await space.import(['--secrets'], { env: key.env }), 'prod')).toEqual({
      web: { size: 2, licence: { text: btoa('hunter2'), seats: 7351 } },
      open: { a: 1 },
    });
    expect(readFileSync(space.path('secrets.yaml'), 'utf8')).toBe(before);
  });

  test('of an environment need the key only for the releases that use them', async () => {
    const { key, space } = await withEnvironmentSecrets();
    const result = await space.import([], { env: { SLUICE_SOPS: key.env.SLUICE_SOPS } });
    expect(result.stderr).toMatch(/release\/web: uses the environment's secrets, which cannot be decrypted: none of/);
    expect(await deliveredValues(result, 'prod')).toEqual({ open: { a: 1 } });
    expect(result.status).toBe(1);
  });
});

test('a template with a byte-order mark gives its environments, and a secret variable stays out under any key', async () => {
  const text = `\uFEFFenvironments: { staging: {} }
---
releases:
  - { name: web, namespace: shop, chart: ./chart, values: [{ greeting: {{ requiredEnv "API_PASSWORD" }} }] }
`;
  const space = await helmfileWorkspace({ 'helmfile.yaml.gotmpl': text }, { API_PASSWORD: 'swordfish' });
  const { stdout, stderr } = await space.import();
  expect(stdout + stderr).not.toContain('swordfish');
  expect(await deliveredValues(await space.import(['--secrets']), 'staging')).toEqual({
    web: { greeting: 'swordfish' },
  });
});
