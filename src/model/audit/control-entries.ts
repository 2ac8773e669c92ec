// What the audit log says of controls that were set as fields and annotations, and not by a command that describes them.

import type { AuditEntry } from '../reporting/report.ts';
import { clusterType } from '../resources/cluster.ts';
import type { DeliverySpec } from '../resources/delivery.ts';
import { type PauseSpec, pauseType } from '../resources/pause.ts';
import type { Resource } from '../resources/resource.ts';
import { namedScope, type RolloutSpec, rolloutType } from '../resources/rollout.ts';
import {
  deregisterAnnotation,
  pauseAnnotation,
  pauseReasonAnnotation,
  pauseUntilAnnotation,
  switchedAddon,
} from '../resources/switches.ts';
import { canonicalJson, sameJson } from '../values/digest.ts';
import type { Mapping } from '../values/merge.ts';
import { controlsOf } from './controls.ts';

/** One control that was set, edited or removed. */
export interface ControlEdit {
  /** The name of the field in the spec, or of the annotation. */
  readonly key: string;
  readonly entry: AuditEntry;
}

/** The actions for setting each field and for clearing it. A field without the second has no effect to take back. */
const fieldActions: Record<string, readonly [set: string, cleared?: string]> = {
  paused: ['Paused', 'Resumed'],
  cancelled: ['Cancelled', 'CancellationRemoved'],
  approved: ['Approved', 'ApprovalRemoved'],
  approveRemoval: ['Approved', 'ApprovalRemoved'],
  completed: ['Completed'],
  expedite: ['Expedited', 'ExpeditionRemoved'],
  retries: ['Retried'],
  again: ['Retried'],
  skip: ['Skipped', 'SkipRemoved'],
  rollback: ['RollbackRequested'],
};

/** Describes how a resource's controls differ from `before`. */
export function controlEdits(before: Mapping, resource: Resource): ControlEdit[] {
  const after = controlsOf(resource);
  const keys = Object.keys({ ...before, ...after }).filter((key) => !sameJson(before[key], after[key]));
  // The end and the reason of a cluster's pause are parts of one control.
  const parts = keys.filter((key) => key.startsWith(pauseAnnotation));
  const mainPart = parts.includes(pauseAnnotation) ? pauseAnnotation : parts[0];
  return keys
    .filter((key) => !parts.includes(key) || key === mainPart)
    .flatMap((key) => entriesFor(key, before, resource).map((entry) => ({ key, entry })));
}

function entriesFor(key: string, before: Mapping, resource: Resource): AuditEntry[] {
  const { kind, metadata, spec } = resource;
  if (kind === pauseType.kind)
    return [{ action: 'PausedAll', object: `pause/${metadata.name}`, reason: (spec as PauseSpec).reason }];
  if (kind === clusterType.kind) {
    const subject = { object: `cluster/${metadata.name}`, cluster: metadata.name };
    const entry = switchEntry(key, before, metadata.annotations ?? {});
    return entry ? [{ ...subject, ...entry }] : [];
  }
  return fieldEntries(key, before[key], Object(spec)[key]).map((entry) => ({ ...subjectOf(resource), ...entry }));
}

function subjectOf({ kind, spec }: Resource): Omit<AuditEntry, 'action'> {
  if (kind !== rolloutType.kind) {
    const { change, cluster } = spec as DeliverySpec;
    return { object: change, cluster };
  }
  const { change, revision, scope } = spec as RolloutSpec;
  return { object: change, revision, scope: namedScope(scope) };
}

type PartialEntry = Partial<AuditEntry> & { action: string };

function fieldEntries(field: string, before: unknown, after: unknown): PartialEntry[] {
  const [set = 'ControlSet', cleared = undefined] = fieldActions[field] ?? [];
  if (field === 'approved') {
    const [was, is] = [(before ?? []) as string[], (after ?? []) as string[]];
    return [
      ...is.filter((stage) => !was.includes(stage)).map((stage) => ({ action: set, stage })),
      ...was.filter((stage) => !is.includes(stage)).map((stage) => ({ action: 'ApprovalRemoved', stage })),
    ];
  }
  if (!after) return before && cleared ? [{ action: cleared, reason: `Cleared spec.${field}.` }] : [];
  const isLowered = typeof after === 'number' && after < Number(before);
  return [{ action: isLowered ? 'ControlSet' : set, reason: `Set spec.${field} to ${canonicalJson(after)}.` }];
}

function switchEntry(key: string, before: Mapping, after: Record<string, string>): PartialEntry | undefined {
  const toggle = (control: string, value: string, [on, off]: [string, string]) =>
    after[control] === value ? { action: on } : before[control] === value ? { action: off } : undefined;
  const addon = switchedAddon(key);
  if (addon !== undefined) {
    const entry = toggle(key, 'false', ['AddonDisabled', 'AddonEnabled']);
    return entry && { ...entry, object: `addon/${addon}` };
  }
  if (key === deregisterAnnotation) return toggle(key, 'true', ['DeregistrationRequested', 'DeregistrationCancelled']);
  if (!key.startsWith(pauseAnnotation))
    return after[key] === undefined ? undefined : { action: 'ControlSet', reason: `Set ${key} to ${after[key]}.` };
  const entry = toggle(pauseAnnotation, 'true', ['ClusterPaused', 'ClusterResumed']);
  const until = after[pauseUntilAnnotation] && `Until ${after[pauseUntilAnnotation]}.`;
  const reason = [until, after[pauseReasonAnnotation]].filter(Boolean).join(' ');
  return entry?.action === 'ClusterPaused' && reason ? { ...entry, reason } : entry;
}
