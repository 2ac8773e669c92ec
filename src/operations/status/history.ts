import { z } from 'zod';
import { day } from '../../calendar/spans.ts';
import { parseChangeId } from '../../changes/kind.ts';
import { stateOf } from '../../engine/state/rollout-history.ts';
import type { AuditFilter } from '../../model/audit/labels.ts';
import { InvalidInput, NotFound } from '../../model/reporting/errors.ts';
import { reasonOf } from '../../model/reporting/reason.ts';
import type { HistoryReport } from '../../model/reporting/report.ts';
import type { ChangeId } from '../../model/resources/change.ts';
import { clusterType } from '../../model/resources/cluster.ts';
import { rfc3339 } from '../../model/resources/resource.ts';
import { rolloutType } from '../../model/resources/rollout.ts';
import { duration, parseDuration } from '../../model/values/duration.ts';
import type { AuditPage } from '../../store/contract.ts';
import { requireStored } from '../runtime/lookup.ts';
import type { Runtime } from '../runtime/runtime.ts';
import { clusterLogPage } from './cluster-log.ts';
import { endingReportOf } from './ending.ts';
import { headingOf } from './rollout-report.ts';

export interface AuditRequest {
  readonly change?: ChangeId;
  /** A change, or another resource such as `source/fleet`. `cluster/NAME` asks for the whole log of that cluster. */
  readonly object?: string;
  readonly cluster?: string;
  readonly actor?: string;
  /** A duration before now, a date in UTC, or an RFC 3339 time. */
  readonly since?: string;
  readonly until?: string;
  /** If this is false, the routine steps of clusters and stages are left out. */
  readonly all?: boolean;
  readonly limit: number;
}

/** Returns the first or the last millisecond of the time that a user has named. A date names its whole day. */
function timeArgument(name: 'since' | 'until', text: string | undefined, now: number): number | undefined {
  if (text === undefined) return undefined;
  if (duration.safeParse(text).success) return now - parseDuration(text);
  if (z.iso.date().safeParse(text).success) return Date.parse(text) + (name === 'until' ? day - 1 : 0);
  if (rfc3339.safeParse(text).success) return Date.parse(text);
  throw new InvalidInput(
    `${name} must be a duration such as 12h or 2d, a date such as 2027-01-31, or a time with its zone such as 2027-01-31T18:00:00Z`,
  );
}

function filterOf({ clock, kinds }: Runtime, request: AuditRequest): AuditFilter {
  const { change, object, cluster, actor, all = true } = request;
  if (change !== undefined) parseChangeId(kinds, change);
  const ofCluster = cluster === undefined ? object?.match(/^cluster\/(.+)/)?.[1] : undefined;
  if (change !== undefined && object !== undefined && ofCluster === undefined)
    throw new InvalidInput('give either a change or an object, not both');
  const since = timeArgument('since', request.since, clock.now());
  const until = timeArgument('until', request.until, clock.now());
  if (since !== undefined && until !== undefined && since > until)
    throw new InvalidInput(`since (${request.since}) is later than until (${request.until})`);
  const subject =
    ofCluster === undefined ? { object: change ?? object, cluster } : { object: change, cluster: ofCluster };
  return { ...subject, actor, since, until, withoutRoutine: !all };
}

/** Returns a page of the audit log, newest first. */
export async function auditPage(runtime: Runtime, request: AuditRequest & { cursor?: string }): Promise<AuditPage> {
  const { limit, cursor } = request;
  const { cluster, ...filter } = filterOf(runtime, request);
  return cluster === undefined
    ? runtime.store.audit.page({ ...filter, limit, cursor })
    : clusterLogPage(runtime.store, { ...filter, cluster }, { limit, cursor });
}

/**
 * Returns revisions and audit events. The events of a change or a cluster remain after it is deleted. A revision belongs
 * to no one cluster or actor, so a filter by either returns none.
 */
export async function history(runtime: Runtime, request: Omit<AuditRequest, 'object'>): Promise<HistoryReport> {
  const { store } = runtime;
  const { change, cluster, actor } = request;
  const { since = 0, until = Infinity } = filterOf(runtime, request);
  const rollouts = (await store.list(rolloutType)).filter(({ spec }) => change === undefined || spec.change === change);
  const revisions = (cluster === undefined && actor === undefined ? rollouts : [])
    .filter(({ metadata }) => {
      const created = Date.parse(metadata.creationTimestamp);
      return since <= created && created <= until;
    })
    .map((rollout) => {
      const created = rollout.metadata.creationTimestamp;
      return {
        ...headingOf(rollout),
        state: stateOf(rollout),
        ...reasonOf(rollout.status),
        ending: endingReportOf(rollout),
        created,
      };
    })
    .sort((a, b) => a.change.localeCompare(b.change) || a.revision - b.revision);
  const { items, next } = await auditPage(runtime, request);
  const isUnknown = async (subject: AuditFilter): Promise<boolean> =>
    items.length === 0 && (await store.audit.list({ ...subject, limit: 1 })).length === 0;
  if (change !== undefined && rollouts.length === 0 && (await isUnknown({ object: change })))
    throw new NotFound(`there is no history for ${change}; to see all history: sluice history`);
  if (cluster !== undefined && (await isUnknown({ cluster }))) await requireStored(runtime, clusterType, cluster);
  return { revisions, events: items.reverse(), ...(next && { hasOlder: true }) };
}
