import pLimit from 'p-limit';
import type { KubeSession } from '../../../../kube/connections.ts';
import type { Finding, Reason } from '../../../../model/reporting/reason.ts';
import type { PlanFinding } from '../../../../model/reporting/report.ts';
import type { RenderedObject } from '../../../manifest.ts';
import { describeDrift, hasDrifted } from '../../../objects/decide/drift.ts';
import { handoverBlockerOf, type Refusal, takenBack } from '../../../objects/decide/handover.ts';
import { confirmReleaseMark, observeObject } from '../../../objects/read.ts';
import { objectNameOf } from '../../../objects/spec/manifest.ts';
import type { ObservedObject } from '../../../objects/spec/observed.ts';
import { releaseKey } from '../../../spec/release-name.ts';
import { ownershipOfRelease, refusalOfObstacles } from '../../decide/ownership.ts';
import { misplacedRecordsReason } from '../../decide/release-state.ts';
import { expectedObjectsIn, expectedObjectsOf } from '../../observe/expected.ts';
import { retryCommandOf } from '../../spec/advice.ts';
import type { ReleaseOwner } from '../../spec/request.ts';
import { historyMoves } from '../../takeover/flux-history.ts';
import type { ReleaseComparison } from '../request.ts';
import type { ReleaseTransition } from '../transitions.ts';

/**
 * A Conflict is only a Warning. Two addons whose files show one are refused earlier, and any other may be a handover in
 * these very files.
 */
const severityOf = ({ reason }: Reason): Finding['severity'] => (reason === 'Conflict' ? 'Warning' : 'Blocker');

function findingsOfRefusal({ cluster }: ReleaseOwner, why: Refusal | undefined): PlanFinding[] {
  if (!why) return [];
  const managedBy = why.managedBy?.map((claim) => ({ ...claim, context: cluster.connection.context }));
  const finding = { severity: severityOf(why), code: why.reason, cluster: cluster.name, message: why.message };
  return [managedBy ? { ...finding, managedBy } : finding];
}

/** Returns the refusal that would stall the cluster, preceded by the one that `acknowledge` has lifted, which is still shown. */
export function refusalFindings<Owner extends ReleaseOwner>(
  owner: Owner,
  refusalOf: (owner: Owner) => Reason | undefined,
): Finding[] {
  const [first, remaining] = [{ ...owner, settings: { ...owner.settings, acknowledge: [] } }, owner].map(refusalOf);
  return [
    ...findingsOfRefusal(owner, first),
    ...(remaining?.reason === first?.reason ? [] : findingsOfRefusal(owner, remaining)),
  ];
}

/** Returns a finding if another tool has taken objects back from Sluice. That blocks only a write to them. */
export const takenBackFindings = (
  owner: ReleaseOwner,
  objects: readonly ObservedObject[],
  severity: Finding['severity'],
): Finding[] =>
  findingsOfRefusal(owner, handoverBlockerOf(takenBack(objects), Infinity)).map((each) => ({ ...each, severity }));

export function driftWarning(owner: ReleaseOwner, drift: string): Finding {
  const { cluster, settings } = owner;
  const remedy =
    settings.drift === 'Correct'
      ? 'The controller repairs this drift when it runs, because the addon has drift: Correct.'
      : `Applying does not undo this drift. To undo it, run: ${retryCommandOf(owner)}`;
  return { severity: 'Warning', code: 'Drifted', cluster: cluster.name, message: `${drift}. ${remedy}` };
}

export const driftWarnings = (comparison: ReleaseOwner, observedObjects: readonly ObservedObject[]): Finding[] =>
  observedObjects.some(hasDrifted) ? [driftWarning(comparison, describeDrift(observedObjects.filter(hasDrifted)))] : [];

/**
 * Returns the findings on who owns a wanted release and, if the release is to stay as it is, on the drift of its
 * objects.
 */
export async function wantedReleaseFindings(
  comparison: ReleaseComparison,
  transition: ReleaseTransition,
  { stays }: { stays: boolean },
  session: KubeSession,
): Promise<Finding[]> {
  const ownership = ownershipOfRelease(comparison, transition);
  if (ownership.is !== 'Own')
    return findingsOfRefusal(comparison, ownership.is === 'Denied' ? ownership.why : undefined);
  const isNew = !comparison.checkpoint?.releases[releaseKey(transition)];
  // The workloads of a release that is to be upgraded are checked with its group.
  if (!isNew && !stays && transition.cause !== 'Drift') return [];
  const observedObjects = await pLimit(8).map(expectedObjectsIn(transition.live, transition, comparison), (expected) =>
    observeObject(objectNameOf(expected.manifest), stays ? expected : undefined, session),
  );
  return [
    ...findingsOfRefusal(
      comparison,
      isNew ? misplacedRecordsReason(transition, transition.live?.namespace) : undefined,
    ),
    ...(isNew
      ? findingsOfRefusal(comparison, handoverBlockerOf(observedObjects, Infinity))
      : takenBackFindings(comparison, observedObjects, 'Warning')),
    ...(transition.fluxHistory
      ? [{ ...historyMoves(transition, transition.fluxHistory), cluster: comparison.cluster.name }]
      : []),
    ...(stays ? driftWarnings(comparison, observedObjects) : []),
  ];
}

/** Returns a finding if another tool has taken the release's workloads back, or the upgrade would undo an edit of them. */
export async function undoneEditFindings(
  comparison: ReleaseComparison,
  transition: ReleaseTransition,
  workloads: readonly RenderedObject[],
  session: KubeSession,
): Promise<Finding[]> {
  const observed = await pLimit(8).map(expectedObjectsOf(workloads, transition, comparison), (expected) =>
    observeObject(objectNameOf(expected.manifest), expected, session),
  );
  const isManaged = comparison.checkpoint?.releases[releaseKey(transition)] !== undefined;
  if (isManaged && takenBack(observed).length > 0) return takenBackFindings(comparison, observed, 'Blocker');
  // A field that was added by hand stays. A workload that is not found may be named after another cluster of the group.
  const edited = observed
    .flatMap(({ object, found }) =>
      found ? { object, found: { ...found, edits: found.edits.filter(({ isAddition }) => !isAddition) } } : [],
    )
    .filter(hasDrifted);
  const message = `${describeDrift(edited)}. The upgrade of release ${releaseKey(transition)} undoes that.`;
  return edited.length > 0 ? [{ severity: 'Warning', code: 'Drifted', cluster: comparison.cluster.name, message }] : [];
}

/** Returns a finding if an object that is in the way of a release may not be adopted. */
export async function obstacleFindings(
  comparison: ReleaseComparison,
  found: readonly ObservedObject[],
  session: KubeSession,
): Promise<Finding[]> {
  const obstacles = await Promise.all(found.map((each) => confirmReleaseMark(each, session)));
  return refusalFindings(comparison, (owner) => refusalOfObstacles(owner, obstacles, Infinity));
}
