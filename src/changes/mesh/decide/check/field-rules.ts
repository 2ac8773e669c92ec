import { compile } from '../../spec/rules/expressions.ts';
import { type Found, fits, stepsOf, valuesAt } from '../../spec/rules/paths.ts';
import type { Rule } from '../../spec/rules/rule.ts';
import type { Place, Sighting } from './findings.ts';
import type { Subject } from './rule-inputs.ts';

function passesLists({ values, allowValues, allowKeys }: Rule, { path, value }: Found): boolean {
  const isAmong = (text: unknown, patterns: readonly string[] = []): boolean =>
    typeof text !== 'object' && patterns.some((pattern) => fits(String(text), pattern));
  return (!values || isAmong(value, values)) && !isAmong(value, allowValues) && !isAmong(path.at(-1), allowKeys);
}

interface Match extends Place {
  readonly weight: number;
  /** Why the rule's CEL could not judge it. */
  readonly error?: string;
}

function matchesOf(rule: Rule, subjects: readonly Subject[]): Match[] {
  const paths = rule.fields?.map(stepsOf) ?? [[]];
  const [holds, weigh] = [compile(rule.when ?? 'true', 'bool'), compile(rule.weight ?? '1', 'int')];
  return subjects.flatMap(({ object, path: base, value: whole }) =>
    paths
      .flatMap((steps) => valuesAt(whole, steps))
      .filter((found) => passesLists(rule, found))
      .flatMap(({ path: within, value }) => {
        const verdict = holds({ object: whole, value });
        if (verdict.value === false) return [];
        const weight = weigh({ object: whole, value });
        const path = base.length + within.length > 0 ? [...base, ...within] : ['kind'];
        return { object, path, weight: Number(weight.value ?? 0), error: verdict.error ?? weight.error };
      }),
  );
}

/** Applies a rule that names a kind. What its CEL cannot judge does not pass. */
export function applyFieldRule(rule: Rule, subjects: readonly Subject[]): Sighting[] {
  const { message = '', fix = '', limit } = rule;
  const sighting = ({ object, path }: Match, problem: string): Sighting => ({ object, path, problem, fix });
  const matches = matchesOf(rule, subjects);
  const sure = matches.filter(({ error }) => error === undefined);
  const unsure = matches
    .filter(({ error }) => error !== undefined)
    .map((each) => sighting(each, `The rule's CEL fails here (${each.error}), so this may hold: ${message}`));
  if (limit === undefined) return [...sure.map((each) => sighting(each, message)), ...unsure];
  const total = sure.reduce((sum, { weight }) => sum + weight, 0);
  const last = total > limit ? sure.slice(-1) : [];
  return [
    ...last.map((each) => sighting(each, `${message} The cluster has ${total}, and the limit is ${limit}.`)),
    ...unsure,
  ];
}
