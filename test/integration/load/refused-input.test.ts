import { describe, expect, test } from 'vitest';
import { resolveManifests } from '../../../src/changes/addon/driver/resolve.ts';
import { SecretManifests } from '../../../src/changes/addon/driver/secret-manifests.ts';
import { desiredReleaseFor } from '../../../src/helm/release/render/desired.ts';
import { resolveReleases } from '../../../src/helm/release/render/resolve.ts';
import { Kubeconfig } from '../../../src/kube/auth/kubeconfig.ts';
import { formatProblem } from '../../../src/model/reporting/errors.ts';
import { fromDirectory } from '../../../src/sources/directory/directory.ts';
import { encodeFileSet } from '../../../src/system/files/file-set.ts';
import { toYaml } from '../../../src/yaml/index.ts';
import { resource, workspace } from '../../support/cli/workspace.ts';
import { loadSource } from '../../support/inputs/bundles.ts';
import { clientPrograms } from '../../support/sandbox/programs.ts';

// The form in which SOPS 3 writes a value, and its own block at the end of a file.
const ciphertext = 'ENC[AES256_GCM,data:c2VjcmV0,iv:aXZpdml2aXY=,tag:dGFndGFn,type:str]';
const sops = { lastmodified: '2027-01-01T00:00:00Z', mac: ciphertext, version: '3.10.2' };
const values = toYaml({ password: ciphertext, sops });
const object = (kind, rest) => ({ apiVersion: 'v1', kind, metadata: { name: 'db' }, ...rest });
const secret = object('Secret', { stringData: { password: ciphertext }, sops });

const chart = {
  releaseName: 'a',
  releaseNamespace: 'a',
  repositoryURL: 'https://example.com',
  chartName: 'a',
  chartVersion: '1.0.0',
};
const withChart = (fields) => resource('Addon', 'a', { clusterSelector: {}, helmCharts: [{ ...chart, ...fields }] });
const withManifest = (source) => resource('Addon', 'a', { clusterSelector: {}, manifests: [source] });

async function problemsOf(documents, files = {}) {
  const { write } = workspace();
  for (const [name, content] of Object.entries(files)) write(name, content);
  const env = {
    SLUICE_KUSTOMIZE: '',
    PATH: (await clientPrograms()).kubectl.replace(/\/kubectl$/, ''),
    VALUES: values,
  };
  const { problems } = await loadSource(fromDirectory({ paths: [write('in.yaml', ...documents)], env }));
  return problems.map(formatProblem).join('\n');
}

