// This file sets up a fleet with Istio and applications, and observes it only through the API servers.
import { expect, onTestFinished } from 'vitest';
import { resource } from '../cli/workspace.ts';
import { clientOf } from '../nodes/node-pool.ts';
import { cluster, fleetWorkspace, sandbox, uniqueName } from '../sandbox/fleet.ts';
import { istiodChart, meshOn } from './mesh.ts';

export const rev = 'istio.io/rev';

export const app = (owner, { labels, annotations, replicas = 1, container, spec } = {}) => {
  const [kind, name] = owner.split('/');
  const containers = [{ name: 'app', image: 'example.com/app:1', ...container }];
  const template = {
    metadata: { labels: { app: name, ...labels }, annotations },
    spec: { containers, terminationGracePeriodSeconds: 0 },
  };
  return {
    apiVersion: 'apps/v1',
    kind,
    metadata: { name },
    spec: { replicas, selector: { matchLabels: { app: name } }, template, ...spec },
  };
};

export const injectedGateway = (name, labels) =>
  app(`Deployment/${name}`, {
    labels,
    annotations: { 'inject.istio.io/templates': 'gateway' },
    container: { name: 'istio-proxy', image: 'auto' },
  });

export const apiGateway = (name) => ({
  apiVersion: 'gateway.networking.k8s.io/v1',
  kind: 'Gateway',
  metadata: { name },
  spec: { gatewayClassName: 'istio' },
});

export const newChart = (values) => ({
  path: istiodChart,
  releaseName: 'istiod-new',
  releaseNamespace: 'istio-system',
  options: { disableOpenAPIValidation: true },
  values: { revision: 'new', ...values },
});

const revisionOf = ({ metadata, spec }) =>
  [...spec.containers, ...(spec.initContainers ?? [])].some(({ name }) => name === 'istio-proxy')
    ? metadata.annotations[rev]
    : 'none';

/** Installs Istio at revision `old` on one shared cluster, for one test. Callers name a namespace by its last word. */
export async function meshedCluster(context, { gatewayApi, ...install } = {}) {
  const mesh = meshOn(context);
  const client = await clientOf(sandbox.kubeconfig, context);
  const id = uniqueName('mesh');
  const ending = new AbortController();
  const short = (namespace) => namespace.slice(id.length + 1);
  const isOwn = ({ metadata }) => (metadata.namespace ?? metadata.name).startsWith(id);
  const list = async (path) => (await client.list(path)).items;
  const own = async (path) => (await list(path)).filter(isOwn);
  const titleOf = ({ metadata: { namespace, labels } }) =>
    `${short(namespace)}/${labels.app ?? labels['gateway.networking.k8s.io/gateway-name']}`;
  const webhooks = (kind) => list(`/apis/admissionregistration.k8s.io/v1/${kind}webhookconfigurations`);
  onTestFinished(async () => {
    ending.abort();
    // Whatever still has a proxy would count against the next test's migration.
    for (const {
      metadata: { name },
    } of await own('/api/v1/namespaces'))
      await client.call('DELETE', `/api/v1/namespaces/${name}`);
    await Promise.all([
      mesh.remove(install.revision ?? 'old', 'new'),
      expect.poll(() => own('/api/v1/pods')).toEqual([]),
    ]);
    await client.transport.close();
  });
  await Promise.all([mesh.install(install), gatewayApi && mesh.installCrds({ gatewayApi })]);

  return {
    ...mesh,
    context,
    client,
    id,
    async namespace(name, labels, ...objects) {
      const namespace = `${id}-${name}`;
      await client.call('POST', '/api/v1/namespaces', { body: { metadata: { name: namespace, labels } } });
      if (objects.length > 0) await this.put(name, ...objects);
    },
    put: (name, ...objects) =>
      mesh.apply(objects.map((each) => ({ ...each, metadata: { ...each.metadata, namespace: `${id}-${name}` } }))),
    /** Returns the revision of every pod's proxy, by `namespace/app`. */
    async proxies() {
      const found = {};
      for (const pod of await own('/api/v1/pods'))
        found[titleOf(pod)] = [...(found[titleOf(pod)] ?? []), revisionOf(pod)];
      return Object.fromEntries(Object.entries(found).map(([title, revisions]) => [title, revisions.sort().join()]));
    },
    /** Returns every label that chooses a revision. */
    async labels() {
      const [namespaces, deployments, mutating, validating] = await Promise.all([
        own('/api/v1/namespaces'),
        own('/apis/apps/v1/deployments'),
        webhooks('mutating'),
        webhooks('validating'),
      ]);
      const pointer = ({ metadata, webhooks }) => [
        metadata.name,
        `${metadata.labels[rev]} ${[...new Set(webhooks.map(({ clientConfig: { service } }) => service.name + service.path))]}`,
      ];
      const chosen = (labels) =>
        Object.entries(labels)
          .filter(([key]) => key === rev || key === 'istio-injection')
          .map((each) => each.join('='))
          .join();
      return Object.fromEntries([
        ...namespaces.map(({ metadata }) => [short(metadata.name), chosen(metadata.labels)]),
        ...deployments.flatMap(({ metadata, spec }) =>
          chosen(spec.template.metadata.labels)
            ? [[`${short(metadata.namespace)}/${metadata.name}`, chosen(spec.template.metadata.labels)]]
            : [],
        ),
        ...[...mutating, ...validating]
          .filter(({ metadata }) => /revision-tag|default-validator/.test(metadata.name))
          .map(pointer),
      ]);
    },
    releases: async () => JSON.parse((await mesh.helm(['list', '-o', 'json'])).stdout).map(({ name }) => name),
    /** Calls `onEvent` for each later event of the test's own objects. */
    async watch(path, onEvent, isWanted = isOwn) {
      const { resourceVersion } = await client.list(path);
      const options = { query: { resourceVersion }, signal: ending.signal, timeoutMs: 900_000 };
      client
        .watch(path, options, (event) => isWanted(event.object) && onEvent(event))
        .catch((error) => ending.signal.aborted || Promise.reject(error));
    },
    /** Logs each pod that is created, as `cluster namespace/app revision`. */
    logPods(log) {
      return this.watch(
        '/api/v1/pods',
        ({ type, object }) => type === 'ADDED' && log.push(`${context} ${titleOf(object)} ${revisionOf(object)}`),
      );
    },
  };
}

/** `orders` gives each cluster of the fleet `retail` its order. */
export function migrationWorkspace(orders, env) {
  const space = fleetWorkspace(env);
  const members = Object.entries(orders).map(([name, order]) =>
    cluster(name, { fleet: 'retail' }, { labels: order ? { 'sluice.dev/order': order } : {} }),
  );
  return {
    ...space,
    writeMigration(spec, ...others) {
      const usual = {
        clusterSelector: {},
        from: { revision: 'old', release: { name: 'istiod-old', namespace: 'istio-system' } },
        to: { revision: 'new', helmCharts: [newChart()] },
        fleets: [{ name: 'retail', strategy: 'Automatic' }],
        waves: { soak: '0s' },
      };
      space.write(
        'fleet.yaml',
        resource('Fleet', 'retail', {}),
        ...members,
        resource('MeshMigration', 'istio', { ...usual, ...spec }),
        ...others,
      );
    },
    /** Returns the last condition of the fleet, and of each cluster. */
    async conditions() {
      const [fleet] = (await space.json('mesh describe')).fleets;
      return Object.fromEntries(
        [fleet, ...fleet.clusters].map(({ name = 'fleet', conditions }) => [name, conditions.at(-1)]),
      );
    },
  };
}
