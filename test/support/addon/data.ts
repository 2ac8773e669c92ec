import { onTestFinished } from 'vitest';
import { untilEstablished } from '../sandbox/established.ts';
import { kubectl } from '../sandbox/fleet.ts';
import { claim, workload } from './addon.ts';

export const context = 'dev-1';

export const create = (app, ...items) =>
  app.kubectl(context, ['create', '-f', '-'], { input: JSON.stringify({ apiVersion: 'v1', kind: 'List', items }) });

export async function establish(crd, ...flags) {
  await kubectl(context, ['apply', '--server-side', ...flags, '-f', '-'], { input: JSON.stringify(crd) });
  await untilEstablished((args) => kubectl(context, args), [crd.metadata.name]);
}

/** Returns an object of a CRD, at its storage version. */
export const objectOf = ({ spec: { group, names, versions } }, name, spec = {}, metadata = {}) => ({
  apiVersion: `${group}/${versions.find(({ storage }) => storage).name}`,
  kind: names.kind,
  metadata: { name, ...metadata },
  spec,
});

export const ownedBy = ({ apiVersion, kind, metadata: { name, uid } }) => ({
  ownerReferences: [{ apiVersion, kind, name, uid }],
});

export const claimOwnedBy = (name, owner) => ({ ...claim(name), metadata: { name, ...ownedBy(owner) } });

/** Creates volumes in a storage class named after the workspace, because the sandbox has no provisioner. */
export async function createVolumes(app, count) {
  const names = Array.from({ length: count }, (_, index) => `${app.namespace}-${index}`);
  const spec = {
    accessModes: ['ReadWriteOnce'],
    storageClassName: app.namespace,
    capacity: { storage: '1Gi' },
    hostPath: { path: '/nowhere' },
  };
  await create(app, ...names.map((name) => ({ apiVersion: 'v1', kind: 'PersistentVolume', metadata: { name }, spec })));
  onTestFinished(() => kubectl(context, ['delete', 'pv', ...names, '--wait=false']));
}

export const statefulSet = ({ namespace }, name, policy, replicas = 1) => ({
  ...workload('StatefulSet', name, '1', {
    replicas,
    podManagementPolicy: 'Parallel',
    persistentVolumeClaimRetentionPolicy: policy,
    volumeClaimTemplates: [
      { metadata: { name: 'data' }, spec: { ...claim('data').spec, storageClassName: namespace } },
    ],
  }),
  metadata: { name, namespace },
});

/** Returns the claims that are not being deleted, each with the kinds of its owners. */
export const claimsIn = async (app) =>
  Object.fromEntries(
    (await app.get(context, 'pvc')).items
      .filter(({ metadata }) => !metadata.deletionTimestamp)
      .map(({ metadata }) => [metadata.name, (metadata.ownerReferences ?? []).map(({ kind }) => kind)]),
  );

/** Returns the fields of `spec` that the cluster's copy of a CRD has. */
export async function fieldsOf(app, { metadata }) {
  const { spec } = await app.get(context, `crd/${metadata.name}`);
  return Object.keys(spec.versions[0].schema.openAPIV3Schema.properties.spec.properties);
}

export const strings = (...names) => ({
  properties: Object.fromEntries(names.map((name) => [name, { type: 'string' }])),
});

/** Returns the same CRD with other versions. The last is the storage version. */
export const withVersions = (crd, ...names) => ({
  ...crd,
  spec: {
    ...crd.spec,
    versions: names.map((name) => ({ ...crd.spec.versions[0], name, storage: name === names.at(-1) })),
  },
});
