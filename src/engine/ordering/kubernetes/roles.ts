import type { ChangeId } from '../../../model/resources/change.ts';
import type { Rollout } from '../../../model/resources/rollout.ts';
import type { KubernetesRoles } from './cluster-order.ts';

export function rolesOf(changes: readonly { id: ChangeId; rollouts: ReadonlyMap<string, Rollout> }[]): KubernetesRoles {
  const having = (term: 'requires' | 'upgrade'): ChangeId[] =>
    changes.flatMap(({ id, rollouts }) =>
      [...rollouts.values()].some(({ spec }) => spec.kubernetes?.[term]) ? id : [],
    );
  return { limited: having('requires'), upgrades: having('upgrade') };
}

/** Lists the upgrades for a change with limits, and the changes with limits for an upgrade. */
export const counterpartsOf = (id: ChangeId, { limited, upgrades }: KubernetesRoles): ChangeId[] => [
  ...(limited.includes(id) ? upgrades : []),
  ...(upgrades.includes(id) ? limited : []),
];

/** Returns all of a Rollout's controls and status that decides whether its revision is on its way to a cluster. */
export const progressOf = (rollout: Rollout | undefined): unknown =>
  rollout && [
    rollout.spec.cancelled,
    rollout.spec.rollback,
    rollout.spec.retries,
    rollout.status?.state,
    rollout.status?.stages.map(({ start, end }) => [start, end]),
  ];
