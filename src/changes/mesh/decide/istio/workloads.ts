import { controllerOf, keyOf } from '../../../../model/kubernetes/schemas.ts';
import type { FieldPath } from '../../../../model/resources/resource.ts';
import { entryOf } from '../../../../model/values/maps.ts';
import type { Mesh, MeshPod, MeshPodTemplate, NamedObject, WorkloadController } from '../../spec/objects.ts';

export const objectLabelOf = (kind: string, object: NamedObject): string => `${kind} ${keyOf(object)}`;

/** A controller of pods, or a pod whose controller is not in the snapshot. */
export interface MeshWorkload {
  readonly kind: string;
  /** The workload's kind, namespace and name. */
  readonly object: string;
  readonly namespace: string;
  readonly name: string;
  readonly uid?: string;
  readonly template: MeshPodTemplate;
  /** Where the template is in the object. It is empty where a pod stands in for one. */
  readonly path: FieldPath;
  readonly controller?: WorkloadController;
  /** The workload's pods that have not ended. */
  readonly pods: MeshPod[];
}

function ownerOf(pod: MeshPod): { kind: string; name: string } {
  const { kind, name } = controllerOf(pod) ?? { kind: 'Pod', name: pod.metadata.name };
  const hash = pod.metadata.labels?.['pod-template-hash'];
  if (kind === 'ReplicaSet' && name.endsWith(`-${hash}`))
    return { kind: 'Deployment', name: name.replace(/-[^-]+$/, '') };
  // A CronJob names each Job for the minute at which it was due.
  return kind === 'Job' && /-\d{8,}$/.test(name)
    ? { kind: 'CronJob', name: name.replace(/-\d+$/, '') }
    : { kind, name };
}

export function workloadsOf(mesh: Mesh): MeshWorkload[] {
  const about = (kind: string, object: NamedObject) => ({
    kind,
    object: objectLabelOf(kind, object),
    namespace: object.metadata.namespace ?? '',
    name: object.metadata.name,
    uid: object.metadata.uid,
    pods: [],
  });
  const controllers = { Deployment: mesh.deployments, StatefulSet: mesh.statefulSets, DaemonSet: mesh.daemonSets };
  const declared: MeshWorkload[] = [
    ...Object.entries(controllers).flatMap(([kind, all]) =>
      all.map((controller) => ({
        ...about(kind, controller),
        controller,
        template: controller.spec.template,
        path: ['spec', 'template'],
      })),
    ),
    ...mesh.cronJobs.map((request) => ({
      ...about('CronJob', request),
      template: request.spec.jobTemplate.spec.template,
      path: ['spec', 'jobTemplate', 'spec', 'template'],
    })),
  ];
  const byName = new Map(declared.map((each) => [each.object, each]));
  for (const pod of mesh.pods.filter(({ status }) => status?.phase !== 'Succeeded' && status?.phase !== 'Failed')) {
    const { kind, name } = ownerOf(pod);
    const owner = objectLabelOf(kind, { metadata: { name, namespace: pod.metadata.namespace } });
    entryOf(byName, owner, () => ({ ...about('Pod', pod), kind, name, template: pod, path: [] })).pods.push(pod);
  }
  return [...byName.values()];
}

/** Returns how many pods a workload is meant to have, so that the surge of a restart does not count toward a limit. */
export function sizeOf({ kind, controller, pods }: MeshWorkload): number {
  return controller && kind !== 'DaemonSet' ? (controller.spec.replicas ?? 1) : pods.length;
}

/**
 * Returns whether the workload is a Gateway API gateway. istiod writes the proxy into its template, and rolls it by
 * itself.
 */
export const isRunByIstiod = ({ template }: MeshWorkload): boolean =>
  template.metadata?.labels?.['gateway.istio.io/managed'] !== undefined;