describe('what SOPS has encrypted, and Sluice does not decrypt, is refused by name', () => {
  test.each([
    [
      'a value that was pasted into a values file',
      [withChart({ valuesFiles: ['v.yaml'] })],
      { 'v.yaml': { password: ciphertext } },
      'v.yaml: line 1: ',
    ],
    ['inline values', [withChart({ values: { password: ciphertext } })], {}, 'in.yaml:14: '],
    ['a variable', [withChart({ valuesFrom: [{ env: 'VALUES' }] })], {}, 'the variable VALUES: '],
    [
      'a value that was pasted into a manifest',
      [withManifest({ path: 's.yaml' })],
      { 's.yaml': { ...secret, sops: undefined } },
      's.yaml:6: ',
    ],
    ['an inline manifest', [withManifest({ inline: secret })], {}, 'in.yaml:14: '],
    ['a value that was pasted into a Secret', [{ ...secret, sops: undefined }], {}, 'in.yaml:6: '],
    ['a whole file of resources', [{ apiVersion: ciphertext, kind: ciphertext, sops }], {}, 'in.yaml:1: '],
    [
      'values in a profile of Sveltos',
      [
        {
          apiVersion: 'config.projectsveltos.io/v1beta1',
          kind: 'ClusterProfile',
          metadata: { name: 'a' },
          spec: {
            clusterSelector: { matchLabels: { a: 'b' } },
            helmCharts: [{ ...chart, repositoryName: 'a', values }],
          },
        },
      ],
      {},
      'helmCharts[0].values: password',
    ],
  ])('in %s', async (_, documents, files, place) => {
    const problems = await problemsOf(documents, files);
    expect(problems).toContain(place);
    expect(problems).toMatch(/^[^\n]*is encrypted with SOPS[^\n]*$/);
  });

  // In a hub, Secrets and Addons arrive without passing through the loader.
  const holding = (text) => ({ get: async () => ({ name: 's', version: '1', data: { k: text } }) });
  const secretRef = { name: 's', key: 'k' };

  test.each([
    ['values', values, {}],
    ['one value', ciphertext, { targetPath: 'password' }],
    ['a file as one value', values, { targetPath: 'config' }],
  ])('in a stored Secret that holds %s', async (_, text, how) => {
    const release = { chart: {}, overrides: [], valuesFrom: [{ secretRef, ...how }] };
    await expect(desiredReleaseFor(release, { name: 'a', labels: {} }, holding(text))).rejects.toThrow(
      /^key "k" of Secret s.* is encrypted with SOPS/,
    );
  });

  test('in a stored Secret that holds manifests', async () => {
    await expect(new SecretManifests(holding(toYaml(secret))).into({ secretManifests: [secretRef] })).rejects.toThrow(
      'key "k" of Secret s: stringData.password is encrypted with SOPS',
    );
  });

  test('in a stored Addon, and in its chart', async () => {
    const bundle = new Map(
      Object.entries({ 'Chart.yaml': 'name: a\nversion: 1.0.0', 'values.yaml': values }).map(([path, text]) => [
        path,
        Buffer.from(text),
      ]),
    );
    const tools = {
      signal: new AbortController().signal,
      context: { content: { get: async () => encodeFileSet(bundle), put: async () => 'digest' } },
    };
    await expect(
      resolveReleases([{ ...chart, values: { password: ciphertext } }], 'spec.helmCharts', tools),
    ).rejects.toThrow('values.password is encrypted with SOPS');
    await expect(resolveReleases([{ content: 'digest' }], 'spec.helmCharts', tools)).rejects.toThrow(
      'values.yaml of a-1.0.0 is encrypted with SOPS',
    );
    await expect(resolveManifests({ manifests: [{ inline: secret }] })).rejects.toThrow(
      'stringData.password is encrypted with SOPS',
    );
  });

  test('in a kubeconfig', () => {
    expect(() => Kubeconfig.selfContained(values, 'kc')).toThrow('kc is encrypted with SOPS');
  });
});

test.each([
  [
    'a SopsSecret, which its operator decrypts',
    { ...object('SopsSecret', { spec: { a: ciphertext }, sops }), apiVersion: 'isindir.github.com/v1alpha3' },
  ],
  ['a ConfigMap with a file that its reader decrypts', object('ConfigMap', { data: { 'a.enc.yaml': values } })],
  ['a field that is only named sops', object('ConfigMap', { data: { sops: 'enabled' } })],
])('%s is taken', async (_, inline) => {
  expect(await problemsOf([withManifest({ inline })])).toBe('');
});

test('an integer that would be rounded is refused in a manifest, but not as a bound in a CRD', async () => {
  const text = (kind) =>
    `{apiVersion: a.io/v1, kind: ${kind}, metadata: {name: a}, spec: {exact: 1000000000000000000, id: 9007199254740993}}`;
  const inFile = (kind) => problemsOf([withManifest({ path: 'm.yaml' })], { 'm.yaml': text(kind) });
  expect(await inFile('Chat')).toContain('m.yaml:1: Chat/a: spec.id: this integer is above 2^53');
  expect(await problemsOf([toYaml(withManifest({ inline: 'X' })).replace('X', text('Chat'))])).toContain(
    'inline.spec.id: this integer',
  );
  expect(await inFile('CustomResourceDefinition')).toBe('');
});

test('a Secret for the store is refused if its data is binary, which would be stored garbled', async () => {
  const problems = await problemsOf([object('Secret', { data: { keystore: '/u3+7Q==', text: 'Y2Fmw6k=' } })]);
  expect(problems).toMatch(/^[^\n]*Secret\/db: data.keystore: is not UTF-8 text[^\n]*$/);
});
