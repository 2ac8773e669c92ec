import { dirname, join } from 'node:path';
import { workspace } from '../cli/workspace.ts';
import { clientPrograms } from '../sandbox/programs.ts';
import { imported } from './imported.ts';

export const withKustomize = { PATH: dirname((await clientPrograms()).kubectl) };

const ofKind = (apiVersion, kind, namespace) => (name, spec, metadata) => ({
  apiVersion,
  kind,
  metadata: { name, namespace, ...metadata },
  spec,
});

export const source = (kind, name, spec, metadata) =>
  ofKind('source.toolkit.fluxcd.io/v1', kind, 'apps')(name, spec, metadata);

export const charts = source('HelmRepository', 'charts', { url: 'https://charts.example.com/' });

export const chartFrom = (sourceRef, more) => ({ spec: { chart: 'web', version: '1.0.0', sourceRef, ...more } });

export const helmRelease = (name, spec = {}, metadata = {}) =>
  ofKind('helm.toolkit.fluxcd.io/v2', 'HelmRelease', 'apps')(
    name,
    { ...(!spec.chartRef && { chart: chartFrom({ kind: 'HelmRepository', name: 'charts' }) }), ...spec },
    metadata,
  );

export const kustomization = (name, path, spec) =>
  ofKind(
    'kustomize.toolkit.fluxcd.io/v1',
    'Kustomization',
    'flux-system',
  )(name, {
    path,
    prune: true,
    sourceRef: { kind: 'GitRepository', name: 'flux-system' },
    ...spec,
  });

export const object = (kind, name, rest, metadata) => ({
  apiVersion: 'v1',
  kind,
  metadata: { name, namespace: 'apps', ...metadata },
  ...rest,
});

/**
 * Writes a Git checkout with these files, and imports `entries` of it. A list becomes a file of several documents. In
 * `flags`, ROOT stands for the checkout. `delivered` is what a cluster of the first entry's environment gets.
 */
export async function importRepository(files, { entries = ['clusters/dev'], flags = ['--secrets'], extra } = {}) {
  const { root, write } = workspace();
  for (const [name, content] of Object.entries({ '.git/HEAD': 'ref: refs/heads/main\n', ...files }))
    write(name, ...[content].flat());
  const args = [
    ...entries.flatMap((each) => ['-f', join(root, each)]),
    ...flags.map((each) => each.replace('ROOT', root)),
  ];
  const result = await imported(['flux', ...args], { env: withKustomize, extra });
  const specOf = (name) => result.named('Addon', name)?.spec;
  return {
    ...result,
    root,
    specOf,
    chartOf: (name) => specOf(name)?.helmCharts[0],
    addons: result.documents
      .filter(({ kind }) => kind === 'Addon')
      .map(({ metadata }) => metadata.name)
      .sort(),
    delivered: (vars = {}, environment = 'dev') => result.deliveredTo({ labels: { environment }, vars }),
  };
}

/** Imports one file with these objects and the HelmRepository `charts`. */
export const importObjects = (objects, options) =>
  importRepository({ 'dev.yaml': [...objects, charts] }, { entries: ['dev.yaml'], ...options });
