// Leaves releases in a sandbox cluster as Flux and Argo CD leave them. Neither controller runs: these functions make
// the writes that their source makes, with the real helm and kubectl.
import { chmodSync, existsSync, symlinkSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { execa } from 'execa';
import { expect, onTestFinished } from 'vitest';
import { parseAllYaml, toYaml } from '../../../src/yaml/index.ts';
import { kubectl, sandbox } from '../sandbox/fleet.ts';

const asInput = (...objects) => ({ input: objects.map(toYaml).join('---\n') });

/** Creates resources of a tool, after a CRD for each kind that takes any fields. */
export async function createResources(context, ...resources) {
  for (const { apiVersion, kind, metadata } of resources) {
    const [group, name] = apiVersion.split('/');
    const plural = `${kind.toLowerCase()}s`;
    const schema = { openAPIV3Schema: { type: 'object', 'x-kubernetes-preserve-unknown-fields': true } };
    const spec = {
      group,
      scope: 'Namespaced',
      names: { kind, plural },
      versions: [{ name, served: true, storage: true, schema }],
    };
    const crd = {
      apiVersion: 'apiextensions.k8s.io/v1',
      kind: 'CustomResourceDefinition',
      metadata: { name: `${plural}.${group}` },
      spec,
    };
    const namespace = { apiVersion: 'v1', kind: 'Namespace', metadata: { name: metadata.namespace } };
    await kubectl(context, ['apply', '--server-side', '-f', '-'], asInput(crd, namespace));
    await kubectl(context, ['wait', '--for=condition=Established', `crd/${crd.metadata.name}`]);
    onTestFinished(() =>
      kubectl(context, ['delete', 'namespace', metadata.namespace, '--wait=false'], { reject: false }),
    );
  }
  await kubectl(context, ['create', '-f', '-'], asInput(...resources));
}

/**
 * Installs or upgrades release `app` as helm-controller does: Helm 4 under that field manager, with the origin labels
 * from a post-renderer, and the records in the HelmRelease's namespace. helm takes its field manager from its file name.
 */
export async function releaseByFlux(app, context, { chart, storageNamespace, flags = [], patches = [] }) {
  const labels = { 'helm.toolkit.fluxcd.io/name': 'app', 'helm.toolkit.fluxcd.io/namespace': storageNamespace };
  const folder = dirname(
    app.write('flux/kustomization.yaml', { resources: ['all.yaml'], patches, labels: [{ pairs: labels }] }),
  );
  const plugin = { apiVersion: 'v1', type: 'postrenderer/v1', name: 'flux', version: '1.0.0', runtime: 'subprocess' };
  const script = app.write(
    'flux/render',
    `#!/bin/sh\ncat > '${folder}/all.yaml' && exec '${sandbox.kubectl}' kustomize '${folder}'\n`,
  );
  chmodSync(script, 0o755);
  app.write('flux/plugins/flux/plugin.yaml', { ...plugin, runtimeConfig: { platformCommand: [{ command: script }] } });
  const program = join(folder, 'helm-controller');
  if (!existsSync(program)) symlinkSync(sandbox.helm4, program);
  const env = { KUBECONFIG: sandbox.kubeconfig, HELM_KUBECONTEXT: context, HELM_PLUGINS: join(folder, 'plugins') };
  const args = [
    'upgrade',
    '--install',
    'app',
    chart,
    `--namespace=${app.namespace}`,
    '--create-namespace',
    '--post-renderer=flux',
    '--reset-values',
  ];
  for (const each of [['--set=shown.first=true'], []]) await execa(program, [...args, ...flags, ...each], { env });
  if (storageNamespace === app.namespace) return;
  for (const { metadata, ...record } of (await app.get(context, 'secrets', '--selector=owner=helm')).items) {
    const moved = {
      ...record,
      metadata: { name: metadata.name, labels: metadata.labels, namespace: storageNamespace },
    };
    await kubectl(context, ['create', '-f', '-'], asInput(moved));
    await app.kubectl(context, ['delete', 'secret', metadata.name]);
  }
}

/**
 * Syncs release `app` as Argo CD does: `helm template` with CRDs, a tracking annotation or label on all else, and an
 * apply as argocd-controller. Its hooks are taken to have run, and to be deleted.
 */
export async function syncByArgo(
  app,
  context,
  { chart, application, flags = [], serverSide = false, tracking = 'annotation' },
) {
  const { stdout } = await app.helm(context, ['template', 'app', chart, '--include-crds', '--no-hooks', ...flags]);
  const objects = parseAllYaml(stdout).filter(Boolean);
  for (const { apiVersion, kind, metadata } of objects.filter(({ kind }) => kind !== 'CustomResourceDefinition')) {
    const id = `${application}:${apiVersion.includes('/') ? apiVersion.split('/')[0] : ''}/${kind}:${app.namespace}/${metadata.name}`;
    if (tracking === 'label') metadata.labels = { ...metadata.labels, 'app.kubernetes.io/instance': application };
    else metadata.annotations = { ...metadata.annotations, 'argocd.argoproj.io/tracking-id': id };
  }
  await kubectl(context, ['create', 'namespace', app.namespace], { reject: false });
  const mode = serverSide ? ['--server-side', '--force-conflicts'] : [];
  await app.kubectl(context, ['apply', '--field-manager=argocd-controller', ...mode, '-f', '-'], asInput(...objects));
}

/** Runs the commands of `sluice handover` in a shell, as a user would. */
export async function followSteps(app, env = {}) {
  const { steps } = JSON.parse((await app.sluice('handover -o json')).stdout);
  const commands = steps.flatMap((step) => step.commands);
  expect(commands).not.toEqual([]);
  const PATH = `${dirname(sandbox.kubectl)}:${process.env.PATH}`;
  await execa('sh', ['-ec', commands.join('\n')], { env: { PATH, KUBECONFIG: sandbox.kubeconfig, ...env } });
}

/** Returns the UIDs of the namespace's pods, once the Deployment `app` is rolled out. */
export async function podsOf(app, context) {
  await app.kubectl(context, ['rollout', 'status', 'deployment/app', '--timeout=60s']);
  const { items } = await app.get(context, 'pods', '--selector=app=app');
  return items.flatMap(({ metadata }) => (metadata.deletionTimestamp ? [] : metadata.uid));
}
