import type { KubeObject } from '../../model/kubernetes/objects.ts';
import type { Code } from '../../model/reporting/codes.ts';
import type { Finding } from '../../model/reporting/reason.ts';
import { compareVersions, withoutV } from '../../model/values/version.ts';
import type { Autoscaling, ControlPlane, Inventory, Pool, Problem, Progress } from '../contract.ts';
import { parseBounds } from '../frozen.ts';
import { ownerIn, soundsLikeCapacity } from '../marks.ts';
import type { Objects } from './management.ts';
import {
  annotations,
  type CapiCluster,
  deferredBySluice,
  entriesOf,
  isSettled,
  labels,
  type Machine,
  type MachineDeployment,
  type MachineTemplate,
  type Marks,
  type TopologyEntry,
} from './objects.ts';

/** A family is for one Kubernetes version, since a machine image has its kubelet built in. */
export function familyOf({ metadata }: MachineTemplate): string {
  return `${metadata.labels?.[labels.imageFamily]}/${withoutV(metadata.labels?.[labels.imageVersion] ?? 'any')}`;
}

/** Cluster API has no field for a lack of capacity, so it is read from what the infrastructure provider says. */
function problemOf({ metadata, status }: Machine): Problem | undefined {
  if (metadata.deletionTimestamp || status?.nodeRef) return undefined;
  const complaints = (status?.conditions ?? []).filter((each) => each.status === 'False');
  const said = [status?.failureMessage, ...complaints.map(({ reason, message }) => message || reason)];
  const capacity = said.find((text) => text && soundsLikeCapacity(text));
  const message = capacity ?? status?.failureMessage;
  return message
    ? { kind: capacity ? 'Capacity' : 'Other', message: `Machine ${metadata.name}: ${message}` }
    : undefined;
}

function progressOf(isReady: boolean, machines: readonly Machine[]): Progress {
  const [problem] = machines.flatMap((machine) => problemOf(machine) ?? []);
  return problem ? { state: 'Failed', problem } : { state: isReady ? 'Ready' : 'Changing' };
}

function controlPlaneIn({ cluster, controlPlane, machines }: Objects): ControlPlane {
  const { spec, status } = controlPlane;
  const wanted = cluster.spec?.topology?.version ?? spec?.version;
  const version = status?.version ?? spec?.version;
  if (!wanted || !version) throw new Error(`${controlPlane.kind} ${controlPlane.metadata.name} has no version`);
  const own = machines.filter(({ metadata }) => metadata.labels?.['cluster.x-k8s.io/control-plane'] !== undefined);
  const progress = progressOf(isSettled(controlPlane) && compareVersions(version, wanted) === 0, own);
  const failure = status?.failureMessage;
  const failed: Progress | undefined = failure
    ? { state: 'Failed', problem: { kind: 'Other', message: failure } }
    : undefined;
  return { version: withoutV(version), ...(failed ?? progress) };
}

export function autoscalingIn(marks: Marks | undefined): Autoscaling | undefined {
  const [min, max] = [annotations.min, annotations.max].map((key) => marks?.annotations?.[key]);
  return min === undefined || max === undefined ? undefined : { min: Number(min), max: Number(max) };
}

const ownerOf = ({ metadata }: KubeObject): string | undefined =>
  ownerIn({ ...metadata.labels, ...metadata.annotations });

export const isDeferred = ({ metadata }: TopologyEntry): boolean =>
  [annotations.defer, annotations.hold].some((key) => metadata?.annotations?.[key] !== undefined);

interface Source {
  readonly name: string;
  /** Where its annotations are set: the entry of a topology, or else the MachineDeployment. */
  readonly marks: Marks | undefined;
  readonly deployment: MachineDeployment | undefined;
  readonly version: string;
  readonly size: number | undefined;
}

