import type { Amount } from '../../model/values/amount.ts';
import type { Autoscaling, Pool, RollingSettings } from '../contract/pools.ts';
import { formatBounds } from '../saved-bounds.ts';
import {
  type ApiVersion,
  capiAnnotations,
  capiLabels,
  type LabelsAndAnnotations,
  type MachineDeployment,
  type RolloutFields,
  type TopologyEntry,
} from './objects.ts';

// These functions build Sluice's writes to Cluster API. Each is pure, and keeps the fields that it does not know.

const asIntOrPercent = (amount: Amount | undefined) =>
  amount === undefined || String(amount).endsWith('%') ? amount : Number(amount);

/**
 * Returns the fields that make a MachineDeployment or a topology entry roll with these settings. OnDelete is replaced,
 * since it never rolls.
 */
export function rolloutFields(
  version: ApiVersion,
  before: RolloutFields,
  { maxSurge, maxUnavailable }: RollingSettings,
): RolloutFields {
  const strategy = before.rollout?.strategy ?? before.strategy;
  if (maxSurge === undefined && maxUnavailable === undefined && strategy?.type !== 'OnDelete') return {};
  const rollingUpdate = {
    ...strategy?.rollingUpdate,
    maxSurge: asIntOrPercent(maxSurge) ?? strategy?.rollingUpdate?.maxSurge,
    maxUnavailable: asIntOrPercent(maxUnavailable) ?? strategy?.rollingUpdate?.maxUnavailable,
  };
  const paced = { ...strategy, type: 'RollingUpdate', rollingUpdate };
  return version === 'v1beta1' ? { strategy: paced } : { rollout: { ...before.rollout, strategy: paced } };
}

/**
 * Returns the autoscaler's annotations for a merge patch, in which null removes one. If `bounds` is undefined, the
 * patch turns autoscaling off and saves the `present` bounds.
 */
export const boundsPatch = (bounds: Autoscaling | undefined, present?: Autoscaling): Record<string, string | null> => ({
  [capiAnnotations.min]: bounds ? String(bounds.min) : null,
  [capiAnnotations.max]: bounds ? String(bounds.max) : null,
  ...(bounds
    ? { [capiAnnotations.savedBounds]: null }
    : present && { [capiAnnotations.savedBounds]: formatBounds(present) }),
});

function applyEdits(map: Record<string, string> | undefined, edits: Record<string, string | null>) {
  const entries = Object.entries({ ...map, ...edits }).filter((entry): entry is [string, string] => entry[1] !== null);
  return entries.length > 0 ? Object.fromEntries(entries) : undefined;
}

/** Edits an entry's annotations. Empty metadata is left out, since v1beta2 refuses it. */
export function withAnnotations(entry: TopologyEntry, edits: Record<string, string | null>): TopologyEntry {
  const metadata: LabelsAndAnnotations = {
    ...entry.metadata,
    annotations: applyEdits(entry.metadata?.annotations, edits),
  };
  return { ...entry, metadata: metadata.annotations || metadata.labels ? metadata : undefined };
}

const lineage = (blue: Pool) => ({
  ...boundsPatch(undefined),
  [capiAnnotations.savedBounds]: null,
  [capiAnnotations.logicalName]: blue.logicalName,
  [capiAnnotations.replaces]: blue.name,
});

export const cloneEntry = (
  entry: TopologyEntry,
  blue: Pool,
  { name, size }: { name: string; size: number },
): TopologyEntry =>
  withAnnotations({ ...entry, name, replicas: size }, { ...lineage(blue), [capiAnnotations.defer]: null });

/** Controllers and kubectl set these annotations about the object that they are on, so a clone must not copy them. */
const isBookkeeping = (key: string): boolean =>
  /^(machinedeployment\.clusters\.x-k8s\.io|kubectl\.kubernetes\.io)\//.test(key);

export function cloneDeployment(
  { apiVersion, kind, metadata, spec }: MachineDeployment,
  blue: Pool,
  as: { name: string; size: number; machine: object },
): object {
  const renamed = (map: Record<string, string> | undefined) => ({ ...map, [capiLabels.deployment]: as.name });
  const kept = Object.fromEntries(Object.entries(metadata.annotations ?? {}).filter(([key]) => !isBookkeeping(key)));
  return {
    apiVersion,
    kind,
    metadata: {
      name: as.name,
      namespace: metadata.namespace,
      labels: renamed(metadata.labels),
      annotations: applyEdits(kept, lineage(blue)),
    },
    spec: {
      ...spec,
      replicas: as.size,
      selector: { ...spec?.selector, matchLabels: renamed(spec?.selector.matchLabels) },
      template: {
        metadata: { ...spec?.template.metadata, labels: renamed(spec?.template.metadata?.labels) },
        spec: { ...spec?.template.spec, ...as.machine },
      },
    },
  };
}
