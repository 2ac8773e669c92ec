import type { AddonReport, AddonsReport } from '../../changes/addon/operations/report.ts';
import type { RolloutReport, StatusReport } from '../../model/reporting/report.ts';
import { canonicalJson } from '../../model/values/digest.ts';
import type { Branch, TreeReport } from '../../operations/status/tree.ts';
import { limits } from '../../server/api/limits.ts';

// The pages of a report differ only in the clusters that they list. These functions read the pages and join them.

export async function readAllPages<Page extends { next?: string }>(
  read: (page: { limit: number; cursor?: string }) => Promise<Page>,
): Promise<Page[]> {
  const pages: Page[] = [];
  do pages.push(await read({ limit: limits.longestPage, cursor: pages.at(-1)?.next }));
  while (pages.at(-1)?.next);
  return pages;
}

/** Merges the items that have the same key, and keeps the order in which the keys first appear. */
function joinByKey<Item>(
  items: readonly Item[],
  keyOf: (item: Item) => string,
  join: (a: Item, b: Item) => Item,
): Item[] {
  const byKey = new Map<string, Item>();
  for (const item of items) {
    const earlier = byKey.get(keyOf(item));
    byKey.set(keyOf(item), earlier ? join(earlier, item) : item);
  }
  return [...byKey.values()];
}

const joinRollouts = (a: RolloutReport, b: RolloutReport): RolloutReport => ({
  ...a,
  stages: joinByKey(
    [...a.stages, ...b.stages],
    ({ name, pass }) => `${name} ${pass}`,
    (first, second) => ({ ...first, clusters: [...first.clusters, ...second.clusters] }),
  ),
});

export const joinStatusPages = (pages: readonly StatusReport[]): StatusReport => ({
  stale: pages.at(-1)?.stale,
  rollouts: joinByKey(
    pages.flatMap(({ rollouts }) => rollouts),
    ({ change, scope, revision }) => `${change} ${scope} ${revision}`,
    joinRollouts,
  ),
  findings: joinByKey(
    pages.flatMap(({ findings }) => findings),
    canonicalJson,
    (first) => first,
  ),
});

const joinBranches = (branches: readonly Branch[]): Branch[] =>
  joinByKey(
    branches,
    ({ path }) => path,
    (a, b) => ({
      ...a,
      children: joinBranches([...a.children, ...b.children]),
      clusters: [...a.clusters, ...b.clusters],
    }),
  );

export const joinTreePages = (pages: readonly TreeReport[]): TreeReport => ({
  fleets: joinBranches(pages.flatMap(({ fleets }) => fleets)),
});

export function joinAddonPages(pages: readonly AddonsReport[]): AddonsReport {
  const addons = joinByKey(
    pages.flatMap((page) => Object.entries(page.addons)),
    ([name]) => name,
    ([name, a], [, b]): [string, AddonReport] => [name, { ...a, clusters: { ...a.clusters, ...b.clusters } }],
  );
  return {
    clusters: pages.flatMap(({ clusters }) => clusters),
    addons: Object.fromEntries(addons.sort(([a], [b]) => a.localeCompare(b))),
    findings: pages.flatMap(({ findings }) => findings),
  };
}
