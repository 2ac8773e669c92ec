import { confirmReleaseMark, type ExpectedObject, hasTtl } from '../../../helm/objects/read.ts';
import { secretTextsIn } from '../../../helm/objects/spec/declared.ts';
import { addonLabel, manifestManager } from '../../../helm/objects/spec/marks.ts';
import { ObjectWatch, type WatchContext } from '../../../helm/objects/watch.ts';
import { healthCriteriaOf } from '../../../helm/release/observe/health-query.ts';
import { redactSecretTexts } from '../../../helm/release/render/desired.ts';
import type { KubeSession } from '../../../kube/connections.ts';
import { HealthWatch } from '../../../kube/health/watch.ts';
import { type Health, hasMessages, healthForDisplay, progressing } from '../../../model/kubernetes/health.ts';
import { digestOfJson } from '../../../model/values/digest.ts';
import { desiredObjects } from '../decide/desired.ts';
import { rankOf } from '../decide/order.ts';
import { objectClaim, objectTitleOf, refersTo } from '../spec/claims.ts';
import { type ObjectName, objectNameOf } from '../spec/manifest-source.ts';
import type {
  AddonCheckpoint,
  AddonRequest,
  DesiredObject,
  ObservedManifests,
  ObservedObject,
  ReleaseOwner,
} from '../spec/types.ts';

export const expectationOf = ({ manifest }: DesiredObject, { spec }: ReleaseOwner): ExpectedObject => ({
  manifest,
  manager: manifestManager,
  exclusions: spec.driftExclusions ?? [],
});

/** The desired objects, and then those that were applied and are no longer desired, in the order of their removal. */
export function subjectsOf(desired: readonly DesiredObject[], checkpoint: AddonCheckpoint | undefined): ObjectName[] {
  const wanted = desired.map(({ manifest }) => objectNameOf(manifest));
  const claims = new Set(wanted.map(objectClaim));
  const others = (checkpoint?.objects ?? []).filter((each) => !claims.has(objectClaim(each)));
  return [...wanted, ...others.reverse().sort((a, b) => rankOf(b) - rankOf(a))];
}

/** Takes apart the sightings of `subjectsOf`. */
export async function sortOut(
  desired: readonly DesiredObject[],
  observedObjects: readonly ObservedObject[],
  reach: KubeSession | undefined,
) {
  const wanted: ObservedManifests['wanted'][number][] = [];
  for (const [index, each] of desired.entries()) {
    const observed = observedObjects[index];
    if (observed) wanted.push({ ...(reach ? await confirmReleaseMark(observed, reach) : observed), desired: each });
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
export class ManifestWatch {
  readonly #objects: ObjectWatch;
  readonly #health: HealthWatch;
  #writes = 0;

  constructor(id: string) {
    this.#objects = new ObjectWatch(`${id} manifests`, addonLabel);
    this.#health = new HealthWatch(`${id} manifests`, addonLabel);
  }

  async observe(request: AddonRequest, watching: WatchContext): Promise<ObservedManifests | undefined> {
    const desired = desiredObjects(request.content, request);
    const objects = subjectsOf(desired, request.checkpoint);
    if (objects.length === 0) return void this.stop();
    const digest = digestOfJson(desired.map((each) => each.digest));
    const version = digestOfJson([digest, request.spec.driftExclusions]);
    const expectations = async () => desired.map((each) => expectationOf(each, request));
    const { wanted, unwanted } = await sortOut(
      desired,
      await this.#objects.observe({ ...watching, objects, version, expectations }),
      watching,
    );
    const judged = wanted.map(({ object, desired: { manifest } }) => ({
      namespace: '',
      ...object,
      transient: hasTtl(manifest),
    }));
    const health = await this.#health.judge({
      ...watching,
      ...healthCriteriaOf(request, watching),
      objects: judged,
      version: `${digest} ${this.#writes}`,
      isOwn: true,
    });
    const leaving = wanted.find(({ found, desired }) => found?.isTerminating && !hasTtl(desired.manifest));
    return {
      digest,
      wanted,
      unwanted,
      health: leaving
        ? progressing(`${objectTitleOf(leaving.object)} is being deleted`)
        : withoutSecrets(health, desired),
    };
  }

  /** After a write, which the watches may not show yet. */
  invalidate(): void {
    this.#writes++;
    this.#objects.invalidate();
  }

  stop(): void {
    this.#objects.stop();
    this.#health.stop();
  }
}
