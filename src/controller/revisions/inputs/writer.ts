import pLimit from 'p-limit';
import type { ChangeKind } from '../../../changes/kind.ts';
import type { ChangeView } from '../../../engine/cache/change-view.ts';
import type { Member } from '../../../model/resources/cluster.ts';
import { type DeliverySpec, deliveryType } from '../../../model/resources/delivery.ts';
import type { ResourceType } from '../../../model/resources/resource.ts';
import type { RolloutSpec } from '../../../model/resources/rollout.ts';
import type { SecretVault } from './pinned-secrets.ts';

/** Where pins and new rollouts go: into the store, or into the draft of a plan. The view sees each write at once. */
export interface RolloutWriter extends SecretVault {
  readonly kind: ChangeKind;
  create(spec: RolloutSpec): Promise<void>;
  /** Changes the spec of a resource as it is now. It writes nothing if the resource is gone, or nothing changes. */
  amend<Spec, Status>(type: ResourceType<Spec, Status>, name: string, change: (spec: Spec) => Spec): Promise<void>;
}

/** Changes the Delivery of each registered cluster. */
export async function amendDeliveries(
  view: ChangeView,
  writer: RolloutWriter,
  change: (spec: DeliverySpec, cluster: Member) => DeliverySpec,
): Promise<void> {
  await pLimit(16).map([...view.deliveries], async ([name, { metadata }]) => {
    const member = view.environment.clusters.get(name)?.member;
    if (member) await writer.amend(deliveryType, metadata.name, (spec) => change(spec, member));
  });
}
