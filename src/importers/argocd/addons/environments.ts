import type { Environment } from '../../converted.ts';
import { type Conditions, nameKey, oneOf, selectorOf, valueIn } from '../clusters/conditions.ts';
import type { KnownCluster } from '../clusters/lookup.ts';

const listedIn = (conditions: Conditions, key: string): string[] => {
  const allowed = conditions.get(key);
  return allowed?.except === false ? [...allowed.values].filter((value) => value !== null) : [];
};

/** Names some sets of clusters after the names or labels that they have. */
export function nameOfEnvironment(sets: readonly Conditions[]): string {
  const words = new Set(sets.flatMap((each) => [...each.keys()].flatMap((key) => listedIn(each, key))));
  return [...words].slice(0, 3).join('-') || 'others';
}

const isEnvironmentLabel = (key: string): boolean => /(^|[/.])(env|environment|stage|ring)$/i.test(key);

/**
 * Returns the environments from which a Sequence is proposed: the values that clusters and generators have for a label
 * such as `environment`, or else the clusters that Applications name.
 */
export function environmentsOf(clusters: readonly KnownCluster[], sets: readonly Conditions[]): Environment[] {
  const keys = [...clusters.flatMap(({ labels }) => Object.keys(labels)), ...sets.flatMap((each) => [...each.keys()])];
  const key = keys.find(isEnvironmentLabel) ?? nameKey;
  // A stage that matches no cluster blocks, so the generators count only if no cluster has the label.
  const ofClusters = key === nameKey ? [] : clusters.flatMap((each) => valueIn(each, key) ?? []);
  const values = ofClusters.length > 0 ? ofClusters : sets.flatMap((each) => listedIn(each, key));
  return [...new Set(values)]
    .filter(Boolean)
    .sort()
    .map((name) => ({ name, selector: selectorOf(new Map([[key, oneOf([name])]])) }));
}
