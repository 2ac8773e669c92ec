import { z } from 'zod';
import type { Labelled } from '../expressions/expression.ts';
import { withNulls } from '../expressions/substitution.ts';
import { because, finding, type Reason, reason } from '../reporting/reason.ts';
import { duration, parseDuration } from '../values/duration.ts';
import type { Labels } from '../values/labels.ts';
import { mergeMappings } from '../values/merge.ts';
import { vars } from '../values/vars.ts';
import { agentStatus } from './agent.ts';
import { conditionFields } from './conditions.ts';
import { type Connection, clusterConnection, connection, connectionReferences } from './connection.ts';
import { defaultFleet, type FleetSpec, fleetLabel } from './fleet.ts';
import { type Provider, provider } from './provider.ts';
import {
  dnsLabel,
  type Resource,
  type ResourceType,
  referenceTo,
  resourceName,
  type Stored,
  timestamp,
} from './resource.ts';
import { secretKeyRef } from './secret.ts';
import { pauseOf } from './switches.ts';

export const mode = z
  .enum(['Manage', 'Observe'])
  .describe('With Observe, Sluice reports what it would do and writes nothing. Default Manage.');

const sveltosReference = z.strictObject({
  connection: connection.describe('The management cluster in which Sveltos runs.'),
  namespace: dnsLabel,
  name: z.string().min(1).optional().describe("The SveltosCluster's name. By default it is the Cluster's."),
});
export type SveltosReference = z.infer<typeof sveltosReference>;

const projected = z.object({
  karpenter: z.boolean().optional().describe("The cluster's NodePools may have budgets that Sluice added."),
  sveltos: sveltosReference.optional().describe('The SveltosCluster that may hold a window that Sluice set.'),
  findings: z.array(finding).optional().describe('The ways in which the other systems do not follow the policy.'),
});
export type Projected = z.infer<typeof projected>;

export const defaultTokenLifetime = '30d';

const isTokenLifetime = (text: string): boolean =>
  !duration.safeParse(text).success ||
  (parseDuration(text) >= parseDuration('10m') && parseDuration(text) <= parseDuration('366d'));

export const accountSettings = z.strictObject({
  account: dnsLabel
    .optional()
    .describe(
      "The name of Sluice's namespace, ServiceAccount and ClusterRole. By default it is sluice- and the Cluster's name.",
    ),
  tokenLifetime: duration
    .refine(isTokenLifetime, 'must be from 10m to 366d')
    .optional()
    .describe('How long a token lasts, from 10m to 366d. It is renewed halfway. Default 30d.'),
  allowEscalation: z.boolean().optional().describe('Grant even the rules with which Sluice could widen its own role.'),
});
export type AccountSettings = z.infer<typeof accountSettings>;

const bootstrap = accountSettings.extend({
  secretRef: secretKeyRef.describe("An administrator's kubeconfig. It may appear later, and be deleted afterwards."),
});

const fields = z.strictObject({
  fleet: resourceName.optional().describe('The Fleet that the cluster belongs to. Default "default".'),
  connection: clusterConnection.describe('How Sluice reaches the cluster: by context, secretRef, provider or agent.'),
  bootstrap: bootstrap
    .optional()
    .describe(
      'Has the controller create its own ServiceAccount, and store the token in the Secret that connection.secretRef names.',
    ),
  mode: mode.optional(),
  provider: provider.optional().describe('Who runs the cluster. Upgrades go through this provider.'),
  sveltos: sveltosReference
    .optional()
    .describe("The cluster's SveltosCluster, for a MaintenancePolicy that has sveltos in projectTo."),
  maintenancePolicy: resourceName
    .optional()
    .describe("The MaintenancePolicy to obey. By default it is the Fleet's. Without one, work may start at any time."),
  vars: vars
    .optional()
    .describe('Variables of any type, which placeholders read as cluster.vars.NAME. An edit goes through the stages.'),
});

const spec = fields
  .refine(
    ({ bootstrap, connection: { secretRef } }) =>
      !bootstrap || (secretRef && secretRef.name !== bootstrap.secretRef.name),
    {
      path: ['connection'],
      error: 'with bootstrap, needs a secretRef of its own, where Sluice is to keep its credential',
    },
  )
  .refine((given) => !given.connection.provider || (given.provider && !given.provider.clusterApi), {
    path: ['connection', 'provider'],
    error: 'needs a spec.provider of aks, gke or eks',
  })
  .refine((given) => !given.connection.connectGateway || (given.connection.provider && given.provider?.gke), {
    path: ['connection', 'connectGateway'],
    error: 'needs provider: true, and a spec.provider of gke',
  });