function poolOf({ name, marks, deployment, version, size }: Source, { cluster, machines }: Objects): Pool {
  const own = machines.filter(
    ({ metadata }) => deployment && metadata.labels?.[labels.deployment] === deployment.metadata.name,
  );
  const spec = deployment?.spec;
  const isCurrent = spec?.template.spec.version === version && (size ?? spec.replicas) === spec.replicas;
  const isReady =
    deployment !== undefined && isCurrent && isSettled(deployment) && own.length === (spec?.replicas ?? own.length);
  const templateLabels = Object.entries(spec?.template.metadata?.labels ?? {});
  return {
    name,
    logicalName: marks?.annotations?.[annotations.logicalName] ?? name.replace(`${cluster.metadata.name}-`, ''),
    replaces: marks?.annotations?.[annotations.replaces],
    version: withoutV(version),
    size: size ?? spec?.replicas ?? 0,
    autoscaling: autoscalingIn(marks),
    frozenAutoscaling: parseBounds(marks?.annotations?.[annotations.frozen]),
    nodes: { names: own.flatMap(({ status }) => status?.nodeRef?.name ?? []) },
    nameLabels: templateLabels.flatMap(([key]) => (key.endsWith('/deployment-name') ? key : [])),
    naming: { longest: 63, separator: '-' },
    managedBy: ownerOf(cluster.spec?.topology || !deployment ? cluster : deployment),
    ...(deployment?.metadata.deletionTimestamp ? { state: 'Deleting' } : progressOf(isReady, own)),
  };
}

function topologyPools(objects: Objects, topologyVersion: string): Pool[] {
  const entries = entriesOf(objects.cluster);
  const byEntry = new Map(objects.deployments.map((each) => [each.metadata.labels?.[labels.topologyEntry], each]));
  const listed = entries.map((entry) => {
    const deployment = byEntry.get(entry.name);
    const version = (isDeferred(entry) ? deployment?.spec?.template.spec.version : undefined) ?? topologyVersion;
    return poolOf({ name: entry.name, marks: entry.metadata, deployment, version, size: entry.replicas }, objects);
  });
  const leaving = [...byEntry].flatMap(([name, deployment]): Pool | [] => {
    if (name === undefined || entries.some((entry) => entry.name === name)) return [];
    const version = deployment.spec?.template.spec.version ?? topologyVersion;
    return {
      ...poolOf({ name, marks: deployment.metadata, deployment, version, size: 0 }, objects),
      state: 'Deleting',
    };
  });
  return [...listed, ...leaving];
}

function plainPool(deployment: MachineDeployment, objects: Objects, templates: readonly MachineTemplate[]): Pool {
  const { metadata, spec } = deployment;
  const version = spec?.template.spec.version;
  if (!version) throw new Error(`MachineDeployment ${metadata.name} has no version`);
  const template = templates.find((each) => each.metadata.name === spec?.template.spec.infrastructureRef?.name);
  const pool = poolOf({ name: metadata.name, marks: metadata, deployment, version, size: spec?.replicas }, objects);
  return { ...pool, image: template && { family: familyOf(template), name: template.metadata.name } };
}

function findingsOf(cluster: CapiCluster): Finding[] {
  const blocker = (code: Code, message: string): Finding => ({ severity: 'Blocker', code, message });
  const isHeldByUser = ({ metadata }: TopologyEntry) =>
    metadata?.annotations?.[annotations.hold] !== undefined ||
    (metadata?.annotations?.[annotations.defer] ?? deferredBySluice) !== deferredBySluice;
  const owner = ownerOf(cluster);
  return [
    ...(cluster.spec?.paused ? [blocker('ProviderPaused', 'Cluster API has it paused (spec.paused).')] : []),
    ...(cluster.spec?.topology?.workers?.machinePools ?? []).map(({ name }) =>
      blocker(
        'PoolUnsupported',
        `Cluster API would upgrade the MachinePool ${name} right after the control plane, unwatched.`,
      ),
    ),
    ...entriesOf(cluster)
      .filter(isHeldByUser)
      .map(({ name }) =>
        blocker('PoolHeld', `The topology defers or holds the upgrade of ${name}. Remove that annotation.`),
      ),
    ...(owner
      ? [
          {
            severity: 'Warning',
            code: 'OwnedElsewhere',
            message: `${owner} owns its objects, and must be told to leave their versions alone.`,
          } as const,
        ]
      : []),
  ];
}

export function inventoryOf(objects: Objects, templates: readonly MachineTemplate[]): Inventory {
  const topology = objects.cluster.spec?.topology;
  const plain = objects.deployments.filter(({ metadata }) => metadata.labels?.[labels.topologyEntry] === undefined);
  return {
    controlPlane: controlPlaneIn(objects),
    pools: [
      ...(topology ? topologyPools(objects, topology.version) : []),
      ...plain.map((each) => plainPool(each, objects, templates)),
    ],
    // A topology takes no new version until its workers have the last one.
    maxSkew: topology ? 1 : 3,
    findings: findingsOf(objects.cluster),
  };
}
