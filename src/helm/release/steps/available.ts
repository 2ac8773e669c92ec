// Turns the steps that a revision has stored into releases that can be rendered.

import type { Labelled } from '../../../model/expressions/expression.ts';
import type { HelmOptions } from '../../spec/options.ts';
import { isSameRelease, type ReleaseName } from '../../spec/release-name.ts';
import { type AvailableSteps, lastMinorsOf } from '../decide/version-path.ts';
import { patchesFor, plainValues, sourcesFor } from '../render/desired.ts';
import { releaseNameOf } from '../spec/chart.ts';
import type { ReleaseRequest, ReleaseSettings } from '../spec/request.ts';
import type { ResolvedRelease, VersionStep } from '../spec/resolved.ts';

/** Returns a release's values, options and patches, without any of its charts. */
export function withoutCharts({ chart: _, steps: __, ...release }: ResolvedRelease): Omit<ResolvedRelease, 'chart'> {
  return { ...release, overrides: release.overrides.map(({ chart: _, ...override }) => override) };
}

/** A cluster that has joined since an earlier revision may lack a file, a label or a variable that it needs. */
export function canBeFilled(release: ResolvedRelease, cluster: Labelled): boolean {
  try {
    for (const fill of [plainValues, patchesFor, sourcesFor]) fill(release, cluster);
    return true;
  } catch {
    return false;
  }
}

/** Returns `release` at one of its steps, with the values that were written for that step if the cluster can have them. */
export function releaseAtStep(
  release: ResolvedRelease,
  { chart, delivered }: VersionStep,
  cluster: Labelled,
): ResolvedRelease {
  const asDelivered = delivered && { ...delivered.release, chart };
  return asDelivered && canBeFilled(asDelivered, cluster) ? asDelivered : { ...withoutCharts(release), chart };
}

export type AvailableStep = VersionStep & { readonly of: ResolvedRelease };

/**
 * Returns the steps that `revisions` have for a release, or undefined if it has no `maxVersionStep`. The field counts as
 * soon as the change has it, so that no cluster skips a version on its way to a revision from before.
 */
export function availableSteps(
  release: ReleaseName,
  revisions: readonly ResolvedRelease[],
  { helmCharts = [] }: Pick<ReleaseSettings, 'helmCharts'>,
): AvailableSteps<AvailableStep> | undefined {
  const same = revisions.filter((each) => isSameRelease(each, release));
  const stored = same.flatMap(({ steps }) => steps ?? []);
  const spec = helmCharts.find((each) => isSameRelease(releaseNameOf(each), release));
  const limit = spec?.maxVersionStep ?? stored[0]?.limit;
  if (!limit) return undefined;
  return {
    limit,
    lastMinors: lastMinorsOf([], ...stored.map(({ lastMinors }) => lastMinors)),
    steps: same.flatMap((of) => (of.steps?.list ?? []).map((step) => ({ ...step, of }))),
  };
}

/** A rollback prefers the steps of the revision that it takes back, since those are the ones that the cluster took. */
export const revisionsOf = ({ leaving = [], releases }: ReleaseRequest): ResolvedRelease[] => [...leaving, ...releases];

/** Has helm keep enough Helm revisions that the one before a path outlasts the way there and back. */
export function withHistoryForSteps(
  request: ReleaseRequest,
  release: ReleaseName,
  options: HelmOptions | undefined,
): HelmOptions | undefined {
  const count = availableSteps(release, revisionsOf(request), request.settings)?.steps.length;
  return count ? { ...options, maxHistory: options?.maxHistory ?? 10 + 2 * count } : options;
}
