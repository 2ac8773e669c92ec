// Decides which Applications are one addon on several clusters.
import { basename } from 'node:path';
import { canonicalJson } from '../../../model/values/digest.ts';
import { groupBy, type NonEmpty } from '../../../model/values/maps.ts';
import type { GeneratedApplication } from '../application-set.ts';
import { nameKey, overlap } from '../clusters/conditions.ts';
import { replaceMarkers } from '../clusters/lookup.ts';

const environmentWord = /^(dev(elopment)?|test(ing)?|qa|uat|int|stag(e|ing)|stg|preprod|prod(uction)?|prd)$/;

/** Returns a name without the cluster or environment in it: `web` for `web-prod-1` on the cluster `prod-1`. */
function stemOf(name: string, { group }: GeneratedApplication): string {
  const words = `-${replaceMarkers(name, () => '')}-`;
  const own = group.known.length === 1 ? words.replace(`-${group.known[0]?.sluiceName}-`, '-') : words;
  return (
    own
      .split('-')
      .filter((word) => word && !environmentWord.test(word))
      .join('-') || replaceMarkers(name, () => '')
  );
}

export const stemOfApplication = (each: GeneratedApplication): string => stemOf(each.application.metadata.name, each);

const chartsOf = ({ spec }: GeneratedApplication) =>
  spec?.helmCharts?.map(({ chartName, git, path }) => chartName ?? basename(git?.path ?? git?.url ?? path ?? ''));

const releasesOf = (each: GeneratedApplication) =>
  each.spec?.helmCharts?.map(({ releaseName }) => stemOf(releaseName, each));

function haveClusterInCommon(applications: readonly GeneratedApplication[]): boolean {
  const soleName = ({ group }: GeneratedApplication) => {
    const names = group.conditions.get(nameKey);
    return names?.except === false && names.values.size === 1 ? [...names.values][0] : undefined;
  };
  const byName = groupBy(applications, soleName);
  const rivalsOf = (each: GeneratedApplication) => (soleName(each) ? (byName.get(soleName(each)) ?? []) : applications);
  return applications.some((a) =>
    rivalsOf(a).some((b) => a.origin !== b.origin && overlap(a.group.conditions, b.group.conditions)),
  );
}

type Key = (each: GeneratedApplication) => unknown;

/** Groups by the first key, and by the next wherever a group would have one cluster twice. */
function grouped<Item extends GeneratedApplication>(
  items: readonly Item[],
  [key, ...finer]: readonly Key[],
): NonEmpty<Item>[] {
  return [...groupBy(items, (each) => canonicalJson([key?.(each)])).values()].flatMap((group) =>
    finer.length > 0 && haveClusterInCommon(group) ? grouped(group, finer) : [group],
  );
}

const finerKeys: Key[] = [stemOfApplication, ({ application }) => application.metadata.name, ({ origin }) => origin];

/** All that an ApplicationSet generates from one chart, or from manifests, is one addon if it can be. */
export const addonsOfSet = <Item extends GeneratedApplication>(items: readonly Item[]) =>
  grouped(items, [chartsOf, ...finerKeys]);

/** Plain Applications are one addon if they have the same chart and release, or the same name. */
export const addonsOfApplications = <Item extends GeneratedApplication>(items: readonly Item[]) =>
  grouped(items, [(each) => [chartsOf(each), releasesOf(each) ?? stemOfApplication(each)], ...finerKeys]);
