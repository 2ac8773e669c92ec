import type { ChangeKind } from '../changes/kind.ts';
import { clusterType } from '../model/cluster.ts';
import { fleetType } from '../model/fleet.ts';
import { maintenancePolicyType } from '../model/maintenance-policy.ts';
import { notifierType } from '../model/notifier.ts';
import { pauseType } from '../model/pause.ts';
import type { ResourceType } from '../model/resource.ts';
import { sequenceType } from '../model/sequence.ts';

/** The kinds that users write, in the order in which they are stored: each before those that may refer to it. */
export const userTypes = (kinds: readonly ChangeKind[]): ResourceType[] => [
  pauseType,
  notifierType,
  maintenancePolicyType,
  fleetType,
  sequenceType,
  clusterType,
  ...kinds.map(({ type }) => type),
];
