// A profile may give clusters different things, through an `if` or a name with a template. It is converted once for each
// case that it tells apart, and each conversion works from assumptions about the cluster's name and labels.
import type { Selector } from '../../../model/expressions/selector.ts';
import { fitsAround } from '../../../model/expressions/substitution.ts';
import { labelValue } from '../../../model/values/labels.ts';
import { intersectionOfSelectors, isAmongInCel } from '../../selectors.ts';
import type { Lookup, Subject } from './lookup.ts';

/** The conversion cannot go on until it is assumed which of these values the subject has, if any. */
export class Undecided extends Error {
  readonly subject: Subject;
  readonly values: readonly string[];

  constructor(subject: Subject, values: readonly string[]) {
    super(`${subject} is undecided`);
    this.subject = subject;
    this.values = values;
  }
}

/** A subject has this value, or has none of these. The empty value stands for a missing label too. */
type Assumption = string | ReadonlySet<string>;

function selectorFor(subject: Subject, assumption: Assumption): Selector {
  const isOne = typeof assumption === 'string';
  const values = isOne ? [assumption] : [...assumption];
  const key = subject.slice('label '.length);
  if (subject !== 'name' && !values.includes(''))
    return { matchExpressions: [{ key, operator: isOne ? 'In' : 'NotIn', values }] };
  const cel = subject === 'name' ? 'cluster.name' : `cluster.labels[?${JSON.stringify(key)}].orValue("")`;
  return { cel: isOne ? isAmongInCel(cel, values) : `!(${isAmongInCel(cel, values)})` };
}

/** Returns each text that can follow the first of `parts`, such that `name` fits them. */
function firstGapsIn([before = '', ...after]: readonly string[], name: string): string[] {
  if (!name.startsWith(before)) return [];
  const rest = name.slice(before.length);
  return Array.from(rest, (_, index) => rest.slice(0, index + 1)).filter((gap) =>
    fitsAround(after, rest.slice(gap.length)),
  );
}

export class Assumptions {
  readonly #made: ReadonlyMap<Subject, Assumption>;

  constructor(made: ReadonlyMap<Subject, Assumption> = new Map()) {
    this.#made = made;
  }

  /** Selects the clusters for which the assumptions hold. */
  get selector(): Selector {
    return intersectionOfSelectors([...this.#made].map(([subject, assumption]) => selectorFor(subject, assumption)));
  }

  /** Returns one case for each of the values, and one for all others. */
  cases({ subject, values }: Undecided): Assumptions[] {
    const others = new Set([...(this.#made.get(subject) ?? []), ...values]);
    return [...values, others].map((assumption) => new Assumptions(new Map(this.#made).set(subject, assumption)));
  }

  /** Throws Undecided unless the assumptions tell whether the subject has this value. */
  holds(subject: Subject, value: string): boolean {
    if (typeof this.#made.get(subject) !== 'string') this.#decide(subject, [value]);
    return this.#made.get(subject) === value;
  }

  /**
   * Returns the name that `pieces` give, or undefined if these clusters' name is none of `names`. Throws Undecided if
   * that depends on a subject about which too little is assumed.
   */
  nameOf(pieces: readonly (string | Lookup)[], names: () => readonly string[]): string | undefined {
    const parts = [''];
    let open: Subject | undefined;
    for (const piece of pieces) {
      const subject = typeof piece === 'string' ? undefined : subjectOf(piece);
      const known = subject ? this.#made.get(subject) : piece;
      parts.push(typeof known === 'string' ? `${parts.pop()}${known}` : '');
      if (typeof known !== 'string') open ??= subject;
    }
    if (!open) return parts[0];
    this.#decide(open, [...new Set(names().flatMap((name) => firstGapsIn(parts, name)))]);
    return undefined;
  }

  #decide(subject: Subject, values: readonly string[]): void {
    const excluded = this.#made.get(subject);
    const isExcluded = (value: string): boolean => typeof excluded === 'object' && excluded.has(value);
    const open = values.filter((value) => !isExcluded(value) && labelValue.safeParse(value).success);
    if (open.length > 0) throw new Undecided(subject, open);
  }
}

export function subjectOf({ fields }: Lookup): Subject {
  if (fields.subject) return fields.subject;
  throw new Error(
    "may depend only on the cluster's name, namespace or labels as they are, since it becomes a selector",
  );
}
