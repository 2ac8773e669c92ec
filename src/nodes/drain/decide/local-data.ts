// These functions find the data that lies on a node's own disk, and so is lost when the node is replaced.

import { isNodeBound } from '../../../model/kubernetes/pods.ts';
import { keyOf, type Node, type Pod } from '../../../model/kubernetes/schemas.ts';
import { matchesNodeSelector } from '../../scheduling/filters/node-affinity.ts';
import { claimKeysOf } from '../../scheduling/filters/storage.ts';
import type { Snapshot } from '../../scheduling/snapshot/snapshot.ts';

/** These types of hostPath volume hold no files. */
const withoutFiles = ['Socket', 'CharDevice'];

/**
 * Returns the paths on its node that a pod may have written to. What a DaemonSet's pod or a static pod keeps there
 * belongs to the node, and is not counted.
 */
export function writableHostPaths(pod: Pod): string[] {
  const { volumes = [], containers, initContainers = [] } = pod.spec;
  if (isNodeBound(pod)) return [];
  return volumes.flatMap(({ name, hostPath }) => {
    if (!hostPath || withoutFiles.includes(hostPath.type ?? '')) return [];
    const mounts = [...containers, ...initContainers].flatMap(({ volumeMounts = [] }) =>
      volumeMounts.filter((mount) => mount.name === name),
    );
    return mounts.length > 0 && mounts.every(({ readOnly }) => readOnly) ? [] : hostPath.path;
  });
}

/**
 * Returns the claims, as `namespace/name`, whose `hostPath` or `local` volume has data on one of these nodes. A volume
 * is there if its node affinity says so, whether or not a pod runs. A volume without an affinity is wherever its pods
 * are.
 */
export function claimsStoredOn(nodes: readonly Node[], { claims, volumes, pods }: Snapshot): string[] {
  const onDisk = new Map(volumes.filter(({ spec }) => spec.hostPath || spec.local).map((each) => [keyOf(each), each]));
  const names = new Set(nodes.map(keyOf));
  const used = new Set(
    pods.filter((pod) => names.has(pod.spec.nodeName ?? '') && !isNodeBound(pod)).flatMap(claimKeysOf),
  );
  return claims
    .filter((claim) => {
      const volume = onDisk.get(claim.spec.volumeName ?? '');
      const affinity = volume?.spec.nodeAffinity?.required;
      return volume && (affinity ? nodes.some((node) => matchesNodeSelector(affinity, node)) : used.has(keyOf(claim)));
    })
    .map(keyOf);
}
