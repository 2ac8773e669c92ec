// What a forecast assumes in place of drivers, gates and approvals.

import type { Impact } from '../../calendar/calendar.ts';
import { because } from '../../model/reporting/reason.ts';
import { deliveryType } from '../../model/resources/delivery.ts';
import { isA, type Stored } from '../../model/resources/resource.ts';
import { rolloutType, type StageRecord } from '../../model/resources/rollout.ts';
import type { Cache } from '../cache/cache.ts';
import type { Decision } from '../kind/decision.ts';
import type { KindDefinition } from '../kind/definition.ts';
import { pauseSoak } from '../rollout/soak.ts';
import type { AssumedWait } from './assumed-waits.ts';

/** The answers that a forecast needs from its caller, since it calls no driver. */
export interface Assumptions {
  /** Returns how long one cluster's work takes, without the soaks within it. */
  durationOf(change: string): number;
  /** Returns how many steps the work on this cluster has, if that is known. Each takes `durationOf`. */
  stepsOf?(change: string, cluster: string): number | undefined;
  /** Returns how long the soaks within one phase of the work take on the clusters that have begun it. */
  soaksOf?(change: string, pass: number): number | undefined;
  /** Returns how long those soaks take on a cluster that a plan has read. */
  plannedSoaksOf?(change: string, cluster: string): number | undefined;
  readonly waits?: readonly AssumedWait[];
  /** Returns whether the cluster lacks the change altogether, which matters for a new cluster outside its window. */
  isAbsent(change: string, cluster: string): boolean;
  /** Returns the impact of the work on this cluster, if it is known to differ from the scope's. */
  impactOf?(change: string, cluster: string): Impact | undefined;
  /** Returns the digest that the work on this cluster will end with, if it is known to change nothing there. */
  digestOf?(change: string, cluster: string): string | undefined;
}

export interface Period {
  readonly start: number;
  readonly end: number;
}

export const horizonMs = 2 * 365 * 86_400_000;

export function assumedDecision(period: Period | undefined, creates: boolean, now: number): Decision {
  const why = because('Starting', 'The forecast assumes that this cluster is being updated.', period?.end);
  if (!period) return { outcome: 'act', action: undefined, why, creates, safePoint: true };
  return now < period.end ? { outcome: 'wait', why, safePoint: true } : { outcome: 'done', safePoint: true };
}

/**
 * Returns the kind without approvals, gates, barrier and heartbeats, all of which a forecast assumes to take no time.
 */
export const withoutChecks = (kind: KindDefinition): KindDefinition => ({
  ...kind,
  layout: (spec, context) =>
    kind.layout(spec, context).map((scope) => ({
      ...scope,
      maxObservationGapMs: 3 * horizonMs,
      barrier: false,
      stages: scope.stages.map((stage) => ({ ...stage, approval: false, gates: [] })),
    })),
});

/**
 * Returns a stored resource as a forecast starts from it: no gate holds it, and a soak that nobody watches is paused.
 */
export function asAssumed(resource: Stored, cache: Cache, now: number): Stored {
  if (isA(deliveryType, resource) && resource.status?.work) {
    return { ...resource, status: { ...resource.status, work: { ...resource.status.work, gating: undefined } } };
  }
  if (!isA(rolloutType, resource) || !resource.status) return resource;
  // The time since a soak was last observed counts only if the real `maxObservationGap` would let it count.
  const scopeState = cache
    .view(resource.spec.change)
    .scopeStates()
    .find(({ scope }) => scope.name === resource.spec.scope);
  const isStale = ({ soak }: StageRecord): boolean =>
    soak?.observedAt !== undefined && now - Date.parse(soak.observedAt) > (scopeState?.scope.maxObservationGapMs ?? 0);
  const stages = resource.status.stages.map((record) =>
    isStale(record) ? { ...record, soak: pauseSoak(record.soak) } : record,
  );
  return { ...resource, status: { ...resource.status, stages } };
}
