import pLimit from 'p-limit';
import { releaseKey } from '../../../changes/addon/spec/claims.ts';
import { objectNameOf } from '../../../changes/addon/spec/manifest-source.ts';
import type { AddonCase, ObservedObject, ReleaseOwner } from '../../../changes/addon/spec/types.ts';
import type { KubeSession } from '../../../kube/connections.ts';
import type { Finding, Reason } from '../../../model/reporting/reason.ts';
import type { RenderedObject } from '../../manifest.ts';
import { handoverBlockerOf } from '../../objects/decide/handover.ts';
import { confirmReleaseMark, observeObject } from '../../objects/read.ts';
import { describeDrift, hasDrifted } from '../decide/drift.ts';
import { ownershipOfRelease, refusalOfObstacles } from '../decide/ownership.ts';
import { onlyRecordsHere } from '../decide/release-state.ts';
import { obstaclesTo } from '../observe/obstacles.ts';
import { expectationsOf } from '../observe/watch.ts';
import type { ReleaseTransition } from './transitions.ts';

/** Conflicts that the files show are refused before this. One that only a cluster shows may be a handover in these very files. */
const severityOf = ({ reason }: Reason): Finding['severity'] => (reason === 'Conflict' ? 'Warning' : 'Blocker');

export const blocker = ({ cluster }: AddonCase, why: Reason | undefined): Finding[] =>
  why ? [{ severity: severityOf(why), code: why.reason, cluster: cluster.name, message: why.message }] : [];

/** The refusal that would stall the cluster, and before it the one that would without `acknowledge`, to be shown too. */
export function refusalFindings(subject: AddonCase, refusalOf: (stake: ReleaseOwner) => Reason | undefined): Finding[] {
  const [first, remaining] = [{ ...subject, spec: { ...subject.spec, acknowledge: [] } }, subject].map(refusalOf);
  return [...blocker(subject, first), ...(remaining?.reason === first?.reason ? [] : blocker(subject, remaining))];
}

export function driftWarning({ cluster, spec }: AddonCase, drift: string): Finding {
  const remedy =
    spec.drift === 'Correct'
      ? 'The process that drives repairs that.'
      : 'Applying leaves it so; retrying that cluster delivers it again.';
  return { severity: 'Warning', code: 'Drifted', cluster: cluster.name, message: `${drift}. ${remedy}` };
}

export const driftWarnings = (subject: AddonCase, observedObjects: readonly ObservedObject[]): Finding[] =>
  observedObjects.some(hasDrifted) ? [driftWarning(subject, describeDrift(observedObjects.filter(hasDrifted)))] : [];

/** Whose a wanted release is and, if it is to stay as it is, how its objects differ from its record. */
export async function wantedReleaseFindings(
  subject: AddonCase,
  transition: ReleaseTransition,
  { stays }: { stays: boolean },
  reach: KubeSession,
): Promise<Finding[]> {
  const right = ownershipOfRelease(subject, transition);
  if (right.is !== 'Own') return blocker(subject, right.is === 'Denied' ? right.why : undefined);
  const isNew = !subject.checkpoint?.releases[releaseKey(transition)];
  if (!isNew && !stays) return [];
  const observedObjects = await pLimit(8).map(expectationsOf(transition.live, transition, subject), (expected) =>
    observeObject(objectNameOf(expected.manifest), stays ? expected : undefined, reach),
  );
  return [
    ...blocker(subject, isNew ? onlyRecordsHere(transition, transition.live?.namespace) : undefined),
    ...blocker(subject, isNew ? handoverBlockerOf(observedObjects, Infinity) : undefined),
    ...(stays ? driftWarnings(subject, observedObjects) : []),
  ];
}

/** Whether the objects that a release would gain are free. */
export async function obstacleFindings(
  subject: AddonCase,
  transition: ReleaseTransition,
  added: readonly RenderedObject[],
  reach: KubeSession,
): Promise<Finding[]> {
  const obstacles = await Promise.all(
    (await obstaclesTo(transition, added, reach)).map((each) => confirmReleaseMark(each, reach)),
  );
  return refusalFindings(subject, (stake) => refusalOfObstacles(stake, obstacles, Infinity));
}
