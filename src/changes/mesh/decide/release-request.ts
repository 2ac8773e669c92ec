// Describes the new control plane's releases to the release reconciler.

import type { ReleaseComparison } from '../../../helm/release/compare/request.ts';
import { releaseNameOf } from '../../../helm/release/spec/chart.ts';
import type { ReleaseClaims, ReleaseOwner, ReleaseRequest } from '../../../helm/release/spec/request.ts';
import { type ReleaseName, releaseKey } from '../../../helm/spec/release-name.ts';
import { timeoutOf } from '../../../model/resources/change.ts';
import { baselineRevision } from '../../../model/resources/delivery.ts';
import type { Claimant } from '../../driver.ts';
import type { MeshMigrationSpec } from '../spec/schema.ts';
import type { MeshCheckpoint, MeshComparisonRequest, MeshContent, MeshRequest } from '../spec/types.ts';
import { isRollingBack } from './step.ts';

/**
 * A migration claims a release only while it holds it: from its first write on the cluster until it is finalized or
 * rolled back there. A migration stays in the store afterwards, and selects clusters where it never starts, so a wider
 * claim would keep addons from the release for good. The old release is never claimed: an addon may have installed it.
 */
export function migrationReleaseClaimsOf({
  change,
  spec,
  checkpoint,
}: Omit<Claimant<MeshMigrationSpec, MeshContent, MeshCheckpoint>, 'upcoming'>): ReleaseClaims | undefined {
  if (!checkpoint?.releases) return undefined;
  const heldReleases = Object.keys(checkpoint.releases.releases);
  const isHeld = (release: ReleaseName): boolean => heldReleases.includes(releaseKey(release));
  const named = namedReleases(spec);
  return {
    change,
    heldReleases,
    releases: named.filter(isHeld),
    awaitedReleases: named.filter((each) => !isHeld(each)),
  };
}

const namedReleases = ({ to }: MeshMigrationSpec): ReleaseName[] => (to.helmCharts ?? []).map(releaseNameOf);

function migrationOwnerOf(
  { change, cluster, spec, checkpoint, claimants, releaseClaimants }: MeshRequest | MeshComparisonRequest,
  { rollsBack }: { rollsBack: boolean },
): ReleaseOwner {
  // Other changes do not see a claim to a release that the migration has yet to hold, so that claim comes after theirs.
  const pending = { change, releases: namedReleases(spec), heldReleases: [], upcomingReleases: async () => [] };
  const selectsCluster = claimants.some((each) => each.change === change);
  return {
    change,
    cluster,
    settings: {
      timeoutMs: timeoutOf({ spec }),
      acknowledge: spec.acknowledge,
      helmCharts: spec.to.helmCharts,
      // On the way forward nothing is uninstalled, since proxies may be using it.
      onWithdraw: rollsBack ? undefined : 'Leave',
    },
    claimants: selectsCluster ? [...releaseClaimants, pending] : releaseClaimants,
    checkpoint: checkpoint?.releases,
  };
}

/** Returns the keys of the releases that go with the revision which the cluster is leaving. */
export function leavingReleasesOf(request: MeshRequest): string[] {
  if (isRollingBack(request)) return Object.keys(request.checkpoint?.releases?.releases ?? {});
  return request.content?.oldRelease ? [releaseKey(request.content.oldRelease)] : [];
}

/** The reconciler's watches need another name than the migration's own. */
export const releaseRequestId = (requestId: string): string => `${requestId} releases`;

/** Returns undefined if there is no release to manage. */
export function meshReleaseRequestOf(request: MeshRequest): ReleaseRequest | undefined {
  const { secrets, edit, now, onTrial, onWait, onFailedContainers, checkpoint } = request;
  const rollsBack = isRollingBack(request);
  const releases = rollsBack ? [] : (request.content?.releases ?? []);
  if (request.precheck || !(releases.length > 0 || checkpoint?.releases)) return undefined;
  // After the first phase the releases count as delivered, unless an edit of a Secret or label has just upgraded one.
  const isBeingWritten = checkpoint?.releases?.effort?.step !== undefined;
  return {
    ...migrationOwnerOf(request, { rollsBack }),
    ...{ releases, secrets, edit, now, onTrial, onWait, onFailedContainers },
    id: releaseRequestId(request.id),
    // The releases have one target through all three phases, and a rollback returns them to what was there before.
    target: rollsBack
      ? { revision: baselineRevision, pass: 0, intent: 'Restore', attempt: request.target.attempt }
      : { ...request.target, pass: 0 },
    finished: !rollsBack && (request.finished || (request.target.pass > 0 && !isBeingWritten)),
  };
}

export function meshReleaseComparisonOf(request: MeshComparisonRequest): ReleaseComparison {
  const { wanted, applied, checkpoint, secrets, finished } = request;
  return {
    ...migrationOwnerOf(request, { rollsBack: !wanted }),
    secrets,
    finished,
    kubeVersion: request.kubeVersion,
    wanted: wanted?.releases ?? [],
    applied: (checkpoint?.releases && applied?.releases) ?? [],
  };
}
