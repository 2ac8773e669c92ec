import { chmodSync, cpSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { onTestFinished } from 'vitest';
import { packageRoot } from '../../../src/system/process/package.ts';
import { resource } from '../cli/workspace.ts';
import {
  cluster,
  fleetWorkspace,
  helm,
  kubectl,
  kubectlJson,
  sandbox,
  sequence,
  uniqueName,
} from '../sandbox/fleet.ts';

export const helmVersions = [
  ['Helm 3', sandbox.helm3],
  ['Helm 4', sandbox.helm4],
];

export const secret = (name, stringData) => ({ apiVersion: 'v1', kind: 'Secret', metadata: { name }, stringData });

const linesOf = (path) => readFileSync(path, 'utf8').split('\n').slice(0, -1);

const auditedAbout = (context, text) =>
  linesOf(join(sandbox.root, 'clusters', context, 'audit.log'))
    .filter((line) => line.includes(text))
    .map((line) => JSON.parse(line));

const isDryRun = ({ requestURI }) => requestURI.includes('dryRun=All');

/**
 * Returns a workspace for `addon/app`, whose one release, `app`, goes to a namespace of its own in the shared sandbox.
 * `fleet/` holds the resources and `chart/` the chart. Its queries about clusters use helm, kubectl and audit logs.
 */
export function addonWorkspace({ clusters = ['dev-1'], program = sandbox.helm4 } = {}) {
  const namespace = uniqueName('app');
  const space = fleetWorkspace();
  const inNamespace = (args) => [`--namespace=${namespace}`, ...args];
  const helmLog = space.write('helm.log', '');
  const recordingHelm = space.write('helm', `#!/bin/sh\necho "$*" >> '${helmLog}'\nexec '${program}' "$@"\n`);
  chmodSync(recordingHelm, 0o755);
  const withEnv = (options) => ({ ...options, env: { SLUICE_HELM: recordingHelm, ...options?.env } });
  onTestFinished(() =>
    Promise.all(
      clusters.map((name) => kubectl(name, ['delete', 'namespace', namespace, '--wait=false'], { reject: false })),
    ),
  );

  const app = {
    ...space,
    namespace,
    sluice: (args, options) => space.sluice(args, withEnv(options)),
    expecting: (exitCode, args, options) => space.expecting(exitCode, args, withEnv(options)),

    /** The image's tag says how its pods behave. `files` are more files of the chart, as text or as objects. */
    writeChart(version, { tag = version, files = {} } = {}) {
      const folder = join(space.root, 'chart');
      rmSync(folder, { recursive: true, force: true });
      cpSync(join(packageRoot, 'test/fixtures/charts/app'), folder, { recursive: true });
      space.write('chart/Chart.yaml', { apiVersion: 'v2', name: 'app', version, appVersion: tag });
      for (const [path, content] of Object.entries(files)) space.write(`chart/${path}`, ...[content].flat());
      return folder;
    },
    writeAddon(chart = {}, spec = {}) {
      const source = chart.repositoryURL ? { chartName: 'app' } : { path: '../chart' };
      const helmCharts = [{ releaseName: 'app', releaseNamespace: namespace, ...source, ...chart }];
      const addon = { clusterSelector: {}, sequence: 'standard', timeout: '2m', helmCharts, ...spec };
      space.write('fleet/addon.yaml', resource('Addon', 'app', addon));
    },
    /** Writes another addon to a file of its own. */
    writeOther: (name, spec) =>
      space.write(`fleet/${name}.yaml`, resource('Addon', name, { clusterSelector: {}, timeout: '2m', ...spec })),
    /** Returns a ConfigMap in the workspace's namespace. */
    configMap: (name, data = {}, metadata = {}) => ({
      apiVersion: 'v1',
      kind: 'ConfigMap',
      metadata: { name, namespace, ...metadata },
      data,
    }),
    writeSequence(stages = {}) {
      const mayBeEmpty = ['dev', 'int', 'ope'].map((name) => [name, { allowEmpty: true, ...stages[name] }]);
      space.write('fleet/sequence.yaml', sequence(Object.fromEntries(mayBeEmpty)));
    },
    writeClusters: (...resources) => space.write('fleet/clusters.yaml', ...resources),

    helm: (context, args) => helm(context, inNamespace(args), program),
    kubectl: (context, args, options) => kubectl(context, inNamespace(args), options),
    get: (context, ...args) => kubectlJson(context, inNamespace(['get', ...args])),
    exists: async (context, name) =>
      (await app.kubectl(context, ['get', name, '--ignore-not-found', '-o', 'name'])).stdout !== '',
    /** Returns the release's history, such as `['1.0.0 superseded', '2.0.0 deployed']`. */
    async history(context) {
      const { stdout } = await app.helm(context, ['history', 'app', '-o', 'json']).catch((error) => {
        if (!error.stderr.includes('release: not found')) throw error;
        return { stdout: '[]' };
      });
      return JSON.parse(stdout).map(({ chart, status }) => `${chart.replace('app-', '')} ${status}`);
    },
    tag: async (context) =>
      (await app.get(context, 'deployment/app')).spec.template.spec.containers[0].image.split(':')[1],
    shown: async (context) =>
      JSON.parse(Buffer.from((await app.get(context, 'configmap/app')).binaryData.shown, 'base64').toString()),
    /** Returns the audit log's entries for whatever is in the namespace or named after it. A dry run is no write. */
    writes: (context, about = namespace) => auditedAbout(context, about).filter((entry) => !isDryRun(entry)),
    dryRuns: (context) => auditedAbout(context, namespace).filter(isDryRun),
    /** Returns the writes that Sluice made, itself or through helm, such as `patch configmaps/app`. */
    ownWrites: (context) =>
      app
        .writes(context)
        .filter(({ userAgent = '' }) => !userAgent.startsWith('kubectl'))
        .map(({ verb, objectRef }) => `${verb} ${objectRef.resource}/${objectRef.name}`),
    /** Returns the arguments of each helm process that Sluice has started. */
    helmCalls: () => linesOf(helmLog),
    /** Returns what `plan` finds on the clusters, such as `Blocker ObjectExists`. */
    planned: async () => (await app.findings()).map(({ severity, code }) => `${severity} ${code}`),
    findings: async () =>
      JSON.parse((await app.sluice('plan -f fleet -o json')).stdout).findings.filter(({ cluster }) => cluster),
    /** Returns a cluster's entry in `sluice status`. */
    async clusterStatus(name, addon = undefined) {
      const { rollouts } = await space.json(addon ? `status addon/${addon}` : 'status');
      return rollouts
        .flatMap(({ stages }) => stages.flatMap((stage) => stage.clusters))
        .find((each) => each.name === name);
    },
    /** Ends the wait of the chart's `hold` hook, now and in later runs. */
    async releaseHook(context) {
      await app.kubectl(context, ['create', 'configmap', 'go']);
      await app.kubectl(context, ['patch', 'job/hold', '--patch={"spec":{"suspend":false}}']);
    },
  };

  app.writeSequence();
  app.writeClusters(...clusters.map((name) => cluster(name)));
  app.writeChart('1.0.0');
  app.writeAddon();
  return app;
}

/** Returns a workload with one pod. The image's tag says how the pod behaves. */
export function workload(kind, name, tag, spec = {}) {
  const labels = { app: name };
  const pod = { containers: [{ name, image: `example.com/${name}:${tag}` }] };
  const shape =
    kind === 'Job'
      ? { backoffLimit: 0, template: { spec: { ...pod, restartPolicy: 'Never' } } }
      : { selector: { matchLabels: labels }, template: { metadata: { labels }, spec: pod } };
  return { apiVersion: kind === 'Job' ? 'batch/v1' : 'apps/v1', kind, metadata: { name }, spec: { ...shape, ...spec } };
}

/** These chart files add a Job that fails, which Sluice sees without waiting for a timeout. */
export const failingJob = { 'templates/check.yaml': workload('Job', 'check', 'broken') };

/** Returns a CRD in a group of the workspace's own, which is removed when the test ends. */
export function definition({ namespace }, kind, { properties = {}, version = {} } = {}) {
  const [group, plural] = [`${namespace}.example.com`, `${kind.toLowerCase()}s`];
  const name = `${plural}.${group}`;
  onTestFinished(() => kubectl('dev-1', ['delete', 'crd', name, '--wait=false'], { reject: false }));
  const status = { type: 'object', 'x-kubernetes-preserve-unknown-fields': true };
  const openAPIV3Schema = { type: 'object', properties: { spec: { type: 'object', properties }, status } };
  const versions = [{ name: 'v1', served: true, storage: true, schema: { openAPIV3Schema }, ...version }];
  return {
    apiVersion: 'apiextensions.k8s.io/v1',
    kind: 'CustomResourceDefinition',
    metadata: { name },
    spec: { group, scope: 'Namespaced', names: { kind, plural }, versions },
  };
}

const storage = { accessModes: ['ReadWriteOnce'], storageClassName: '' };

export const claim = (name, volumeName) => ({
  apiVersion: 'v1',
  kind: 'PersistentVolumeClaim',
  metadata: { name },
  spec: { ...storage, volumeName, resources: { requests: { storage: '1Gi' } } },
});

/** The sandbox has no provisioner, so a claim is bound to a volume that the test makes. */
export async function createVolume(context, name) {
  const spec = { ...storage, capacity: { storage: '1Gi' }, hostPath: { path: '/nowhere' } };
  const volume = { apiVersion: 'v1', kind: 'PersistentVolume', metadata: { name }, spec };
  await kubectl(context, ['create', '-f', '-'], { input: JSON.stringify(volume) });
  onTestFinished(() => kubectl(context, ['delete', 'pv', name, '--wait=false']));
}
