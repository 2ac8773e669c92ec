// Tells whether a chart would change objects that another tool has written from it.
import pLimit from 'p-limit';
import type { KubeSession } from '../../../kube/connections.ts';
import { sameJson } from '../../../model/values/digest.ts';
import { mergeMappings } from '../../../model/values/merge.ts';
import { isHook, type RenderedObject } from '../../manifest.ts';
import { asDeclared } from '../../objects/diff/live.ts';
import { type ObjectPair, pairObjects } from '../../objects/diff/pair.ts';
import { dryRunWrite } from '../../objects/dry-run.ts';
import { locateObject, readObject } from '../../objects/read.ts';
import { declaredByRelease } from '../../objects/spec/declared.ts';
import { objectNameOf } from '../../objects/spec/manifest.ts';
import { instanceLabel, releaseMarks } from '../../objects/spec/marks.ts';
import type { ObservedObject } from '../../objects/spec/observed.ts';
import type { ReleaseName } from '../../spec/release-name.ts';
import { withEarlierValues } from '../compare/render/random.ts';
import type { ReleaseOwner } from '../spec/request.ts';
import { declarationOf } from './declaration.ts';

/** Returns the manifests from which the objects were last written. */
export async function declarationsOf(
  objects: readonly ObservedObject[],
  session: KubeSession,
): Promise<RenderedObject[]> {
  const live = await pLimit(8).map(objects, async ({ object }) =>
    readObject(await locateObject(object, session), session),
  );
  return live.flatMap((each) => (each ? declarationOf(each as RenderedObject) : []));
}

export interface Renderings {
  /** What the other tool has declared. */
  readonly found: readonly RenderedObject[];
  /** What the chart renders, with or without its hooks. */
  readonly rendered: readonly RenderedObject[];
  /** The places whose values are new on every rendering. Those are no difference. */
  readonly random: ReadonlySet<string>;
}

/** Returns `found` with the namespace and the instance label of `rendered`. Argo CD sets both, so neither is a difference. */
function spelledLike(rendered: RenderedObject, found: RenderedObject): RenderedObject {
  const { [instanceLabel]: _, ...labels } = found.metadata.labels ?? {};
  const instance = rendered.metadata.labels?.[instanceLabel];
  const { namespace } = rendered.metadata;
  const metadata = {
    ...found.metadata,
    namespace,
    labels: { ...labels, ...(instance && { [instanceLabel]: instance }) },
  };
  return asDeclared({ ...found, metadata });
}

/**
 * Pairs each object that was found with what the chart renders for it. If an upgrade from the one to the other would
 * leave the object as it is, both sides are the rendered object, with the random values that were found.
 */
export function pairWithFound(
  owner: ReleaseOwner,
  release: ReleaseName,
  { found, rendered, random }: Renderings,
  session: KubeSession,
): Promise<ObjectPair[]> {
  const pairs = pairObjects(
    found,
    rendered.filter((each) => !isHook(each)),
    release.namespace,
  );
  return pLimit(8).map(pairs, async (pair) => {
    if (!pair.before || !pair.after) return pair;
    const before = spelledLike(pair.after, pair.before);
    const after = withEarlierValues({ ...pair, before: inBothForms(before) }, random).after ?? pair.after;
    const isSame = await leavesAsItIs(owner, release, { before, after }, session);
    return isSame ? { ...pair, before: after, after } : { ...pair, before };
  });
}

/** A chart may write under `stringData` what the cluster has recorded under `data`. */
function inBothForms(object: RenderedObject): RenderedObject {
  if (object.kind !== 'Secret') return object;
  const { data = {}, stringData } = Object(object);
  const decoded = Object.entries(data).map(([key, text]) => [key, Buffer.from(String(text), 'base64').toString()]);
  return Object.assign({ ...object }, { stringData: { ...Object.fromEntries(decoded), ...stringData } });
}

async function leavesAsItIs(
  { settings }: ReleaseOwner,
  release: ReleaseName,
  { before, after }: { before: RenderedObject; after: RenderedObject },
  session: KubeSession,
): Promise<boolean> {
  const [previous, manifest] = [declaredByRelease(before, release), declaredByRelease(after, release)];
  if (sameJson(previous, manifest)) return true;
  // The two may still mean the same, as `0.5` and `500m` do, or a default that only one of them spells out.
  const { object, served } = await locateObject(objectNameOf(manifest), session);
  const live = await readObject({ object, served }, session);
  if (!served || !live) return false;
  const write = { manifest, previous, manager: 'helm', exclusions: settings.driftExclusions ?? [], serverSide: false };
  const outcome = await dryRunWrite({ ...write, object, served, live }, session);
  const comparable = (each: RenderedObject) =>
    mergeMappings([{ ...spelledLike(after, each) }, { metadata: { labels: releaseMarks(release).labels } }]);
  return (
    outcome.is === 'Accepted' &&
    sameJson(outcome.result && comparable(outcome.result), comparable(live as RenderedObject))
  );
}
