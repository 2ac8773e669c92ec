import { dirname, join } from 'node:path';
import { execa } from 'execa';
import { toYaml } from '../../../src/yaml/index.ts';
import { workspace } from '../cli/workspace.ts';
import { clientPrograms } from '../sandbox/programs.ts';
import { imported } from './imported.ts';

export const repoURL = 'https://git.example.com/team/fleet.git';
export const inCluster = { name: 'in-cluster' };
export const chart = { repoURL: 'https://charts.example.com', chart: 'web', targetRevision: '1.0.0' };
export const valuesSource = { repoURL, targetRevision: 'main', ref: 'values' };

const ofArgoCD = (kind, name, spec, metadata) => ({
  apiVersion: 'argoproj.io/v1alpha1',
  kind,
  metadata: { name, ...metadata },
  spec,
});
const automated = { syncPolicy: { automated: { prune: true } } };

export const application = (name, spec, metadata = {}) =>
  ofArgoCD(
    'Application',
    name,
    {
      project: 'default',
      destination: { server: 'https://kubernetes.default.svc', namespace: 'apps' },
      ...automated,
      ...spec,
    },
    metadata,
  );

/** Returns an ApplicationSet in the older syntax, or with `goTemplate` among `settings` in Go's. */
export function applicationSet(generators, spec, { labels = undefined, ...settings } = {}) {
  const name = Object(settings).goTemplate ? '{{.name}}' : '{{name}}';
  const template = {
    metadata: { name: `web-${name}`, labels },
    spec: { project: 'default', destination: { name, namespace: 'apps' }, ...automated, ...spec },
  };
  return ofArgoCD('ApplicationSet', 'web', { generators, template, ...settings }, {});
}

/** The spec of an Application for the chart `web`, with a fixed release name. */
export const withHelm = (helm, source = {}) => ({
  source: { ...chart, ...source, helm: { releaseName: 'web', ...helm } },
});

export const clusterSecret = (name, labels = {}, annotations = {}) => ({
  apiVersion: 'v1',
  kind: 'Secret',
  metadata: { name: 'cluster', labels: { 'argocd.argoproj.io/secret-type': 'cluster', ...labels }, annotations },
  stringData: {
    name,
    server: `https://${name.replaceAll(/\W/g, '-')}.example.com`,
    config: '{"bearerToken":"hush-hush"}',
  },
});

export const configMap = (name, metadata = {}, data = {}) => ({
  apiVersion: 'v1',
  kind: 'ConfigMap',
  metadata: { name, ...metadata },
  data,
});

/** A chart that prints its values, or has these templates. */
export const chartFiles = (folder, templates = { 'values.yaml': 'values: {{ toJson .Values }}' }) => ({
  [`${folder}/Chart.yaml`]: { apiVersion: 'v2', name: 'local', version: '1.0.0' },
  ...Object.fromEntries(Object.entries(templates).map(([name, text]) => [`${folder}/templates/${name}`, text])),
});

/** Writes a checkout of `repoURL` with `files`, and imports `documents`, which it has in argocd.yaml. */
export async function importArgoCD(documents, files = {}, flags = []) {
  const { root, write } = workspace();
  const { helm4, kubectl } = await clientPrograms();
  await execa('git', ['init', '--quiet', root]);
  await execa('git', ['-C', root, 'remote', 'add', 'origin', 'git@git.example.com:team/fleet']);
  write(
    'argocd.yaml',
    [documents]
      .flat()
      .map((each) => (typeof each === 'string' ? each : toYaml(each)))
      .join('---\n'),
  );
  for (const [path, content] of Object.entries(files)) write(path, ...[content].flat());
  const env = { PATH: `${dirname(kubectl)}:${process.env.PATH}`, SLUICE_HELM: helm4 };
  const args = flags.map((flag) => flag.replace('ROOT', root));
  const result = await imported(['argocd', '-f', join(root, 'argocd.yaml'), ...args], { env });
  return {
    ...result,
    root,
    addons: result.documents.filter(({ kind }) => kind === 'Addon'),
    /** Returns the only release that a cluster gets. One of the files has the labels and variables of its Cluster. */
    async releaseOn(cluster) {
      const known = result.named('Cluster', cluster.name);
      const { releases } = await result.deliveredTo({
        labels: known?.metadata.labels,
        vars: known?.spec.vars,
        ...cluster,
      });
      if (releases.length > 1) throw new Error(`${cluster.name} gets ${releases.length} releases`);
      return releases[0];
    },
  };
}
