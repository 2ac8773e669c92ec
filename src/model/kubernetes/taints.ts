import type { Node, PodSpec, Taint, TaintEffect, Toleration } from './schemas.ts';

export const cordonTaint: Taint = { key: 'node.kubernetes.io/unschedulable', effect: 'NoSchedule' };

export const taintsOf = (node: Node): readonly Taint[] => node.spec?.taints ?? [];

export const formatTaint = ({ key, value, effect }: Taint): string => `${key}${value ? `=${value}` : ''}:${effect}`;

/** A node has at most one taint of each key and effect. */
export const sameKeyAndEffect = (a: Taint, b: Taint): boolean => a.key === b.key && a.effect === b.effect;

export const sameTaint = (a: Taint, b: Taint): boolean => sameKeyAndEffect(a, b) && (a.value ?? '') === (b.value ?? '');

export function matchesTaint({ key, operator, value, effect }: Toleration, taint: Taint): boolean {
  if ((effect && effect !== taint.effect) || (key && key !== taint.key)) return false;
  return operator === 'Exists' || ((operator || 'Equal') === 'Equal' && (value ?? '') === (taint.value ?? ''));
}

export const tolerates = ({ tolerations }: Pick<PodSpec, 'tolerations'>, taint: Taint): boolean =>
  tolerations?.some((each) => matchesTaint(each, taint)) ?? false;

/** Returns the taints that keep the scheduler from placing a pod. */
export const blockingTaints = (spec: PodSpec, taints: readonly Taint[]): Taint[] =>
  taints.filter((taint) => taint.effect !== 'PreferNoSchedule' && !tolerates(spec, taint));

export const isBlockedByCordon = (spec: PodSpec, node: Node): boolean =>
  node.spec?.unschedulable === true && !tolerates(spec, cordonTaint);

/**
 * Returns how long the taint-eviction controller lets a pod stay under these taints, or undefined if it may stay
 * forever. If several tolerations match a taint, the first counts, and not the most generous.
 */
export function secondsUntilEviction({ tolerations }: PodSpec, taints: readonly Taint[]): number | undefined {
  let least = Infinity;
  for (const taint of taints) {
    if (taint.effect !== 'NoExecute') continue;
    const toleration = tolerations?.find((each) => matchesTaint(each, taint));
    least = Math.min(least, toleration ? (toleration.tolerationSeconds ?? Infinity) : 0);
  }
  return least === Infinity ? undefined : Math.max(least, 0);
}

const builtIn = (name: string, effect: TaintEffect): Toleration => ({
  key: `node.kubernetes.io/${name}`,
  operator: 'Exists',
  effect,
});

const outages = [builtIn('not-ready', 'NoExecute'), builtIn('unreachable', 'NoExecute')];

/** Returns a template's tolerations, with those that admission adds to every pod. */
export function podTolerations({ tolerations = [] }: PodSpec): Toleration[] {
  const isCovered = (outage: Toleration) =>
    tolerations.some(({ key, effect }) => (!key || key === outage.key) && (!effect || effect === 'NoExecute'));
  const added = outages.filter((outage) => !isCovered(outage));
  return [...tolerations, ...added.map((outage) => ({ ...outage, tolerationSeconds: 300 }))];
}

/** Returns a template's tolerations, with those that the DaemonSet controller adds or puts in their place. */
export function daemonTolerations({ tolerations = [], hostNetwork }: PodSpec): Toleration[] {
  const conditions = ['disk-pressure', 'memory-pressure', 'pid-pressure', 'unschedulable'];
  if (hostNetwork) conditions.push('network-unavailable');
  const added = [...outages, ...conditions.map((name) => builtIn(name, 'NoSchedule'))];
  const isReplaced = (own: Toleration) =>
    own.operator === 'Exists' && added.some(({ key, effect }) => key === own.key && effect === own.effect);
  return [...tolerations.filter((own) => !isReplaced(own)), ...added];
}

/** Returns the narrowest toleration that covers a taint. */
export const tolerationFor = ({ key, value, effect }: Taint): Toleration =>
  value ? { key, operator: 'Equal', value, effect } : { key, operator: 'Exists', effect };

/** Formats a toleration as one line of YAML that can be pasted into `tolerations`. */
export function formatToleration(toleration: Toleration): string {
  const fields = (['key', 'operator', 'value', 'effect', 'tolerationSeconds'] as const).flatMap((field) => {
    const value = toleration[field];
    if (value === undefined || value === '') return [];
    return `${field}: ${field === 'key' || field === 'value' ? JSON.stringify(value) : value}`;
  });
  return `{${fields.join(', ')}}`;
}

/** Returns the `wanted` taints that are not in `have`. */
export const missingTaints = (wanted: readonly Taint[], have: readonly Taint[]): Taint[] =>
  wanted.filter((taint) => !have.some((each) => sameTaint(each, taint)));
