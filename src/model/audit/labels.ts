// Both stores index an audit event by labels, and answer a filter by selecting labels.

import type { AuditEvent } from '../reporting/report.ts';
import { generatedName } from '../values/digest.ts';
import type { Labels } from '../values/labels.ts';

/** The actor of all that the controller does by itself. */
export const controllerActor = 'sluice';

/** An event must match every field that is set. */
export interface AuditFilter {
  readonly object?: string;
  readonly cluster?: string;
  /** A whole name such as `oidc:ana`, or the part after the first colon. */
  readonly actor?: string;
  readonly action?: string;
  /** The first and the last time that match, in milliseconds since the epoch. */
  readonly since?: number;
  readonly until?: number;
  /** Leaves out the routine steps, and so keeps people's actions and turning points. */
  readonly withoutRoutine?: boolean;
  /** Keeps only the controls of a whole rollout, a stage or the fleet, which name no cluster. */
  readonly wideControls?: boolean;
}

/** What the controller does to each cluster in a rollout that goes well, or in the upkeep of every cluster. */
export const clusterStepActions = [
  'AccountUpdated',
  'CalendarProjected',
  'ClusterAnnounced',
  'ClusterDone',
  'ClusterMoved',
  'ClusterOnboarded',
  'ClusterRestarting',
  'ClusterStarted',
  'ClusterWithdrawing',
  'ClusterWithdrawn',
  'TokenRenewed',
  'WaveDone',
  'WaveStarted',
];

const routineActions = [
  ...clusterStepActions,
  'ClusterRollingBack',
  'StageOpened',
  'StagePending',
  'StageProgressing',
  'StageSoaking',
];

const isRoutine = ({ actor, action }: AuditEvent): boolean =>
  actor === controllerActor && routineActions.includes(action);

const controlActions = [
  'Approved',
  'ApprovalRemoved',
  'Cancelled',
  'Completed',
  'Expedited',
  'Paused',
  'Resumed',
  'Retried',
  'RollbackRequested',
  'Skipped',
  'ControlSet',
  'CancellationRemoved',
  'ExpeditionRemoved',
  'PausedAll',
  'ResumedAll',
];

const isWideControl = ({ actor, action, object, cluster }: AuditEvent): boolean =>
  actor !== controllerActor && controlActions.includes(action) && !cluster && !object.startsWith('cluster/');

/** Stored events of these actions may lack `cluster` and `clusters`, and name their clusters only in their reason. */
const namesInReason: Record<string, RegExp> = {
  RolloutHalted: /^Halted in stage \S+: revision \d+ failed on (?!a cluster )(.+?)(?: and \d+ more)?\. /,
  Approved: /^Removal from (.+?)(?: and \d+ more)?\.(?: |$)/,
  Completed: /^On (.+?)(?: and \d+ more)?\.(?: |$)/,
};

/** Returns the clusters in whose logs an event belongs. */
export function clustersNamedBy({ object, cluster, clusters, action, reason = '' }: AuditEvent): string[] {
  if (object.startsWith('cluster/')) return [object.slice('cluster/'.length)];
  if (cluster !== undefined) return [cluster];
  return clusters ?? namesInReason[action]?.exec(reason)?.[1]?.split(', ') ?? [];
}

/** Turns any text into a valid value of a label. */
export const labelValue = (text: string): string => generatedName(text).replace(/^-/, '');

/** Returns the labels that an event must have to match a filter, with the ones that select fewest first. */
export const labelsOfFilter = ({
  cluster,
  actor,
  action,
  object,
  withoutRoutine,
  wideControls,
}: AuditFilter): Labels => ({
  ...(wideControls && { 'sluice.dev/wide-control': 'true' }),
  ...(cluster !== undefined && { [`cluster.sluice.dev/${labelValue(cluster)}`]: 'true' }),
  ...(actor !== undefined && { [actor.includes(':') ? 'sluice.dev/actor' : 'sluice.dev/user']: labelValue(actor) }),
  ...(action !== undefined && { 'sluice.dev/action': labelValue(action) }),
  ...(withoutRoutine && { 'sluice.dev/routine': 'false' }),
  ...(object !== undefined && { 'sluice.dev/object': labelValue(object) }),
});

export function labelsOfEvent(event: AuditEvent): Labels {
  const { object, actor, action } = event;
  const matching: AuditFilter[] = [
    { object, actor, action, withoutRoutine: !isRoutine(event), wideControls: isWideControl(event) },
    { actor: actor.slice(actor.indexOf(':') + 1) },
    ...clustersNamedBy(event).map((cluster) => ({ cluster })),
  ];
  return Object.assign({}, ...matching.toReversed().map(labelsOfFilter));
}
