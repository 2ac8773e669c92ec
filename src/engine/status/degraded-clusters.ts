// Clusters that fail, or turn unhealthy, at a revision that their stage has already passed. They halt nothing.
import { Group } from '../state/cohorts.ts';
import { failedRevision, hasFootprint, type Standing } from '../state/delivery-facts.ts';
import type { Place, Track } from '../state/scope-state.ts';

/** The revision that failed on the cluster although its stage has passed it. A retry or a skip answers the failure. */
export function failureAfterPassing({ track: { ledger }, stage }: Place, standing: Standing): number | undefined {
  const { refresh, wanted, skipped } = standing;
  const revision = refresh === 'Failed' ? wanted?.revision : failedRevision(standing, ledger);
  const rollout = ledger.rollout(revision ?? 0);
  if (!rollout || revision === skipped || ledger.revocationOf(rollout.spec.revision)) return undefined;
  return refresh === 'Failed' || ledger.hasPassed(rollout, stage, wanted?.pass) ? revision : undefined;
}

/** The revision under which the cluster is unhealthy, unless that revision is on trial and its stage is judging it. */
function illnessAfterPassing({ track: { ledger, edit }, stage }: Place, standing: Standing): number | undefined {
  const { wanted, progress, health, editing } = standing;
  if (edit || !wanted || !hasFootprint(standing) || progress !== 'Finished' || editing || health !== 'Unhealthy')
    return undefined;
  const rollout = ledger.rollout(wanted.revision) ?? ledger.rollout(wanted.undoes ?? 0);
  const isOnTrial = rollout && wanted.intent === 'Deliver' && !ledger.hasPassed(rollout, stage, wanted.pass);
  return isOnTrial && rollout === ledger.current && !rollout.spec.cancelled ? undefined : rollout?.spec.revision;
}

export interface Degraded {
  readonly failed: Group;
  readonly unhealthy: Group;
  readonly all: Group;
}

/** The degraded clusters of a track: those at `revision`, or without it at any. Each is in one of the two groups. */
export function degradedIn(track: Track, revision?: number): Degraded {
  const isMeant = (found: number | undefined): boolean => found !== undefined && found === (revision ?? found);
  const inEveryStage = (test: (place: Place, standing: Standing) => boolean): Group =>
    new Group(
      track.scope.stages.flatMap(
        (stage) => track.clustersIn(stage).where((each) => !each.observeOnly && test({ track, stage }, each)).cohorts,
      ),
    );
  const failed = inEveryStage((place, standing) => isMeant(failureAfterPassing(place, standing)));
  const unhealthy = inEveryStage(
    (place, standing) =>
      failureAfterPassing(place, standing) === undefined && isMeant(illnessAfterPassing(place, standing)),
  );
  return { failed, unhealthy, all: new Group([...failed.cohorts, ...unhealthy.cohorts]) };
}

/** The degraded clusters of several tracks. A cluster that is degraded under a revision and an edit counts once. */
export function degradedInAll(tracks: readonly Track[]): Group {
  const cohorts = tracks.flatMap((track) => degradedIn(track).all.cohorts);
  return new Group([...new Map(cohorts.map((cohort) => [cohort.clusters, cohort])).values()]);
}
