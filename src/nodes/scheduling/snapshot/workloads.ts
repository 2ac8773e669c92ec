import type { OwnerReference } from '../../../model/kubernetes/objects.ts';
import { controllerOf, keyOf, type ObjectMeta, type Pod, type PodTemplate } from '../../../model/kubernetes/schemas.ts';
import { daemonTolerations, podTolerations } from '../../../model/kubernetes/taints.ts';
import type { Snapshot } from './snapshot.ts';

/** A controller that keeps a set of pods running. A Deployment stands for its ReplicaSets. */
export interface Workload {
  /** The kind and name, such as `Deployment shop/web`. */
  readonly name: string;
  readonly kind: string;
  /** The count is unset for a controller that the snapshot does not hold, such as a Job or an operator's resource. */
  readonly replicas?: number;
  /** The pod that the controller would create now. */
  readonly sample?: Pod;
}

const titleOf = (kind: string, metadata: ObjectMeta): string => `${kind} ${keyOf({ metadata })}`;

function workloadOf(kind: string, metadata: ObjectMeta, template: PodTemplate, replicas?: number): Workload {
  const { name, namespace } = metadata;
  const tolerations = (kind === 'DaemonSet' ? daemonTolerations : podTolerations)(template.spec);
  const sample = {
    metadata: { ...template.metadata, name, namespace, ownerReferences: [{ kind, name, controller: true }] },
    spec: { ...template.spec, tolerations },
  };
  return { name: titleOf(kind, metadata), kind, replicas, sample };
}

export const daemonWorkloads = ({ daemonSets }: Snapshot): Workload[] =>
  daemonSets.map(({ metadata, spec }) => workloadOf('DaemonSet', metadata, spec.template));

/** Finds the workload to which a pod belongs. */
export class Workloads {
  /** The workloads that the snapshot holds. */
  readonly all: readonly Workload[];
  /** Workloads are found by their own names, and by the names of their ReplicaSets. */
  readonly #byName: Map<string, Workload>;

  constructor(snapshot: Snapshot) {
    const { deployments, replicaSets, statefulSets, cronJobs } = snapshot;
    const replicated = (kind: string, objects: typeof deployments) =>
      objects.map(({ metadata, spec }) => workloadOf(kind, metadata, spec.template, spec.replicas ?? 1));
    const deployed = replicaSets.filter((each) => controllerOf(each)?.kind === 'Deployment');
    const standalone = replicaSets.filter((each) => controllerOf(each)?.kind !== 'Deployment');
    this.all = [
      ...replicated('Deployment', deployments),
      ...replicated('ReplicaSet', standalone),
      ...replicated('StatefulSet', statefulSets),
      ...daemonWorkloads(snapshot),
      ...cronJobs.map(({ metadata, spec }) => workloadOf('CronJob', metadata, spec.jobTemplate.spec.template)),
    ];
    this.#byName = new Map(this.all.map((workload) => [workload.name, workload]));
    for (const set of deployed) {
      const deployment = this.of(set);
      if (deployment) this.#byName.set(titleOf('ReplicaSet', set.metadata), deployment);
    }
  }

  /** Returns a pod's workload, or undefined if no controller would replace the pod. */
  of(object: { metadata: ObjectMeta }): Workload | undefined {
    const owner = controllerOf(object);
    return owner && this.#owning(object.metadata, owner);
  }

  /** Returns the name of a pod's workload, or the pod's own if it has none. */
  nameOf(pod: Pod): string {
    return this.of(pod)?.name ?? titleOf('Pod', pod.metadata);
  }

  /** Returns undefined if the snapshot does not hold the workload, and none of its pods has been looked up. */
  named(name: string): Workload | undefined {
    return this.#byName.get(name);
  }

  #owning({ namespace }: ObjectMeta, { kind, name }: OwnerReference): Workload {
    const key = titleOf(kind, { namespace, name });
    const workload = this.#byName.get(key) ?? { name: key, kind };
    this.#byName.set(key, workload);
    return workload;
  }
}
