import { z } from 'zod';
import { InvalidInput } from '../reporting/errors.ts';
import { type Labels, labelKey, labels, labelValue } from '../values/labels.ts';
import { evaluate, expressionProblem, type Labelled } from './expression.ts';
import { isInvalidPattern } from './pattern.ts';

const requirement = z
  .strictObject({
    key: labelKey,
    operator: z.enum(['In', 'NotIn', 'Exists', 'DoesNotExist']),
    values: z.array(labelValue).optional(),
  })
  .superRefine(({ operator, values = [] }, context) => {
    const takesValues = operator === 'In' || operator === 'NotIn';
    if (takesValues === values.length > 0) return;
    const message = takesValues ? `needs at least one value for ${operator}` : `must be left out for ${operator}`;
    context.addIssue({ code: 'custom', path: ['values'], message });
  });
type Requirement = z.infer<typeof requirement>;

const predicate = z.string().superRefine((expression, context) => {
  const message = expressionProblem(expression, 'selector');
  if (message) context.addIssue({ code: 'custom', message });
});

/** A label selector with an optional CEL expression. All its parts must hold, so `{}` selects every cluster. */
export const selector = z.strictObject({
  matchLabels: labels.optional(),
  matchExpressions: z.array(requirement).optional(),
  cel: predicate
    .optional()
    .describe(
      'A CEL expression over `cluster.name` and `cluster.labels`. If it reads a label that a cluster lacks, it does not select that cluster.',
    ),
});
export type Selector = z.infer<typeof selector>;

function meets({ key, operator, values = [] }: Requirement, have: Labels): boolean {
  const value = Object.hasOwn(have, key) ? have[key] : undefined;
  switch (operator) {
    case 'In':
      return value !== undefined && values.includes(value);
    case 'NotIn':
      return value === undefined || !values.includes(value);
    case 'Exists':
      return value !== undefined;
    case 'DoesNotExist':
      return value === undefined;
  }
}

export function labelsMatch({ matchLabels = {}, matchExpressions = [] }: Selector, have: Labels): boolean {
  return (
    Object.entries(matchLabels).every(([key, value]) => have[key] === value) &&
    matchExpressions.every((each) => meets(each, have))
  );
}

/**
 * Returns whether a selector selects a cluster. An expression that fails for it does not, and `selectorError` says why.
 */
export function selects(by: Selector, cluster: Labelled): boolean {
  return labelsMatch(by, cluster.labels) && (by.cel === undefined || evaluate(by.cel, cluster).value === true);
}

export function selectorError(by: Selector, cluster: Labelled): string | undefined {
  return by.cel !== undefined && labelsMatch(by, cluster.labels) ? evaluate(by.cel, cluster).error : undefined;
}

export function selectsEverything({ matchLabels = {}, matchExpressions = [], cel }: Selector): boolean {
  return Object.keys(matchLabels).length === 0 && matchExpressions.length === 0 && cel === undefined;
}

function parseRequirement(text: string): Requirement | undefined {
  const [, key, operator, value = ''] = /^([^\s=!]+)\s*(==?|!=)\s*(\S*)$/.exec(text) ?? [];
  if (key) return { key, operator: operator === '!=' ? 'NotIn' : 'In', values: [value] };
  const [, setKey, setOperator, list = ''] = /^(\S+)\s+(in|notin)\s*\((.*)\)$/.exec(text) ?? [];
  const values = list.split(',').map((each) => each.trim());
  if (setKey) return { key: setKey, operator: setOperator === 'in' ? 'In' : 'NotIn', values };
  const [, negated, bareKey] = /^(!?)\s*(\S+)$/.exec(text) ?? [];
  return bareKey ? { key: bareKey, operator: negated ? 'DoesNotExist' : 'Exists' } : undefined;
}

/** Formats a selector as `parseSelector` reads it. The result does not depend on the order of the labels. */
export function formatSelector({ matchLabels = {}, matchExpressions = [] }: Selector): string {
  const terms = matchExpressions.map(({ key, operator, values = [] }) => {
    if (operator === 'Exists' || operator === 'DoesNotExist') return operator === 'Exists' ? key : `!${key}`;
    if (values.length === 1) return `${key}${operator === 'In' ? '=' : '!='}${values[0]}`;
    return `${key} ${operator.toLowerCase()} (${values.toSorted().join(',')})`;
  });
  return [...Object.entries(matchLabels).map((pair) => pair.join('=')), ...terms].sort().join(',');
}

/** Reads kubectl's `-l` syntax: `a=b,c!=d,e in (f,g),h,!i`. */
export function parseSelector(text: string): Selector {
  const terms = text.trim() === '' ? [] : text.split(/,(?![^(]*\))/);
  const matchExpressions = terms.map((term) => {
    const parsed = requirement.safeParse(parseRequirement(term.trim()));
    if (parsed.success) return parsed.data;
    throw new InvalidInput(`"${term}" is not a label selector; write key=value, key!=value, key in (a,b), key or !key`);
  });
  return { matchExpressions };
}

const patternProblems = new WeakMap<Selector, string | undefined>();

/** Returns why a selector that was stored in format 1 cannot be evaluated any more: RE2 cannot read its pattern. */
export function invalidPatternOf(by: Selector | undefined): string | undefined {
  if (!by?.cel?.includes('matches')) return undefined;
  if (!patternProblems.has(by)) {
    const message = expressionProblem(by.cel, 'selector');
    patternProblems.set(by, message && isInvalidPattern({ message }) ? message : undefined);
  }
  return patternProblems.get(by);
}

/** Works as `selects`, but throws InvalidInput for a stored selector whose pattern is invalid, rather than miss. */
export function selectsOrThrow(by: Selector, cluster: Labelled): boolean {
  const problem = invalidPatternOf(by);
  if (problem) throw new InvalidInput(`a selector of this revision ${problem}`);
  return selects(by, cluster);
}
