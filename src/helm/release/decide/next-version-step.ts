// Chooses the step that each release of a change is to be at now, so that several releases move together.

import type { Reason } from '../../../model/reporting/reason.ts';
import type { ReleaseName } from '../../spec/release-name.ts';
import type { StartedStep } from '../spec/version-steps.ts';
import {
  type AvailableSteps,
  type ChartVersion,
  directionOf,
  missingStepReason,
  pathBetween,
  seriesNameOf,
  stepIn,
} from './version-path.ts';

/** The charts that a release's Helm records show. */
export interface InstalledChart {
  readonly deployed: ChartVersion;
  /** The chart of a later Helm revision that failed or is pending. Some objects may have been written from it. */
  readonly attempted?: ChartVersion;
}

/** An installed release with `maxVersionStep`, and the chart that it is to end at. */
export interface SteppedRelease<Step> extends ReleaseName {
  readonly installed: InstalledChart;
  readonly to: ChartVersion;
  readonly available: AvailableSteps<Step>;
  readonly started?: StartedStep;
}

export type NextVersionStep<Step> =
  /** The release gets what the revision has for it. `lastStep` is set if that takes it to another series. */
  | { is: 'Target'; lastStep?: StartedStep }
  | { is: 'Step'; step: Step; to: string; isDowngrade: boolean }
  /** The release stays as it is while others take a step. */
  | { is: 'Held' }
  | { is: 'Missing'; why: Reason };

/** Returns 1 if the release is to go to a later series, -1 for an earlier one, and otherwise 0. */
const directionOfRelease = ({ installed: { deployed }, to, available }: SteppedRelease<unknown>): number =>
  deployed.name === to.name ? directionOf(deployed.version, to.version, available.limit) : 0;

/** Returns the steps that a release has yet to complete, and a reason if one of them is missing. */
export function remainingSteps<Step extends { chart: ChartVersion }>(
  release: SteppedRelease<Step>,
): { steps: readonly Step[]; why?: Reason } {
  const { installed, to, available, started } = release;
  const { deployed: from, attempted } = installed;
  const direction = directionOfRelease(release);
  const towards = ({ version }: { version: string }): number => directionOf(from.version, version, available.limit);
  // The release has come to its series from the other side, and has not been healthy there.
  const isUnproven = started && towards(started) === 0 && direction === (started.isDowngrade ? -1 : 1);
  // A failed upgrade may have left objects of the next series, which must not skip this one on their way back.
  const turnsBack = attempted && direction !== 0 && towards(attempted) === -direction;
  const series = seriesNameOf(from.version, available.limit);
  const present = isUnproven || turnsBack ? stepIn(series, to.name, available) : undefined;
  const between = pathBetween(from, to, available);
  const path = {
    steps: present ? [present, ...between.steps] : between.steps,
    missing: isUnproven && !present ? [series, ...between.missing] : between.missing,
  };
  return {
    steps: path.steps,
    why: path.missing.length > 0 ? missingStepReason(release, { from, to }, path) : undefined,
  };
}

function targetOf(release: SteppedRelease<unknown> | undefined): NextVersionStep<never> {
  const direction = release && directionOfRelease(release);
  if (!direction) return { is: 'Target' };
  return { is: 'Target', lastStep: { version: release.to.version, isDowngrade: direction < 0 || undefined } };
}

/**
 * Takes a change's releases in order, with undefined for each that needs no steps whatever its version. Those with the
 * most steps left take one, and the others wait for them. A release without steps waits only for those before it.
 */
export function nextVersionSteps<Step extends { chart: ChartVersion }>(
  releases: readonly (SteppedRelease<Step> | undefined)[],
  { skipsMissing }: { skipsMissing: boolean },
): NextVersionStep<Step>[] {
  const paths = releases.map((release) => release && { release, ...remainingSteps(release) });
  if (!skipsMissing && paths.some((path) => path?.why))
    return paths.map((path) => (path?.why ? { is: 'Missing', why: path.why } : { is: 'Held' }));
  const most = Math.max(0, ...paths.map((path) => path?.steps.length ?? 0));
  const first = paths.findIndex((path) => path?.steps.length);
  return paths.map((path, index) => {
    if (most === 0 || (!path && index < first)) return targetOf(path?.release);
    const step = path?.steps.length === most ? path.steps[0] : undefined;
    if (!path || !step) return { is: 'Held' };
    return { is: 'Step', step, to: path.release.to.version, isDowngrade: directionOfRelease(path.release) < 0 };
  });
}
