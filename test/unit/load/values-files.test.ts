import { symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { plainValues } from '../../../src/helm/release/render/desired.ts';
import { formatProblem } from '../../../src/model/reporting/errors.ts';
import { fromDirectory } from '../../../src/sources/directory/directory.ts';
import { toYaml } from '../../../src/yaml/index.ts';
import { resource, workspace } from '../../support/cli/workspace.ts';
import { loadSource, treeInMemory } from '../../support/inputs/bundles.ts';

const chart = {
  releaseName: 'dns',
  releaseNamespace: 'dns',
  repositoryURL: 'https://charts.example.com',
  chartName: 'dns',
  chartVersion: '1.0.0',
};
const addon = (fields) =>
  toYaml(resource('Addon', 'dns', { clusterSelector: {}, helmCharts: [{ ...chart, ...fields }] }));
const own = '../clusters/${{ cluster.name }}/dns.yaml';

async function loading(fields, files) {
  const tree = treeInMemory({ 'addons/dns.yaml': addon(fields), ...files });
  const { resources, content, problems, secrets } = await loadSource({ tree, paths: ['.'], recursive: true });
  const [spec] = resources.find(({ type }) => type.kind === 'Addon').resource.spec.helmCharts;
  const valuesFiles = spec.storedValuesFiles && JSON.parse(content.get(spec.storedValuesFiles));
  return {
    spec,
    secrets,
    stored: [...content.values()].join(),
    said: problems.map(formatProblem).join('\n'),
    valuesFor: (name, labels = {}, vars) =>
      plainValues({ valuesFiles, values: spec.values, overrides: [] }, { name, labels, vars }),
  };
}

test('each cluster gets its own files in the order of the list, and values win over them all', async () => {
  const byRegion = { path: "regions/eu-${{ cluster.labels['example.com/zone'] }}.yaml", optional: true };
  const { valuesFor, said, spec } = await loading(
    { valuesFiles: ['common.yaml', byRegion, own, 'last.yaml'], values: { e: 'inline' } },
    {
      'addons/common.yaml': '{ a: common, b: common, c: common, d: common, e: common }',
      'addons/regions/eu-1.yaml': '{ b: region, c: region }',
      'addons/last.yaml': '{ d: last, e: last }',
      'clusters/dev-1/dns.yaml': '{ c: "${{ cluster.name }}", d: own }',
      'clusters/ope-1/dns.yaml': '# nothing yet\n',
      'clusters/README.md': 'A folder for each cluster.',
    },
  );
  expect(said).toBe('');
  const rest = { a: 'common', d: 'last', e: 'inline' };
  expect(valuesFor('dev-1', { 'example.com/zone': '1' })).toEqual({ ...rest, b: 'region', c: 'dev-1' });
  expect(valuesFor('ope-1', { 'example.com/zone': '2' })).toEqual({ ...rest, b: 'common', c: 'common' });
  expect(() => valuesFor('ope-2', { 'example.com/zone': '1' })).toThrow(
    'no values file ../clusters/ope-2/dns.yaml for cluster ope-2',
  );
  expect(JSON.stringify(spec)).not.toContain('dev-1');
});

test('an optional path without placeholders gives the spec that a plain one gives', async () => {
  const files = { 'addons/a.yaml': 'a: 1' };
  const optional = ['a.yaml', 'none.yaml', 'no/folder.yaml'].map((path) => ({ path, optional: true }));
  const [plain, loaded] = [
    await loading({ valuesFiles: ['a.yaml'] }, files),
    await loading({ valuesFiles: optional }, files),
  ];
  expect([loaded.said, loaded.spec]).toEqual(['', plain.spec]);
  expect(plain.spec).toEqual({ ...chart, values: { a: 1 } });
});

test('resources and hidden files that a path matches are not stored as values', async () => {
  const secret = { apiVersion: 'v1', kind: 'Secret', metadata: { name: 'login' }, stringData: { password: 'hush' } };
  const { said, stored, secrets, valuesFor } = await loading(
    { valuesFiles: ['${{ cluster.name }}.yaml'] },
    { 'addons/dev-1.yaml': 'kind: DaemonSet', 'addons/login.yaml': toYaml(secret), 'addons/.sops.yaml': 'hush: 1' },
  );
  expect([said, secrets.length, valuesFor('dev-1')]).toEqual(['', 1, { kind: 'DaemonSet' }]);
  expect(stored).not.toMatch(/hush|helmCharts/);
});

test('a placeholder that gives a slash is refused, even if the file is optional', async () => {
  const { valuesFor } = await loading({ valuesFiles: [{ path: '${{ cluster.vars.file }}', optional: true }] }, {});
  expect(() => valuesFor('dev-1', {}, { file: 'sizes/large.yaml' })).toThrow('must not give a "/"');
});

test.for([
  ['no match', [own], {}, 'matches no file; correct it, or set optional'],
  ['a broken file', [own], { 'clusters/a/dns.yaml': 'a: 1\nb: [' }, /cannot use ..\/clusters\/a\/dns.yaml: line \d/],
  ['a bad placeholder in a file', [own], { 'clusters/a/dns.yaml': 'a: ${{ nope }}' }, 'a/dns.yaml: a: ${{ nope }}'],
  ['a bad placeholder in the path', ['${{ cluster.nam }}.yaml'], {}, 'is not valid CEL'],
  ['a mapping without a path', [{ optional: true }], {}, 'must be a path, or a mapping with path'],
  ['a misspelt field', [{ path: own, optinal: true }], {}, 'did you mean "optional"'],
])('%s is refused with the cause', async ([, valuesFiles, files, cause]) => {
  expect((await loading({ valuesFiles }, files)).said).toMatch(cause);
});

test('links are followed, and an optional file that cannot be read is an error', async () => {
  const { root, write } = workspace();
  const path = write('addons/dns.yaml', addon({ valuesFiles: [{ path: own, optional: true }] }));
  write('clusters/dev-1/dns.yaml', 'a: 1');
  symlinkSync('dev-1', join(root, 'clusters/dev-2'));
  const { content } = await loadSource(fromDirectory({ paths: [path] }));
  expect(String([...content.values()])).toContain('../clusters/dev-2/dns.yaml');

  write('clusters/ope-1/other.yaml', '');
  symlinkSync('moved.yaml', join(root, 'clusters/ope-1/dns.yaml'));
  const { problems } = await loadSource(fromDirectory({ paths: [path] }));
  expect(problems.map(formatProblem).join()).toMatch(/ope-1\/dns.yaml.*no such file/);
});
