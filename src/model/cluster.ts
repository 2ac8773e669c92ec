import { z } from 'zod';
import type { Labelled } from './expression.ts';
import { defaultFleet, fleetLabel } from './fleet.ts';
import { reason } from './reason.ts';
import { type Resource, type ResourceType, referenceTo, resourceName, type Stored } from './resource.ts';
import { secretKeyRef, secretReference } from './secret.ts';

export const pauseAnnotation = 'sluice.dev/pause';

export const mode = z.enum(['Manage', 'Observe']).describe('Observe reports what would be done and writes nothing.');

export const connection = z
  .strictObject({
    context: z.string().min(1).optional().describe('A context in the kubeconfig of the process that drives.'),
    secretRef: secretKeyRef.optional().describe("A self-contained kubeconfig in Sluice's store."),
  })
  .refine(({ context, secretRef }) => !context !== !secretRef, 'needs exactly one of context and secretRef');
export type Connection = z.infer<typeof connection>;

const spec = z.strictObject({ fleet: resourceName.optional(), connection, mode: mode.optional() });

const status = z.object({
  identity: z.string().optional().describe('The UID of the kube-system namespace.'),
  unreachable: reason.optional(),
});

export type ClusterSpec = z.infer<typeof spec>;
export type ClusterStatus = z.infer<typeof status>;
export type Cluster = Stored<ClusterSpec, ClusterStatus>;

export const clusterType: ResourceType<ClusterSpec, ClusterStatus> = {
  kind: 'Cluster',
  plural: 'clusters',
  shortNames: ['scl'],
  columns: { Fleet: '.spec.fleet', Mode: '.spec.mode', Problem: '.status.unreachable.reason' },
  author: 'user',
  spec,
  status,
  references: ({ fleet, connection }) => [
    ...referenceTo('Fleet', fleet === defaultFleet ? undefined : fleet, ['fleet']),
    ...secretReference(connection.secretRef, ['connection', 'secretRef']),
  ],
};

/** A cluster as selectors and drivers see it: with the labels that it inherits from its fleet. */
export interface Member extends Labelled {
  readonly connection: Connection;
  readonly paused: boolean;
  readonly observeOnly: boolean;
}

export const fleetNameOf = (cluster: Resource<ClusterSpec>): string => cluster.spec.fleet ?? defaultFleet;

export function memberOf(cluster: Resource<ClusterSpec>, fleet: Resource | undefined): Member {
  const { name, labels, annotations } = cluster.metadata;
  return {
    name,
    labels: { ...fleet?.metadata.labels, ...labels, [fleetLabel]: fleetNameOf(cluster) },
    connection: cluster.spec.connection,
    paused: annotations?.[pauseAnnotation] === 'true',
    observeOnly: cluster.spec.mode === 'Observe',
  };
}
