// The parts of Kubernetes objects that decide where a pod may run. Objects are never rebuilt from these.
import type { Selector } from '../model/selector.ts';

export interface OwnerReference {
  kind: string;
  name: string;
  controller?: boolean;
}

export interface ObjectMeta {
  name: string;
  namespace?: string;
  uid?: string;
  resourceVersion?: string;
  generation?: number;
  creationTimestamp?: string;
  deletionTimestamp?: string;
  labels?: Record<string, string>;
  annotations?: Record<string, string>;
  ownerReferences?: OwnerReference[];
}

export interface Condition {
  type: string;
  status: string;
  reason?: string;
  message?: string;
}

/** Quantities by resource name. A file may hold a bare number where the API gives text. */
export type ResourceList = Record<string, string | number>;

export type LabelSelector = Omit<Selector, 'cel'>;

export type Effect = 'PreferNoSchedule' | 'NoSchedule' | 'NoExecute';

export interface Taint {
  key: string;
  value?: string;
  effect: Effect;
}

export interface Toleration {
  key?: string;
  operator?: string;
  value?: string;
  effect?: string;
  tolerationSeconds?: number;
}

export interface Node {
  metadata: ObjectMeta;
  spec?: { unschedulable?: boolean; taints?: Taint[]; providerID?: string };
  status?: {
    allocatable?: ResourceList;
    conditions?: Condition[];
    nodeInfo?: { kubeletVersion?: string; osImage?: string };
  };
}

export interface NodeRequirement {
  key: string;
  operator: 'In' | 'NotIn' | 'Exists' | 'DoesNotExist' | 'Gt' | 'Lt';
  values?: string[];
}

export interface NodeSelector {
  nodeSelectorTerms: { matchExpressions?: NodeRequirement[]; matchFields?: NodeRequirement[] }[];
}

export interface AffinityTerm {
  topologyKey: string;
  labelSelector?: LabelSelector;
  namespaces?: string[];
  namespaceSelector?: LabelSelector;
  matchLabelKeys?: string[];
  mismatchLabelKeys?: string[];
}

export interface SpreadConstraint {
  topologyKey: string;
  maxSkew: number;
  whenUnsatisfiable: 'DoNotSchedule' | 'ScheduleAnyway';
  labelSelector?: LabelSelector;
  matchLabelKeys?: string[];
  minDomains?: number;
  nodeAffinityPolicy?: 'Honor' | 'Ignore';
  nodeTaintsPolicy?: 'Honor' | 'Ignore';
}

export interface Resources {
  requests?: ResourceList;
  limits?: ResourceList;
}

export interface Container {
  name: string;
  restartPolicy?: string;
  resources?: Resources;
  ports?: { containerPort?: number; hostPort?: number; hostIP?: string; protocol?: string }[];
}

export interface Volume {
  name: string;
  persistentVolumeClaim?: { claimName: string };
  emptyDir?: object;
  ephemeral?: object;
}

interface Required<Rule> {
  requiredDuringSchedulingIgnoredDuringExecution?: Rule;
}

export interface PodSpec {
  containers: Container[];
  initContainers?: Container[];
  resources?: Resources;
  overhead?: ResourceList;
  nodeName?: string;
  nodeSelector?: Record<string, string>;
  affinity?: {
    nodeAffinity?: Required<NodeSelector>;
    podAffinity?: Required<AffinityTerm[]>;
    podAntiAffinity?: Required<AffinityTerm[]>;
  };
  topologySpreadConstraints?: SpreadConstraint[];
  tolerations?: Toleration[];
  volumes?: Volume[];
  restartPolicy?: string;
  hostNetwork?: boolean;
  schedulerName?: string;
  runtimeClassName?: string;
  priority?: number;
  priorityClassName?: string;
  schedulingGates?: { name: string }[];
  resourceClaims?: { name: string }[];
}

export interface ContainerStatus {
  name: string;
  resources?: Resources;
  allocatedResources?: ResourceList;
}

export interface Pod {
  metadata: ObjectMeta;
  spec: PodSpec;
  status?: {
    phase?: string;
    startTime?: string;
    conditions?: Condition[];
    containerStatuses?: ContainerStatus[];
    initContainerStatuses?: ContainerStatus[];
  };
}

export interface PodTemplate {
  metadata?: Pick<ObjectMeta, 'labels' | 'annotations'>;
  spec: PodSpec;
}

/** A Deployment, ReplicaSet or StatefulSet. */
export interface Replicated {
  metadata: ObjectMeta;
  spec: { replicas?: number; template: PodTemplate };
}

export interface DaemonSet {
  metadata: ObjectMeta;
  spec: { template: PodTemplate };
  status?: { desiredNumberScheduled?: number; numberReady?: number };
}

export interface CronJob {
  metadata: ObjectMeta;
  spec: { jobTemplate: { spec: { template: PodTemplate } } };
}

export interface PodDisruptionBudget {
  metadata: ObjectMeta;
  spec: {
    selector?: LabelSelector;
    minAvailable?: number | string;
    maxUnavailable?: number | string;
    unhealthyPodEvictionPolicy?: 'IfHealthyBudget' | 'AlwaysAllow';
  };
  status?: {
    observedGeneration?: number;
    disruptionsAllowed?: number;
    currentHealthy?: number;
    desiredHealthy?: number;
    expectedPods?: number;
  };
}

export interface PersistentVolumeClaim {
  metadata: ObjectMeta;
  spec: { volumeName?: string; accessModes?: string[] };
}

export interface PersistentVolume {
  metadata: ObjectMeta;
  spec: { nodeAffinity?: { required?: NodeSelector }; csi?: { driver: string } };
}

export interface VolumeAttachment {
  metadata: ObjectMeta;
  spec: { nodeName: string; source: { persistentVolumeName?: string } };
}

export interface CsiNode {
  metadata: ObjectMeta;
  spec: { drivers?: { name: string; allocatable?: { count?: number } }[] | null };
}

export const keyOf = ({ metadata: { namespace, name } }: { metadata: ObjectMeta }): string =>
  namespace ? `${namespace}/${name}` : name;

export const conditionOf = ({ status }: Pod | Node, type: string): Condition | undefined =>
  status?.conditions?.find((each) => each.type === type);

export const isReady = (object: Pod | Node): boolean => conditionOf(object, 'Ready')?.status === 'True';

export const controllerOf = ({ metadata }: { metadata: ObjectMeta }): OwnerReference | undefined =>
  metadata.ownerReferences?.find(({ controller }) => controller);
