import { z } from 'zod';
import { canonicalJson } from '../values/digest.ts';

const words = z.array(z.string());

/** A rule of a Kubernetes role. */
export const rule = z.object({
  apiGroups: words.optional(),
  resources: words.optional(),
  resourceNames: words.optional(),
  nonResourceURLs: words.optional(),
  verbs: words,
});
export type PolicyRule = z.infer<typeof rule> & {
  /** Sluice grants such a rule to its own account, but does not hold back a delivery for the lack of it. */
  readonly isOptional?: boolean;
};

export const requiredRules = (rules: readonly PolicyRule[]): PolicyRule[] =>
  rules.filter(({ isOptional }) => !isOptional);

export const rbacGroup = 'rbac.authorization.k8s.io';
export const readVerbs = ['get', 'list', 'watch'] as const;

/**
 * Returns a rule for one resource, which is written as kubectl takes it: `pods`, `deployments.apps`, `pods/eviction`.
 */
export function allow(verbs: readonly string[], resource: string, names?: readonly string[]): PolicyRule {
  const [plural = '', ...group] = resource.split('.');
  return { apiGroups: [group.join('.')], resources: [plural], resourceNames: names && [...names], verbs: [...verbs] };
}

/** One verb on one resource. Without `group`, `resource` is a non-resource URL. */
export interface Permission {
  readonly verb: string;
  readonly group?: string;
  readonly resource: string;
  readonly name?: string;
}

export function permissionsOf({
  apiGroups,
  resources,
  resourceNames,
  nonResourceURLs,
  verbs,
}: PolicyRule): Permission[] {
  const names = resourceNames?.length ? resourceNames : [undefined];
  const things = [
    ...(apiGroups ?? []).flatMap((group) =>
      (resources ?? []).flatMap((resource) => names.map((name) => ({ group, resource, name }))),
    ),
    ...(nonResourceURLs ?? []).map((resource) => ({ resource })),
  ];
  return things.flatMap((thing) => verbs.map((verb) => ({ ...thing, verb })));
}

/** Returns whether `held` allows `wanted`, by the API server's rules for wildcards and names. */
function covers(held: Permission, wanted: Permission): boolean {
  if (held.verb !== '*' && held.verb !== wanted.verb) return false;
  if (held.group === undefined || wanted.group === undefined) {
    const isPrefix = held.resource.endsWith('*') && wanted.resource.startsWith(held.resource.slice(0, -1));
    return held.group === wanted.group && (isPrefix || held.resource === wanted.resource);
  }
  return (
    ['*', wanted.group].includes(held.group) &&
    ['*', wanted.resource, wanted.resource.replace(/^[^/]+\//, '*/')].includes(held.resource) &&
    (held.name === undefined || held.name === wanted.name)
  );
}

/** Joins the rules that differ only in `field`. */
function joined(rules: readonly PolicyRule[], field: keyof typeof rule.shape): PolicyRule[] {
  const alike = new Map<string, PolicyRule>();
  for (const each of rules) {
    const key = canonicalJson({ ...each, [field]: each[field] && [] });
    const all = each[field] && [...new Set([...(alike.get(key)?.[field] ?? []), ...each[field]])].sort();
    alike.set(key, all ? { ...each, [field]: all } : each);
  }
  return [...alike.values()];
}

export function rulesOf(permissions: readonly Permission[]): PolicyRule[] {
  const single = permissions.map(
    ({ verb, group, resource, name }): PolicyRule =>
      group === undefined
        ? { nonResourceURLs: [resource], verbs: [verb] }
        : { apiGroups: [group], resources: [resource], ...(name && { resourceNames: [name] }), verbs: [verb] },
  );
  return (['verbs', 'resourceNames', 'resources', 'nonResourceURLs'] as const)
    .reduce(joined, single)
    .sort((a, b) => (canonicalJson(a) < canonicalJson(b) ? -1 : 1));
}

/** Returns the same permissions in few rules. The result does not depend on the order of the input. */
export function compactRules(rules: readonly PolicyRule[]): PolicyRule[] {
  const permissions = [
    ...new Map(rules.flatMap(permissionsOf).map((permission) => [canonicalJson(permission), permission])).values(),
  ];
  return rulesOf(
    permissions.filter((permission) => !permissions.some((other) => other !== permission && covers(other, permission))),
  );
}

/** Returns the rules for what `wanted` allows and `held` does not. */
export function missingRules(wanted: readonly PolicyRule[], held: readonly PolicyRule[]): PolicyRule[] {
  const have = held.flatMap(permissionsOf);
  return compactRules(
    rulesOf(wanted.flatMap(permissionsOf).filter((permission) => !have.some((each) => covers(each, permission)))),
  );
}

const selfPromotion = [
  ...['roles', 'clusterroles'].map((kind) => allow(['escalate', 'bind'], `${kind}.${rbacGroup}`)),
  ...['users', 'groups', 'serviceaccounts'].map((kind) => allow(['impersonate'], kind)),
].flatMap(permissionsOf);
const anyToken: Permission = { verb: 'create', group: '', resource: 'serviceaccounts/token' };

/** Separates the rules that would let their holder give itself more, or act as someone else, from the safe ones. */
export function splitEscalating(rules: readonly PolicyRule[]): { safe: PolicyRule[]; escalating: PolicyRule[] } {
  const escalates = (permission: Permission): boolean =>
    covers(permission, anyToken) || selfPromotion.some((each) => covers({ ...permission, name: undefined }, each));
  const permissions = rules.flatMap(permissionsOf);
  return {
    safe: compactRules(rulesOf(permissions.filter((permission) => !escalates(permission)))),
    escalating: compactRules(rulesOf(permissions.filter(escalates))),
  };
}

/** Formats a rule on one line, ready to be pasted into a role. */
export const formatRule = ({ isOptional: _, ...each }: PolicyRule): string =>
  `{${Object.entries(each)
    .flatMap(([field, values]) =>
      values ? `${field}: [${values.map((value) => JSON.stringify(value)).join(', ')}]` : [],
    )
    .join(', ')}}`;
