import { groupKindOf, type HealthRule } from '../../model/resources/health-rule.ts';
import { groupBy } from '../../model/values/maps.ts';
import type { FieldLocation } from '../report.ts';
import type { HealthCheck } from './schema.ts';

/** Sveltos calls the object `resource`. */
const overObject = (rule: string): string =>
  rule
    .trim()
    .replaceAll(/"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|(?<![.\w])resource\b/g, (word) =>
      word === 'resource' ? 'object' : word,
    );

const joinedBy = (operator: string, terms: readonly string[]): string =>
  terms.map((term) => (terms.length > 1 ? `(${term})` : term)).join(` ${operator} `);

/** An object passes if the check does not select it, or if one of the check's rules holds. */
function healthyBy({ namespace, labelFilters = [], evaluateCEL }: HealthCheck): string {
  const unselected = labelFilters.map(({ key, operation, value = '' }) => {
    const label = `object.metadata.?labels[?${JSON.stringify(key)}]`;
    const isEqual = `${label}.hasValue() && ${label}.value() == ${JSON.stringify(value)}`;
    const has = `${label}.hasValue()`;
    return { Equal: `!(${isEqual})`, Different: isEqual, Has: `!${has}`, DoesNotHave: has }[operation];
  });
  const elsewhere = namespace ? [`object.metadata.namespace != ${JSON.stringify(namespace)}`] : [];
  return joinedBy('||', [...elsewhere, ...unselected, ...evaluateCEL.map(({ rule }) => overObject(rule))]);
}

/** Converts `validateHealths`, with one rule for each kind. */
export function healthRulesOf(checks: readonly HealthCheck[], location: FieldLocation): HealthRule[] {
  const message =
    "A rule judges only the Addon's own objects of its kind, and replaces Sluice's built-in check of them.";
  if (checks.length > 0) location.warn('HealthOfOwnObjects', message);
  const groups = groupBy(checks, ({ group = '', kind }) => groupKindOf({ group, kind }));
  return [...groups.values()].map((all) => ({
    group: all[0].group ?? '',
    kind: all[0].kind,
    healthy: joinedBy('&&', all.map(healthyBy)),
  }));
}
