import { isStatefulSet } from '../../../kube/deletion/stateful-sets.ts';
import type { KubeObject } from '../../../model/kubernetes/objects.ts';
import type { Finding } from '../../../model/reporting/reason.ts';
import { parseManifest } from '../../manifest.ts';
import { exclusionsFor } from '../../objects/decide/exclusions.ts';
import { objectNameOf } from '../../objects/spec/manifest.ts';
import { refersTo } from '../../objects/spec/names.ts';
import type { WantedObject } from '../../objects/spec/observed.ts';
import { readRecord } from '../../storage/records.ts';
import { isReleaseInstalled } from '../decide/versions.ts';
import { expectedObjectsIn } from '../observe/expected.ts';
import { onHelmError } from '../render/risky-objects.ts';
import type { ClusterServices } from '../services.ts';
import type { ReleaseAction, StepAction } from '../spec/actions.ts';
import { isRollback, type ReleaseOwner, type ReleaseRequest } from '../spec/request.ts';
import { namespaceFindings, objectFindings } from './object-findings.ts';
import { adoptionFindings, chartFindings, uninstallFindings } from './release-findings.ts';
import { rewriteLookupOf } from './rewrites.ts';

/**
 * Returns the data that an action would lose. It only reads. A deletion has no findings, because it leaves data in
 * place.
 */
export function actionFindings(
  request: ReleaseRequest,
  action: StepAction,
  services: ClusterServices,
): Promise<Finding[]> {
  if (action.release) return releaseActionFindings(request, action, services);
  return manifestFindings(request, action.verb === 'apply' ? action.objects : [], services);
}

export async function manifestFindings(
  owner: ReleaseOwner,
  objects: readonly WantedObject[],
  services: ClusterServices,
): Promise<Finding[]> {
  const written = objects.filter(({ found }) => found).map(({ desired }) => asApplied(owner, desired.manifest));
  const write = { objects: written, namespace: 'default', rewriteOf: rewriteLookupOf(owner, undefined, services) };
  const entered = objects.flatMap(({ object, found }) => (found ? [] : (object.namespace ?? [])));
  return [...(await namespaceFindings(owner, entered, services)), ...(await objectFindings(owner, write, services))];
}

/** An apply leaves a number of replicas that is excluded from drift as it is. */
function asApplied({ settings }: ReleaseOwner, object: KubeObject & { apiVersion: string; kind: string }): KubeObject {
  const isExcluded = exclusionsFor(settings.driftExclusions ?? [], objectNameOf(object), object.metadata.labels);
  return isExcluded(['spec', 'replicas'])
    ? { ...object, spec: { ...Object(object.spec), replicas: undefined } }
    : object;
}

async function releaseActionFindings(request: ReleaseRequest, action: ReleaseAction, services: ClusterServices) {
  const { kube, signal, riskyObjects } = services;
  const { release } = action;
  switch (action.verb) {
    case 'upgrade': {
      // A chart whose crds/ do not render fails the action, which reports why.
      const risky = await riskyObjects
        .of({ ...release, isUpgrade: isReleaseInstalled(release) }, action.desired, services)
        .catch(onHelmError(async () => undefined));
      const written = risky && isRollback(request) ? { ...risky, definitions: [] } : risky;
      return [
        ...(await adoptionFindings(request, release, action.desired, services)),
        ...(written ? await chartFindings(request, release, written, services) : []),
      ];
    }
    case 'rollback': {
      // A CRD does not hold a rollback back: see `keepCrdVersions`.
      const record = await readRecord(kube.client, release, { version: action.to }, signal);
      const objects = parseManifest(record?.manifest ?? '').filter(isStatefulSet);
      return objectFindings(request, { objects, namespace: release.namespace }, services);
    }
    case 'repair': {
      const record = release.latest && (await readRecord(kube.client, release, release.latest, signal));
      const written = expectedObjectsIn(record, release, request)
        .filter(({ manifest }) => action.objects.some(({ object }) => refersTo(objectNameOf(manifest), object)))
        .map(({ manifest }) => asApplied(request, manifest));
      return objectFindings(request, { objects: written, namespace: release.namespace }, services);
    }
    case 'uninstall':
      return release.latest?.status === 'uninstalling' ? [] : uninstallFindings(request, release, services);
    case 'adopt':
    case 'moveHistory':
    case 'test':
    case 'unlock':
      return [];
  }
}
