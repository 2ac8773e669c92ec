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
export type Rule = z.infer<typeof rule> & {
  /** Sluice grants it to its own account, but does not hold back a delivery for the lack of it. */
  readonly isOptional?: boolean;
};

export const required = (rules: readonly Rule[]): Rule[] => rules.filter(({ isOptional }) => !isOptional);

export const rbacGroup = 'rbac.authorization.k8s.io';
export const readVerbs = ['get', 'list', 'watch'] as const;

/** `resource` is written as kubectl takes it: `pods`, `deployments.apps`, `pods/eviction`. */
export function allow(verbs: readonly string[], resource: string, names?: readonly string[]): Rule {
  const [plural = '', ...group] = resource.split('.');
  return { apiGroups: [group.join('.')], resources: [plural], resourceNames: names && [...names], verbs: [...verbs] };
}

/** One verb on one thing. With `group` unset, `resource` is a URL. */
export interface Grant {
  readonly verb: string;
  readonly group?: string;
  readonly resource: string;
  readonly name?: string;
}

export function grantsOf({ apiGroups, resources, resourceNames, nonResourceURLs, verbs }: Rule): Grant[] {
  const names = resourceNames?.length ? resourceNames : [undefined];
  const things = [
    ...(apiGroups ?? []).flatMap((group) =>
      (resources ?? []).flatMap((resource) => names.map((name) => ({ group, resource, name }))),
    ),
    ...(nonResourceURLs ?? []).map((resource) => ({ resource })),
  ];
  return things.flatMap((thing) => verbs.map((verb) => ({ ...thing, verb })));
}

/** As the API server decides it. */
function covers(held: Grant, wanted: Grant): boolean {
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
function joined(rules: readonly Rule[], field: keyof typeof rule.shape): Rule[] {
  const alike = new Map<string, Rule>();
  for (const each of rules) {
    const key = canonicalJson({ ...each, [field]: each[field] && [] });
    const all = each[field] && [...new Set([...(alike.get(key)?.[field] ?? []), ...each[field]])].sort();
    alike.set(key, all ? { ...each, [field]: all } : each);
  }
  return [...alike.values()];
}

export function rulesOf(grants: readonly Grant[]): Rule[] {
  const single = grants.map(
    ({ verb, group, resource, name }): Rule =>
      group === undefined
        ? { nonResourceURLs: [resource], verbs: [verb] }
        : { apiGroups: [group], resources: [resource], ...(name && { resourceNames: [name] }), verbs: [verb] },
  );
  return (['verbs', 'resourceNames', 'resources', 'nonResourceURLs'] as const)
    .reduce(joined, single)
    .sort((a, b) => (canonicalJson(a) < canonicalJson(b) ? -1 : 1));
}

/** The same permissions in few rules, and in the same ones whatever order they came in. */
export function compacted(rules: readonly Rule[]): Rule[] {
  const grants = [...new Map(rules.flatMap(grantsOf).map((grant) => [canonicalJson(grant), grant])).values()];
  return rulesOf(grants.filter((grant) => !grants.some((other) => other !== grant && covers(other, grant))));
}

/** What `wanted` allows and `held` does not. */
export function lacking(wanted: readonly Rule[], held: readonly Rule[]): Rule[] {
  const have = held.flatMap(grantsOf);
  return compacted(rulesOf(wanted.flatMap(grantsOf).filter((grant) => !have.some((each) => covers(each, grant)))));
}

const selfPromotion = [
  ...['roles', 'clusterroles'].map((kind) => allow(['escalate', 'bind'], `${kind}.${rbacGroup}`)),
  ...['users', 'groups', 'serviceaccounts'].map((kind) => allow(['impersonate'], kind)),
].flatMap(grantsOf);
const anyToken: Grant = { verb: 'create', group: '', resource: 'serviceaccounts/token' };

/** Sets apart what would let its holder give itself more, or act as anyone else. */
export function splitEscalating(rules: readonly Rule[]): { safe: Rule[]; escalating: Rule[] } {
  const escalates = (grant: Grant): boolean =>
    covers(grant, anyToken) || selfPromotion.some((each) => covers({ ...grant, name: undefined }, each));
  const grants = rules.flatMap(grantsOf);
  return {
    safe: compacted(rulesOf(grants.filter((grant) => !escalates(grant)))),
    escalating: compacted(rulesOf(grants.filter(escalates))),
  };
}

/** On one line, and ready to be pasted into a role. */
export const formatRule = ({ isOptional: _, ...each }: Rule): string =>
  `{${Object.entries(each)
    .flatMap(([field, values]) =>
      values ? `${field}: [${values.map((value) => JSON.stringify(value)).join(', ')}]` : [],
    )
    .join(', ')}}`;
