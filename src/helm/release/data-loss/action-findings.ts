import { isRollback } from '../../../changes/addon/plan-rollback.ts';
import { refersTo } from '../../../changes/addon/spec/claims.ts';
import { objectNameOf } from '../../../changes/addon/spec/manifest-source.ts';
import type {
  AddonAction,
  AddonCase,
  AddonRequest,
  AddonTools,
  ObservedManifests,
  ReleaseAction,
  ReleaseOwner,
} from '../../../changes/addon/spec/types.ts';
import type { KubeSession } from '../../../kube/connections.ts';
import { isStatefulSet } from '../../../kube/deletion/stateful-sets.ts';
import type { KubeObject } from '../../../model/kubernetes/objects.ts';
import type { Finding } from '../../../model/reporting/reason.ts';
import { parseManifest } from '../../manifest.ts';
import { exclusionsFor } from '../../objects/decide/exclusions.ts';
import { readRecord } from '../../storage/records.ts';
import { isReleaseInstalled } from '../decide/release-state.ts';
import { expectationsOf } from '../observe/watch.ts';
import { onHelmError } from '../render/risky-objects.ts';
import { namespaceFindings, objectFindings } from './object-findings.ts';
import { adoptionFindings, chartFindings, uninstallFindings } from './release-findings.ts';
import { rewritesBy } from './rewrites.ts';

/** The data that an action would lose. It only reads. Deletions find nothing here, because they leave data in place. */
export function actionFindings(
  request: AddonRequest,
  action: AddonAction,
  tools: AddonTools & KubeSession,
): Promise<Finding[]> {
  if (action.release) return releaseActionFindings(request, action, tools);
  return manifestFindings(request, action.verb === 'apply' ? action.objects : [], tools);
}

export async function manifestFindings(
  stake: AddonRequest | AddonCase,
  objects: ObservedManifests['wanted'],
  tools: AddonTools & KubeSession,
): Promise<Finding[]> {
  const written = objects.filter(({ found }) => found).map(({ desired }) => asApplied(stake, desired.manifest));
  const write = { objects: written, namespace: 'default', rewriteOf: rewritesBy(stake, undefined, tools) };
  const entered = objects.flatMap(({ object, found }) => (found ? [] : (object.namespace ?? [])));
  return [...(await namespaceFindings(stake, entered, tools)), ...(await objectFindings(stake, write, tools))];
}

/** An apply leaves a number of replicas that is excluded from drift as it is. */
function asApplied({ spec }: ReleaseOwner, object: KubeObject & { apiVersion: string; kind: string }): KubeObject {
  const isExcluded = exclusionsFor(spec.driftExclusions ?? [], objectNameOf(object), object.metadata.labels);
  return isExcluded(['spec', 'replicas'])
    ? { ...object, spec: { ...Object(object.spec), replicas: undefined } }
    : object;
}

async function releaseActionFindings(request: AddonRequest, action: ReleaseAction, tools: AddonTools & KubeSession) {
  const { kube, signal, riskyObjects } = tools;
  const { release } = action;
  switch (action.verb) {
    case 'upgrade': {
      // A chart whose crds/ do not render fails the action, which reports why.
      const risky = await riskyObjects
        .of({ ...release, isUpgrade: isReleaseInstalled(release) }, action.desired, tools)
        .catch(onHelmError(async () => undefined));
      const written = risky && isRollback(request) ? { ...risky, definitions: [] } : risky;
      return [
        ...(await adoptionFindings(request, release, action.desired, tools)),
        ...(written ? await chartFindings(request, release, written, tools) : []),
      ];
    }
    case 'rollback': {
      // A CRD does not hold a rollback back: see keepDefinitions.
      const record = await readRecord(kube.client, release, { version: action.to }, signal);
      const objects = parseManifest(record?.manifest ?? '').filter(isStatefulSet);
      return objectFindings(request, { objects, namespace: release.namespace }, tools);
    }
    case 'repair': {
      const record = release.latest && (await readRecord(kube.client, release, release.latest, signal));
      const written = expectationsOf(record, release, request)
        .filter(({ manifest }) => action.objects.some(({ object }) => refersTo(objectNameOf(manifest), object)))
        .map(({ manifest }) => asApplied(request, manifest));
      return objectFindings(request, { objects: written, namespace: release.namespace }, tools);
    }
    case 'uninstall':
      return release.latest?.status === 'uninstalling' ? [] : uninstallFindings(request, release, tools);
    case 'test':
    case 'unlock':
      return [];
  }
}
