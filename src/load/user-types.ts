import type { ChangeKind } from '../changes/kind.ts';
import { clusterType } from '../model/resources/cluster.ts';
import { fleetType } from '../model/resources/fleet.ts';
import { maintenancePolicyType } from '../model/resources/maintenance-policy.ts';
import { notifierType } from '../model/resources/notifier.ts';
import { pauseType } from '../model/resources/pause.ts';
import type { ResourceType } from '../model/resources/resource.ts';
import { sequenceType } from '../model/resources/sequence.ts';
import { sourceType } from '../model/resources/source.ts';

/**
 * Returns the kinds that users write, in the order in which they are stored: each before the kinds that may refer to
 * it.
 */
export const userTypes = (kinds: readonly ChangeKind[]): ResourceType[] => [
  pauseType,
  notifierType,
  sourceType,
  maintenancePolicyType,
  fleetType,
  sequenceType,
  clusterType,
  ...kinds.map(({ type }) => type),
];
