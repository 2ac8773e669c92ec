// What the health of an addon's objects adds up to, and what of it is kept in the checkpoint.

import { isRollback } from '../../../changes/addon/plan-rollback.ts';
import { objectTitleOf } from '../../../changes/addon/spec/claims.ts';
import type {
  AddonAction,
  AddonCheckpoint,
  AddonObservation,
  AddonRequest,
  ObservedObject,
  RecordedJobRun,
} from '../../../changes/addon/spec/types.ts';
import type { Outcome } from '../../../engine/kind/decision.ts';
import type { HealthMemory } from '../../../kube/health/watch.ts';
import {
  describeObjects,
  type Health,
  type JobRun,
  type ObjectHealth,
  type Unproven,
} from '../../../model/kubernetes/health.ts';
import { acknowledges, because, type Reason } from '../../../model/reporting/reason.ts';
import type { Work } from '../../../model/resources/delivery.ts';
import { isRetry } from './drift.ts';

export const healthOfObjects = ({ releases, manifests }: AddonObservation): ObjectHealth[] =>
  [...releases.map(({ desired, latest }) => desired && latest), manifests].flatMap(
    (each) => each?.health.objects ?? [],
  );

/** What the observation is told of earlier ones. Before the first decision, whatever is down now was down before. */
export const healthMemoryOf = ({ checkpoint, now }: AddonRequest): HealthMemory => ({
  startedAt: checkpoint?.before?.at ?? now,
  troubledNodes: checkpoint?.before?.troubledNodes,
  runs: checkpoint?.runs,
});

const mostTroubledNodes = 50;

/** Notes what is broken when the work on a new `key` begins, unless a revision that failed may have broken it. */
export function stateBefore(
  request: AddonRequest,
  key: string,
  objects: readonly ObjectHealth[],
): AddonCheckpoint['before'] {
  const { before, settled } = request.checkpoint ?? {};
  if (before?.key === key) return before;
  // The work ended before Sluice kept such notes, so what was broken at its start is not known.
  if (!before && settled?.key === key) return undefined;
  const leavesGoodRevision = !before || (before.revision === request.lastGood && before.key === settled?.key);
  const troubled = objects.flatMap(({ title, troubledNodes = [] }) =>
    troubledNodes.length > 0 ? [[title, troubledNodes.slice(0, mostTroubledNodes)] as const] : [],
  );
  const seen = troubled.length > 0 ? Object.fromEntries(troubled) : undefined;
  const running = objects.filter(({ kind, verdict }) => kind === 'DaemonSet' && verdict.state === 'Healthy');
  const noted = { daemonSets: running.length > 0 ? running.map(({ title }) => title) : undefined, troubledNodes: seen };
  return { ...(leavesGoodRevision ? noted : before), key, revision: request.target.revision, at: request.now };
}

/** Stands for an object that was awaited, and no longer is. */
const arrived = Number.MAX_SAFE_INTEGER;

/** The furthest that each awaited object has come, and whether one has just come further than ever. */
export function progressSince(before: Readonly<Record<string, number>> = {}, objects: readonly ObjectHealth[]) {
  const best: Record<string, number> = {};
  let hasGrown = false;
  for (const { title, verdict, progress } of objects) {
    const isAwaited = verdict.state === 'Progressing' || verdict.state === 'Blocked';
    const reached = isAwaited ? progress : arrived;
    const earlier = before[title];
    if (earlier === undefined && !isAwaited) continue;
    hasGrown ||= earlier !== undefined && reached > earlier;
    best[title] = Math.max(reached, earlier ?? 0);
  }
  return { best: objects.length > 0 ? best : undefined, hasGrown };
}

/** Marks the Jobs that their TTL has removed and that are to run again: after a failure, or on a retry. */
export function withReruns(request: AddonRequest, key: string, observation: AddonObservation): AddonObservation {
  const isDue = (run: RecordedJobRun | undefined): boolean =>
    run !== undefined &&
    run.key !== key &&
    !request.finished &&
    (run.end === 'Failed' || (run.end === 'Unknown' && isRetry(request)));
  const marked = <Seen extends ObservedObject>(each: Seen): Seen =>
    !each.found && isDue(request.checkpoint?.runs?.[objectTitleOf(each.object)]) ? { ...each, runsAgain: true } : each;
  const { releases, manifests } = observation;
  if (!request.checkpoint?.runs) return observation;
  return {
    ...observation,
    releases: releases.map(({ latest, ...release }) => ({
      ...release,
      latest: latest && { ...latest, objects: latest.objects.map(marked) },
    })),
    manifests: manifests && { ...manifests, wanted: manifests.wanted.map(marked) },
  };
}

