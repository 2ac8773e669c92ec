import { keyOf, type ObjectMeta, type Pod, type PodTemplate, replicated } from '../../../model/kubernetes/schemas.ts';
import { sameJson } from '../../../model/values/digest.ts';
import type { Snapshot } from './snapshot.ts';
import { Workloads } from './workloads.ts';

type Tolerations = NonNullable<PodTemplate['spec']['tolerations']>;

const kinds = { deployments: 'Deployment', statefulSets: 'StatefulSet', daemonSets: 'DaemonSet' } as const;

/** Returns the tolerations of each workload among the objects whose controller replaces all its pods by itself. */
function tolerationsIn(objects: readonly { kind: string; spec?: unknown }[]): Map<string, Tolerations> {
  const entries = objects.flatMap((object) => {
    const { updateStrategy, paused } = Object(object.spec);
    const keepsPods = paused || updateStrategy?.type === 'OnDelete' || updateStrategy?.rollingUpdate?.partition > 0;
    const { data } = replicated.safeParse(object);
    return data && !keepsPods
      ? [[`${object.kind} ${keyOf(data)}`, data.spec.template.spec.tolerations ?? []] as const]
      : [];
  });
  return new Map(entries);
}

/** Returns the cluster as it will be once its workloads, and their pods, have the tolerations of these objects. */
export function withComingTolerations(
  snapshot: Snapshot,
  objects: readonly { kind: string; spec?: unknown }[],
): Snapshot {
  const coming = tolerationsIn(objects.filter(({ kind }) => Object.values<string>(kinds).includes(kind)));
  if (coming.size === 0) return snapshot;
  const replaced = new Map<string, Tolerations>();
  const update = <Item extends { metadata: ObjectMeta; spec: { template: PodTemplate } }>(
    kind: string,
    item: Item,
  ): Item => {
    const name = `${kind} ${keyOf(item)}`;
    const [{ template }, tolerations] = [item.spec, coming.get(name)];
    if (!tolerations) return item;
    replaced.set(name, template.spec.tolerations ?? []);
    return { ...item, spec: { ...item.spec, template: { ...template, spec: { ...template.spec, tolerations } } } };
  };
  const updated = {
    deployments: snapshot.deployments.map((each) => update(kinds.deployments, each)),
    statefulSets: snapshot.statefulSets.map((each) => update(kinds.statefulSets, each)),
    daemonSets: snapshot.daemonSets.map((each) => update(kinds.daemonSets, each)),
  };
  const workloads = new Workloads(snapshot);
  const updatePod = (pod: Pod): Pod => {
    const name = workloads.nameOf(pod);
    const old = replaced.get(name);
    if (!old) return pod;
    // A pod keeps the tolerations that admission and its controller have added to those of its template.
    const added = pod.spec.tolerations?.filter((each) => !old.some((other) => sameJson(each, other))) ?? [];
    return { ...pod, spec: { ...pod.spec, tolerations: [...(coming.get(name) ?? []), ...added] } };
  };
  return { ...snapshot, ...updated, pods: snapshot.pods.map(updatePod) };
}
