import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { blocksOf, pages, readersFolder } from '../../support/cli/docs-examples.ts';
import { inProcess } from '../../support/cli/in-process.ts';
import { resource, workspace } from '../../support/cli/workspace.ts';

const configMap = { apiVersion: 'v1', kind: 'ConfigMap', metadata: { name: 'settings' } };

/** An example that shows only some fields must fit one of these. */
const hosts = {
  Addon: { clusterSelector: {}, sequence: 'standard', manifests: [{ inline: configMap }] },
  Cluster: { connection: { context: 'example' } },
  ClusterUpgrade: { clusterSelector: {}, version: '1.34' },
  Source: {},
  MeshMigration: { clusterSelector: {}, from: { revision: 'old' }, to: { revision: 'new' } },
};

const secret = (name, ...keys) => ({
  apiVersion: 'v1',
  kind: 'Secret',
  metadata: { name },
  stringData: Object.fromEntries(keys.map((key) => [key, 'example'])),
});

/** A state with what the examples refer to. Gives what `validate` objects to in some files. */
async function validator() {
  const { root, write } = workspace();
  const run = (...words) => inProcess(words, { SLUICE_STATE: join(root, '.sluice'), PATH: process.env.PATH });
  const secrets = [
    secret('web', 'token'),
    secret('chart-keys', 'release.pub'),
    ...['git-login', 'git-hook', 'sops-keys', 'signers', 'policy'].map((name) => secret(name, 'token')),
    secret('prometheus', 'token'),
    secret('on-call', 'url', 'key'),
  ];
  const applied = await run('apply', '-f', join(readersFolder, 'fleet.yaml'), '-f', write('secrets.yaml', ...secrets));
  expect(applied).toMatchObject({ status: 0 });
  write('web/Chart.yaml', { apiVersion: 'v2', name: 'web', version: '0.1.0' });
  for (const file of ['values.yaml', 'secrets.enc.yaml']) write(file, {});
  for (const file of ['rules/rule.yaml', 'agent.yaml']) write(file, configMap);
  write('overlays/fleet/other.yaml', { ...configMap, metadata: { name: 'other' } });
  const objections = async (path) => {
    const { status, stderr } = await run('validate', '-f', path);
    return status === 0 ? '' : stderr;
  };
  return { objections, write };
}

const isChecked = (example) => example && !example.apiVersion?.startsWith('external-secrets.io/');

const examples = pages.flatMap((page) =>
  blocksOf(page, 'yaml').flatMap((text, index) => (isChecked(parse(text)) ? [[page, index + 1, text]] : [])),
);

test.each(examples)('%s: YAML example %i is valid', async (_page, _number, text) => {
  const { objections, write } = await validator();
  const { apiVersion, kind, spec, ...fields } = parse(text);
  if (apiVersion) return expect(await objections(write('example.yaml', text))).toBe('');
  const verdicts = [];
  for (const host of kind ? [kind] : Object.keys(hosts)) {
    const whole = resource(host, 'example', { ...hosts[host], ...spec, ...fields });
    verdicts.push(await objections(write('example.yaml', whole)));
  }
  expect(verdicts).toContain('');
});

// examples/istiod is a chart, examples/ci holds CI jobs, and examples/repository is tested through a Source.
test.each(readdirSync('examples').filter((name) => !['istiod', 'ci', 'repository'].includes(name)))(
  'examples/%s is valid',
  async (name) => {
    const { objections } = await validator();
    expect(await objections(join('examples', name))).toBe('');
  },
);

test('the JSON examples are JSON', () => {
  const texts = pages.flatMap((page) => blocksOf(page, 'json'));
  expect(texts.map((text) => JSON.parse(text)).length).toBeGreaterThan(0);
});
