// Tells which clusters a release would change alike, without rendering it.
import { groupOf, isCustomGroup } from '../../../model/kubernetes/objects.ts';
import { canonicalJson, digestOf } from '../../../model/values/digest.ts';
import { leavesThatDiffer } from '../../objects/diff/places.ts';
import { releaseKey } from '../../spec/release-name.ts';
import { catalogFor } from './render/renderer.ts';
import type { ComparisonServices } from './request.ts';
import { summaryOf } from './summary.ts';
import type { ReleaseTransition } from './transitions.ts';

export interface GroupKeys {
  /** Is equal for clusters that get the same edit, whatever else differs between them. */
  readonly editKey: string;
  /** Is equal for clusters that would change alike, apart from their names. */
  readonly groupKey: string;
}

/** Returns a digest that does not depend on the cluster's own name. */
export const digestWithoutName = (value: unknown, cluster: string): string =>
  digestOf(canonicalJson(value).replaceAll(cluster, '\0'));

export async function groupKeysOf(transition: ReleaseTransition, services: ComparisonServices): Promise<GroupKeys> {
  const { cluster, wanted, applied, live } = transition;
  const earlier = live ? (live.config ?? {}) : applied?.values;
  const edits = earlier && [
    leavesThatDiffer(wanted?.values, earlier, ''),
    leavesThatDiffer(earlier, wanted?.values, ''),
  ];
  const edit = [releaseKey(transition), summaryOf(transition, services.context), wanted?.chart.content, edits];
  const rest = [
    ...[wanted?.values, earlier, wanted?.patches, applied?.patches, applied?.chart.content, live?.apply_method],
    await capabilitiesOf(transition, services),
  ];
  const editKey = digestWithoutName(edit, cluster.name);
  return { editKey, groupKey: digestWithoutName([editKey, rest], cluster.name) };
}

/**
 * Returns as much of the cluster's version and APIs as can make a difference to the chart. The minor version always
 * counts, since the API server's validation depends on it.
 */
async function capabilitiesOf(transition: ReleaseTransition, services: ComparisonServices): Promise<unknown> {
  const catalog = transition.wanted && (await catalogFor(transition.wanted, transition, services));
  if (!transition.wanted || !catalog) return undefined;
  const uses = await services.cache.usesOf(transition.wanted);
  return [
    uses.kubeVersion ? catalog.version : catalog.version.split('.', 2),
    catalog.apis.filter((api) => isCustomGroup(api) && uses.group(groupOf(api))),
  ];
}
