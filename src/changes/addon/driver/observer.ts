import { confirmReleaseMark, type ExpectedObject } from '../../../helm/objects/read.ts';
import { secretTextsIn } from '../../../helm/objects/spec/declared.ts';
import { type ObjectName, objectNameOf } from '../../../helm/objects/spec/manifest.ts';
import { appliedByLabel, manifestManager } from '../../../helm/objects/spec/marks.ts';
import { objectClaim, objectTitleOf, refersTo } from '../../../helm/objects/spec/names.ts';
import type { DesiredObject, ObservedObject, WantedObject } from '../../../helm/objects/spec/observed.ts';
import { ObjectWatch, type WatchContext } from '../../../helm/objects/watch.ts';
import { healthCriteriaOf } from '../../../helm/release/observe/health-query.ts';
import type { ReleaseOwner } from '../../../helm/release/spec/request.ts';
import type { KubeSession } from '../../../kube/connections.ts';
import { HealthWatch } from '../../../kube/health/watch.ts';
import { type Health, hasMessages, healthForDisplay, progressing } from '../../../model/kubernetes/health.ts';
import { hasTtl } from '../../../model/kubernetes/objects.ts';
import { redactSecretTexts } from '../../../model/secrets/redact.ts';
import { digestOfJson } from '../../../model/values/digest.ts';
import type { Observer } from '../../observers.ts';
import { desiredObjects } from '../decide/desired.ts';
import { byApplyOrder } from '../decide/order.ts';
import type { AddonCheckpoint, AddonContent, AddonReleaseRequest, ObservedManifests } from '../spec/types.ts';

export const expectedManifestOf = (
  { manifest }: Pick<DesiredObject, 'manifest'>,
  { settings }: ReleaseOwner,
): ExpectedObject => ({
  manifest,
  manager: manifestManager,
  exclusions: settings.driftExclusions ?? [],
});

/**
 * Returns the desired objects, and then those that were applied and are no longer desired, in the order of their
 * removal.
 */
export function objectsToObserve(
  desired: readonly DesiredObject[],
  checkpoint: Pick<AddonCheckpoint, 'objects'> | undefined,
): ObjectName[] {
  const wanted = desired.map(({ manifest }) => objectNameOf(manifest));
  const claims = new Set(wanted.map(objectClaim));
  const others = (checkpoint?.objects ?? []).filter((each) => !claims.has(objectClaim(each)));
  return [...wanted, ...others.reverse().sort((a, b) => byApplyOrder(b, a))];
}

/** Divides the observations of `objectsToObserve` into the wanted objects and the others. */
export async function splitByWanted(
  desired: readonly DesiredObject[],
  observedObjects: readonly ObservedObject[],
  session: KubeSession | undefined,
) {
  const wanted: WantedObject[] = [];
  for (const [index, each] of desired.entries()) {
    const observed = observedObjects[index];
    if (observed) wanted.push({ ...(session ? await confirmReleaseMark(observed, session) : observed), desired: each });
  }
  // A manifest may give a namespace to a kind that has none, so two names can turn out to be one object.
  const unwanted = observedObjects
    .slice(desired.length)
    .filter(({ object }) => !wanted.some((each) => refersTo(each.object, object)));
  return { wanted, unwanted };
}

function withoutSecrets(health: Health, desired: readonly DesiredObject[]): Health {
  if (!hasMessages(health)) return health;
  const secrets = desired.flatMap(({ manifest }) => secretTextsIn(manifest));
  return healthForDisplay(health, (message) => redactSecretTexts(message, secrets));
}

/** Watches the objects of one addon's manifests on one cluster. */
export class ManifestObserver implements Observer {
  readonly #objects: ObjectWatch;
  readonly #health: HealthWatch;
  #writes = 0;

  constructor(id: string) {
    this.#objects = new ObjectWatch(`${id} manifests`, appliedByLabel);
    this.#health = new HealthWatch(`${id} manifests`, appliedByLabel);
  }

  async observe(
    request: AddonReleaseRequest,
    content: AddonContent | undefined,
    context: WatchContext,
  ): Promise<ObservedManifests | undefined> {
    const desired = desiredObjects(content, request);
    const objects = objectsToObserve(desired, request.checkpoint);
    if (objects.length === 0) return void this.stop();
    const digest = digestOfJson(desired.map((each) => each.digest));
    const version = digestOfJson([digest, request.settings.driftExclusions]);
    const expectations = async () => desired.map((each) => expectedManifestOf(each, request));
    const { wanted, unwanted } = await splitByWanted(
      desired,
      await this.#objects.observe({ ...context, objects, version, expectations }),
      context,
    );
    const judged = wanted.map(({ object, desired: { manifest } }) => ({
      namespace: '',
      ...object,
      transient: hasTtl(manifest),
    }));
    const health = await this.#health.judge({
      ...context,
      ...healthCriteriaOf(request, context),
      objects: judged,
      version: `${digest} ${this.#writes}`,
      isOwn: true,
    });
    const terminating = wanted.find(({ found, desired }) => found?.isTerminating && !hasTtl(desired.manifest));
    return {
      digest,
      wanted,
      unwanted,
      health: terminating
        ? progressing(`${objectTitleOf(terminating.object)} is being deleted`)
        : withoutSecrets(health, desired),
    };
  }

  /** Call after a write, which the watches may not show yet. */
  invalidate(): void {
    this.#writes++;
    this.#objects.invalidate();
  }

  stop(): void {
    this.#objects.stop();
    this.#health.stop();
  }
}
