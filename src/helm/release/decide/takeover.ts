// A takeover needs several writes. A label on a release record says that it is under way, so that it is finished after
// a crash.
import type { ObservedObject } from '../../objects/spec/observed.ts';
import type { ReleaseAction } from '../spec/actions.ts';
import type { ObservedRelease } from '../spec/observation.ts';

/** The objects of this first revision may still lack helm's marks, and have yet to be compared with the chart. */
export const adoptingLabel = 'sluice.dev/adopting';

/** This namespace may still hold records of the release. */
export const movingFromLabel = 'sluice.dev/moving-from';

/** Returns the action that finishes an interrupted takeover. */
export function unfinishedTakeoverOf(release: ObservedRelease): ReleaseAction | undefined {
  const { desired, history, latest } = release;
  if (!desired) return undefined;
  if (history.some(({ labels }) => labels[movingFromLabel])) return { verb: 'moveHistory', release };
  return latest?.labels[adoptingLabel] ? { verb: 'adopt', release, desired, takes: [] } : undefined;
}

/**
 * Returns whether the objects in a chart's way show that the chart is installed already, as Argo CD does it, without a
 * release. A lone ServiceAccount that was made beforehand does not.
 */
export const isInstalledWithoutRelease = (obstacles: readonly ObservedObject[]): boolean =>
  obstacles.some(
    ({ object, found }) =>
      found &&
      !found.marks.appliedBy &&
      (found.marks.isFromArgo || ['Deployment', 'StatefulSet', 'DaemonSet'].includes(object.kind)),
  );
