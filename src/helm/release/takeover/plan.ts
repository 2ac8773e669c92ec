import type { RenderedObject } from '../../manifest.ts';
import { isHook } from '../../manifest.ts';
import { isChanged } from '../../objects/diff/diff.ts';
import type { ObjectPair } from '../../objects/diff/pair.ts';
import type { ReleaseName } from '../../spec/release-name.ts';
import { isInstalledWithoutRelease } from '../decide/takeover.ts';
import { obstaclesTo } from '../observe/obstacles.ts';
import type { ClusterServices } from '../services.ts';
import { isAddon } from '../spec/advice.ts';
import type { ReleaseOwner } from '../spec/request.ts';
import { declarationsOf, pairWithFound } from './compare.ts';

/**
 * Takes the pairs of an install. If the chart turns out to be installed without a release, this returns the pairs of
 * its adoption instead. Those include the hooks only if an upgrade follows.
 */
export async function pairsOfAdoption(
  owner: ReleaseOwner,
  release: ReleaseName,
  { pairs, random }: { pairs: readonly ObjectPair[]; random: ReadonlySet<string> },
  services: ClusterServices,
): Promise<ObjectPair[] | undefined> {
  const rendered: RenderedObject[] = pairs.flatMap(({ after }) => after ?? []);
  const obstacles = isAddon(owner) ? await obstaclesTo(release, rendered, services) : [];
  if (!isInstalledWithoutRelease(obstacles)) return undefined;
  const found = await declarationsOf(obstacles, services);
  const adopted = await pairWithFound(owner, release, { found, rendered, random }, services);
  return adopted.some(isChanged) ? [...adopted, ...pairs.filter(({ after }) => after && isHook(after))] : adopted;
}
