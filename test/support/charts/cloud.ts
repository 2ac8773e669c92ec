// This file simulates what a cloud adds to a cluster and the sandbox lacks: addresses for load balancers, and a default
// storage class.
import { setTimeout as sleep } from 'node:timers/promises';
import { ExecPlugins } from '../../../src/kube/auth/exec-plugin.ts';
import { Kubeconfig } from '../../../src/kube/auth/kubeconfig.ts';
import { KubeClient } from '../../../src/kube/client/client.ts';
import { Transport } from '../../../src/kube/client/transport.ts';

/** This name is in the URL of each write, so that the audit log tells these writes from Sluice's. */
export const cloudManager = 'simulated-cloud';

const query = { fieldManager: cloudManager };
const className = 'standard';

const storageClass = {
  apiVersion: 'storage.k8s.io/v1',
  kind: 'StorageClass',
  metadata: { name: className, annotations: { 'storageclass.kubernetes.io/is-default-class': 'true' } },
  provisioner: 'example.com/simulated',
};

const volumeFor = ({ metadata: { name, namespace, uid }, spec }) => ({
  apiVersion: 'v1',
  kind: 'PersistentVolume',
  metadata: { name: `pvc-${uid}` },
  spec: {
    accessModes: spec.accessModes,
    volumeMode: spec.volumeMode,
    capacity: spec.resources.requests,
    storageClassName: className,
    claimRef: { name, namespace, uid },
    hostPath: { path: '/nowhere' },
  },
});

async function reconcile(client, signal) {
  for (const { metadata, spec, status } of (await client.list('/api/v1/services', { signal })).items) {
    if (spec.type !== 'LoadBalancer' || status.loadBalancer?.ingress) continue;
    const body = { status: { loadBalancer: { ingress: [{ hostname: `${metadata.name}.invalid` }] } } };
    const path = `/api/v1/namespaces/${metadata.namespace}/services/${metadata.name}/status`;
    await client.call('PATCH', path, { body, contentType: 'application/merge-patch+json', query, signal });
  }
  for (const claim of (await client.list('/api/v1/persistentvolumeclaims', { signal })).items) {
    if (claim.spec.volumeName || claim.spec.storageClassName !== className) continue;
    await client.call('POST', '/api/v1/persistentvolumes', { body: volumeFor(claim), query, signal });
  }
}

/** Returns once the storage class is there, and goes on until `signal` aborts. */
export async function simulateCloud(kubeconfig, context, signal) {
  const access = (await Kubeconfig.load([kubeconfig])).access(context);
  const client = new KubeClient(new Transport(access, new ExecPlugins({})));
  await client.call('POST', '/apis/storage.k8s.io/v1/storageclasses', { body: storageClass, query, signal });
  void (async () => {
    // A write that fails, as when its object has just gone, is decided anew in the next round.
    while (!signal.aborted) await Promise.all([reconcile(client, signal).catch(() => {}), sleep(500)]);
  })();
}
