import type { Finding } from '../../../model/reporting/reason.ts';
import { counted, formatPath } from '../../../model/reporting/wording.ts';
import { chartLabelOf, type ResolvedChart } from '../spec/resolved.ts';
import type { KeyTree } from './key-tree.ts';
import { isNeedlessLevel, nearKeys, type UnknownKey } from './near-keys.ts';

export interface ChartKeys {
  readonly chart: ResolvedChart;
  readonly tree: KeyTree;
}

export interface IgnoredKey extends UnknownKey {
  readonly ignoredBy: ChartKeys;
  /** The chart of the revision before, if that used the key. */
  readonly usedBy?: ChartKeys;
  /** The clusters whose values have the key. */
  readonly clusters: readonly string[];
}

const mostKeys = 20;

function hintFor(key: IgnoredKey): string {
  const near = nearKeys(key, key.ignoredBy.tree, key.usedBy?.tree).map(formatPath).sort();
  if (near.length > 0) return `Did you mean ${near.join(' or ')}?`;
  if (isNeedlessLevel(key, key.ignoredBy.tree)) return 'Move the keys inside it one level up.';
  return key.usedBy ? "See the chart's upgrade notes for what replaces it." : 'Correct the key, or remove it.';
}

/** A message names keys, and never shows a value. */
function messageFor(key: IgnoredKey): string {
  const [name, label] = [formatPath(key.path), chartLabelOf(key.ignoredBy.chart)];
  if (!key.usedBy) return `${label} does not use the value ${name}. ${hintFor(key)}`;
  const earlier = chartLabelOf(key.usedBy.chart);
  return `${label} no longer uses the value ${name}, which ${earlier === label ? 'it used before this edit' : `${earlier} used`}. ${hintFor(key)}`;
}

/** Puts the keys that were used until now first. A warning names no cluster if all `clusterCount` have the key. */
export function warningsFor(keys: readonly IgnoredKey[], clusterCount: number): Finding[] {
  const kind = { severity: 'Warning', code: 'ValueIgnored' } as const;
  const ordered = [...keys.filter(({ usedBy }) => usedBy), ...keys.filter(({ usedBy }) => !usedBy)];
  const warnings = ordered.slice(0, mostKeys).flatMap((key): Finding[] => {
    const warning = { ...kind, message: messageFor(key) };
    return key.clusters.length === clusterCount ? [warning] : key.clusters.map((cluster) => ({ ...warning, cluster }));
  });
  if (keys.length <= mostKeys) return warnings;
  const message = `The chart ignores ${counted(keys.length - mostKeys, 'more value')}. Correct the first ${mostKeys} to see the rest.`;
  return [...warnings, { ...kind, message }];
}