/** The objects that an action may create anew. */
function writtenBy(action: AddonAction): string[] {
  if (!['upgrade', 'rollback', 'repair', 'apply'].includes(action.verb)) return [];
  const written: readonly ObservedObject[] =
    'objects' in action ? action.objects : (action.release?.latest?.objects ?? []);
  return written.map(({ object }) => objectTitleOf(object));
}

/** The runs of Jobs that remove themselves, once the outcome's action is about to be taken. */
export function runsAfter(
  { checkpoint }: AddonRequest,
  key: string,
  objects: readonly ObjectHealth[],
  outcome: Outcome<AddonAction>,
): AddonCheckpoint['runs'] {
  const known = checkpoint?.runs ?? {};
  const remembered = (title: string, run: JobRun): RecordedJobRun => ({
    ...run,
    key: known[title] && known[title].uid === run.uid ? known[title].key : key,
  });
  const seen = objects.flatMap(({ title, run }) => (run ? [[title, remembered(title, run)] as const] : []));
  // While helm's record is pending or failed, the release's objects are not judged, and their runs must not be lost.
  const runs = new Map([...(outcome.outcome === 'done' && !outcome.unhealthy ? [] : Object.entries(known)), ...seen]);
  for (const title of outcome.outcome === 'act' ? writtenBy(outcome.action) : []) {
    const run = runs.get(title);
    if (run) runs.set(title, { uid: run.uid, isSuperseded: true, key });
  }
  return runs.size > 0 ? Object.fromEntries(runs) : undefined;
}

export interface Proof {
  /** Set if the cluster is no evidence for the revision. */
  readonly unproven?: Work['unproven'];
  readonly remark?: Reason;
}

/**
 * The objects that leave the revision unproven. Old pods that a strategy keeps always do, and so does a DaemonSet that
 * has lost all its pods. Any other object without pods does only if nothing else of the addon runs: many charts have a
 * DaemonSet for Windows nodes.
 */
function unprovenAmong(objects: readonly ObjectHealth[], ranBefore: readonly string[] = []): ObjectHealth[] {
  const unproven = objects.filter(({ verdict }) => verdict.state === 'NotProven');
  const decisive = unproven.filter(
    (each) => isFor(each, 'OldPods') || isFor(each, 'Unseen') || ranBefore.includes(each.title),
  );
  const hasRun = objects.some(({ runsPods, verdict }) => runsPods && verdict.state === 'Healthy');
  return decisive.length > 0 || hasRun ? decisive : unproven;
}

const isFor = ({ verdict }: ObjectHealth, cause: Unproven): boolean =>
  verdict.state === 'NotProven' && verdict.cause === cause;

/** For an addon of which nothing is unhealthy. After a rollback, a remark would hide why the revision failed. */
export function proofOf(request: AddonRequest, objects: readonly ObjectHealth[]): Proof {
  if (isRollback(request)) return {};
  const lacking = unprovenAmong(objects, request.checkpoint?.before?.daemonSets);
  if (lacking.length > 0) {
    const remark = because('NotProven', `No pod was seen to run this version. ${describeObjects(lacking)}.`);
    const unproven = lacking.some((each) => isFor(each, 'Scheduled')) ? 'Scheduled' : 'Idle';
    return acknowledges(request.spec, 'NotProven') ? { remark } : { remark, unproven };
  }
  const noted = objects.filter(({ verdict }) => verdict.message !== undefined);
  const unused = (request.spec.health ?? []).filter((rule) => !objects.some(({ kind }) => kind === rule.kind));
  const sentences = [
    ...(request.target.intent === 'Deliver' ? unused : []).map(
      ({ kind }) => `The health rule for ${kind} matches no object`,
    ),
    ...(noted.length > 0 ? [describeObjects(noted)] : []),
  ];
  return sentences.length > 0
    ? { remark: because('NotJudged', `Not everything could be judged. ${sentences.join('. ')}.`) }
    : {};
}

/** A release, or the manifests, of which Sluice could judge no object that has a status is not called Healthy. */
export function stateToShow({ state, objects = [] }: Health): string {
  if (state !== 'Healthy' || objects.some(({ verdict }) => verdict.state === 'Healthy')) return state;
  return objects.find(({ verdict }) => verdict.message !== undefined)?.verdict.state ?? state;
}
