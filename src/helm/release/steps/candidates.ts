// Chooses the steps of a new revision among the charts that the revisions before it have stored.

import { isSameRelease } from '../../spec/release-name.ts';
import { seriesNameOf } from '../decide/version-path.ts';
import type { PastReleases, ResolvedRelease, VersionStep } from '../spec/resolved.ts';
import type { MaxVersionStep } from '../spec/version-steps.ts';
import { chartsOf } from '../versions/ranges.ts';
import { withoutCharts } from './available.ts';

/** One release as an earlier revision had it. */
export interface PastRelease extends Omit<PastReleases, 'releases'> {
  readonly release: ResolvedRelease;
}

export const pastOf = (release: ResolvedRelease, past: readonly PastReleases[]): PastRelease[] =>
  past.flatMap(({ releases, ...revision }) =>
    releases.filter((each) => isSameRelease(each, release)).map((each) => ({ ...revision, release: each })),
  );

const storedSteps = (past: readonly PastRelease[]): VersionStep[] =>
  past.flatMap(({ release }) => release.steps?.list ?? []);

/** Returns the versions that only revisions which have halted, or were cancelled or rolled back, have had. */
export function stoppedVersions(past: readonly PastRelease[]): Set<string> {
  const versionsOf = (hasStopped: boolean): string[] =>
    past
      .filter(({ outcome }) => (outcome === 'Stopped') === hasStopped)
      .flatMap(({ release }) => chartsOf(release).map(({ version }) => version));
  const sound = versionsOf(false);
  return new Set(versionsOf(true).filter((version) => !sound.includes(version)));
}

/** Returns the steps that need no repository, the most proven first. `past` has the newest revision first. */
export function storedCandidates(release: ResolvedRelease, past: readonly PastRelease[]): VersionStep[] {
  const withOutcome = (outcome: PastRelease['outcome']) => past.filter((each) => each.outcome === outcome);
  const [passed, untried, stopped] = [withOutcome('Passed'), withOutcome('Untried'), withOutcome('Stopped')];
  const stepsOf = ({ revision, release: earlier }: PastRelease): VersionStep[] =>
    chartsOf(earlier).map((chart) => ({ chart, delivered: { revision, release: withoutCharts(earlier) } }));
  // Once the Rollout of a revision has been pruned, only the newest steps show that it had not stopped.
  const pruned = (past.find((each) => each.release.steps)?.release.steps?.list ?? []).filter(
    ({ delivered }) => delivered && !past.some(({ revision }) => revision === delivered.revision),
  );
  const ownCharts = (revisions: readonly PastRelease[]) => revisions.flatMap((each) => stepsOf(each).slice(0, 1));
  const pins = (revisions: readonly PastRelease[]) => revisions.flatMap((each) => stepsOf(each).slice(1));
  const sound = past.filter((each) => !stopped.includes(each));
  const excluded = stoppedVersions(past);
  return [
    ...ownCharts(passed),
    ...pruned,
    ...ownCharts(untried),
    ...pins(sound),
    ...chartsOf(release).map((chart) => ({ chart })),
    ...storedSteps(sound).filter(({ chart, delivered }) => !delivered && !excluded.has(chart.version)),
  ];
}

/**
 * Returns the charts that revisions which have stopped took from the repository. They are the last choice, after a
 * newer patch: a cluster that is still at such a step must become healthy there before it goes on.
 */
export function stepsOfStopped(past: readonly PastRelease[]): VersionStep[] {
  const excluded = stoppedVersions(past);
  return storedSteps(past).filter(({ chart, delivered }) => !delivered && !excluded.has(chart.version));
}

/** Keeps the first step of each series. */
export function firstOfEachSeries(steps: readonly VersionStep[], limit: MaxVersionStep): VersionStep[] {
  const entries = steps.map((step) => [seriesNameOf(step.chart.version, limit), step] as const);
  return [...new Map(entries.reverse()).values()];
}
