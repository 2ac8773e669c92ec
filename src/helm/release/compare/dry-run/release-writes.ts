// Works out what helm, and Sluice before it, would do with each object of a release on one cluster.
import pLimit from 'p-limit';
import { unlessForbidden } from '../../../../kube/client/client.ts';
import { isDefinitionKind } from '../../../../kube/crds/definition.ts';
import type { RenderedObject } from '../../../manifest.ts';
import { isChanged } from '../../../objects/diff/diff.ts';
import { hookEventsOf, type ObjectPair, pairObjects } from '../../../objects/diff/pair.ts';
import { locateObject, readObject } from '../../../objects/read.ts';
import { holdsData } from '../../../objects/spec/data.ts';
import { declaredByRelease } from '../../../objects/spec/declared.ts';
import { ownerMarksOf } from '../../../objects/spec/marks.ts';
import { appliesServerSide } from '../../../program/flags.ts';
import { releaseKey } from '../../../spec/release-name.ts';
import { partitionCrdsByOwner } from '../../data-loss/crds.ts';
import type { ClusterServices } from '../../services.ts';
import type { ReleaseOwner } from '../../spec/request.ts';
import { ownersOfData } from '../check/data-loss.ts';
import type { ReleaseTransition } from '../transitions.ts';
import { type PairWrite, type TriedPair, tryWrites } from './writes.ts';

/** Returns whether a hook runs in this transition. */
export function hookRuns(
  hook: RenderedObject | undefined,
  { wanted }: ReleaseTransition,
  isInstalled: boolean,
): boolean {
  const operation = !wanted ? 'delete' : isInstalled ? 'upgrade' : 'install';
  return hookEventsOf(hook)?.some((event) => event.endsWith(`-${operation}`)) ?? false;
}

/** Sends the release's objects, the hooks that would run and the CRDs under crds/ to the API server as dry runs. */
export async function tryReleaseWrites(
  owner: ReleaseOwner,
  transition: ReleaseTransition,
  { pairs, definitions }: { pairs: readonly ObjectPair[]; definitions: readonly RenderedObject[] },
  services: ClusterServices,
): Promise<TriedPair[]> {
  const { live, wanted } = transition;
  const { force, serverSideApply = !live || live.apply_method === 'ssa' } = wanted?.options ?? {};
  const serverSide = appliesServerSide(await services.helm.majorVersion(services.signal), {
    serverSide: serverSideApply,
    force,
  });
  const writeOf = (pair: ObjectPair): PairWrite | undefined => {
    const { before, after } = pair;
    const replaces = hookEventsOf(after) !== undefined;
    if (!after || (replaces && !hookRuns(after, transition, live !== undefined))) return undefined;
    // Server-side apply sends unchanged objects too, and admission judges them. A CRD is spared that for its size.
    if (!replaces && !isChanged(pair) && (!serverSide || isDefinitionKind(after))) return undefined;
    return {
      manifest: declaredByRelease(after, transition),
      previous: before && declaredByRelease(before, transition),
      manager: 'helm',
      exclusions: owner.settings.driftExclusions ?? [],
      serverSide,
      replaces,
      actionOn: (found) => (isOfRelease(found, transition) ? 'Update' : 'TakeOver'),
    };
  };
  const { writable = definitions } =
    (await unlessForbidden(partitionCrdsByOwner(owner, transition, definitions, services))) ?? {};
  const definitionWriteOf = ({ after }: ObjectPair): PairWrite | undefined =>
    after && {
      manifest: { ...after, metadata: { ...after.metadata } },
      manager: 'sluice',
      exclusions: [],
      serverSide: true,
    };
  return [
    ...(await tryWrites(pairObjects([], writable, transition.namespace), definitionWriteOf, services)),
    ...(await tryWrites(pairs, writeOf, services)),
  ];
}

function isOfRelease(object: RenderedObject, transition: ReleaseTransition): boolean {
  const { release } = ownerMarksOf(object);
  return release !== undefined && releaseKey(release) === releaseKey(transition);
}

/** Marks the dropped objects that helm or Sluice would not delete. Without `services`, only their kinds tell. */
export function withSparedObjects(
  owner: ReleaseOwner,
  { namespace }: ReleaseTransition,
  pairs: readonly ObjectPair[],
  services: ClusterServices | undefined,
): Promise<ObjectPair[]> {
  const { deleteData, onWithdraw } = owner.settings;
  const isKept = (object: RenderedObject | undefined) =>
    object?.metadata.annotations?.['helm.sh/resource-policy']?.trim().toLowerCase() === 'keep';
  return pLimit(8).map(pairs, async (pair): Promise<ObjectPair> => {
    if (pair.action !== 'Delete' || hookEventsOf(pair.before)) return pair;
    const located = services && (await locateObject({ namespace, ...pair.name }, services));
    const live = services && located && ((await readObject(located, services)) as RenderedObject | undefined);
    const name = located?.object ?? pair.name;
    const stays =
      isKept(pair.before) ||
      isKept(live) ||
      (holdsData(name) && !deleteData) ||
      (live && ownerMarksOf(live).isAdopted && onWithdraw !== 'Uninstall') ||
      (services && (await ownersOfData(owner, [name], services)).size > 0);
    return { ...pair, name, action: stays ? 'Leave' : 'Delete' };
  });
}