const owner = z.object({
  replica: z.string().describe("The name of the replica's Lease."),
  moving: z.boolean().optional().describe('The replica is giving the cluster up, so that another can take it.'),
  silentSince: timestamp
    .optional()
    .describe('The replica has stopped answering. Another takes the cluster once its Lease has ended.'),
});
export type ClusterOwner = z.infer<typeof owner>;

const status = z.object({
  ...conditionFields,
  identity: z.string().optional().describe('The UID of the kube-system namespace.'),
  kubernetesVersion: z
    .string()
    .optional()
    .describe("The API server's version when it was last read. It is read only while a rollout depends on it."),
  unreachable: reason.optional(),
  owner: owner.optional().describe('The replica of sluice serve that works on the cluster. Only a hub has replicas.'),
  plannedOutageUntil: timestamp
    .optional()
    .describe('An upgrade is restarting the API server, which is expected to be unreachable until this time at most.'),
  projected: projected.optional(),
  credential: z
    .object({ expires: timestamp.optional(), findings: z.array(finding).optional() })
    .optional()
    .describe("The expiry and problems of the token of Sluice's ServiceAccount."),
  agent: agentStatus.optional().describe("The enrolment and the tunnels of the cluster's agent."),
  pausedSince: timestamp.optional(),
  onboarded: z
    .boolean()
    .optional()
    .describe("The cluster's addons have all been healthy once, so further installs wait for a maintenance window."),
});

export type ClusterSpec = z.infer<typeof spec>;
export type ClusterStatus = z.infer<typeof status>;
export type Cluster = Stored<ClusterSpec, ClusterStatus>;

export const clusterType: ResourceType<ClusterSpec, ClusterStatus> = {
  kind: 'Cluster',
  plural: 'clusters',
  shortNames: ['scl'],
  columns: {
    Fleet: '.spec.fleet',
    Mode: '.spec.mode',
    Owner: '.status.owner.replica',
    'Silent Since': '.status.owner.silentSince',
    Problem: '.status.unreachable.reason',
  },
  author: 'user',
  spec,
  status,
  references: (given) => [
    ...referenceTo('Fleet', given.fleet === defaultFleet ? undefined : given.fleet, ['fleet']),
    ...referenceTo('MaintenancePolicy', given.maintenancePolicy, ['maintenancePolicy']),
    ...connectionReferences(given.bootstrap ? undefined : given, []),
    ...connectionReferences(given.sveltos, ['sveltos']),
    ...connectionReferences(given.provider?.clusterApi, ['provider', 'clusterApi']),
  ],
};

/** Returns why nothing works on the cluster or watches it, if its owner has fallen silent. */
export const whyUnowned = (status: ClusterStatus | undefined): Reason | undefined =>
  status?.owner?.silentSince
    ? because(
        'NoOwner',
        `No replica works on this cluster: its owner ${status.owner.replica} has stopped answering. Another takes it when that replica's Lease has expired.`,
      )
    : undefined;

/** A cluster as selectors and drivers see it: with the labels and variables that it inherits from its fleet. */
export interface FleetMember extends Labelled {
  /** The cluster's labels without those that it inherits. */
  readonly ownLabels?: Labels;
  readonly connection: Connection;
  readonly provider?: Provider;
  readonly paused: boolean;
  readonly observeOnly: boolean;
  /** The cluster's own policy, or else its fleet's. */
  readonly maintenancePolicy?: string;
}

export const fleetNameOf = (cluster: Resource<ClusterSpec>): string => cluster.spec.fleet ?? defaultFleet;

export const policyNameOf = (cluster: Resource<ClusterSpec>, fleet: Resource<FleetSpec> | undefined) =>
  cluster.spec.maintenancePolicy ?? fleet?.spec?.maintenancePolicy;

/** Combines a Cluster with its Fleet. Without `now`, no pause counts as expired. */
export function memberOf(cluster: Resource<ClusterSpec>, fleet: Resource<FleetSpec> | undefined, now = 0): FleetMember {
  const { name, labels } = cluster.metadata;
  const pause = pauseOf(cluster.metadata);
  const layers = [fleet?.spec?.vars, cluster.spec.vars];
  return {
    name,
    labels: { ...fleet?.metadata.labels, ...labels, [fleetLabel]: fleetNameOf(cluster) },
    ownLabels: labels,
    vars: layers.some(Boolean) ? withNulls(mergeMappings(layers)) : undefined,
    connection: cluster.spec.connection,
    paused: pause !== undefined && now < (pause.until ?? Infinity),
    provider: cluster.spec.provider,
    observeOnly: cluster.spec.mode === 'Observe',
    maintenancePolicy: policyNameOf(cluster, fleet),
  };
}
