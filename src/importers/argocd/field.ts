import type { z } from 'zod';
import { mapStrings } from '../../model/expressions/substitution.ts';
import type { Code } from '../../model/reporting/codes.ts';
import type { FieldPath } from '../../model/resources/resource.ts';
import { check } from '../../model/validation/schema-errors.ts';
import { conditionsFor } from './clusters/conditions.ts';
import { type ClusterGroup, MustSplit } from './clusters/group.ts';
import { describeLookup, type Lookup, replaceMarkers, soleLookup, withoutMarkers } from './clusters/lookup.ts';

/**
 * A problem or a finding. These are reported only at the end, since a template is evaluated many times. `isGap` says
 * that Argo CD has the problem too, and only for labels that no known cluster has.
 */
export type Remark = { readonly path: FieldPath; readonly message: string } & (
  | { readonly level: 'Problem'; readonly isGap: boolean }
  | { readonly level: 'Warning' | 'Info'; readonly code: Code }
);

/** Ends the conversion of one Application. The reason is among the remarks. */
class GivenUp {}

export const exportSecrets =
  'add the cluster Secrets to the files (kubectl get secrets -n argocd -l argocd.argoproj.io/secret-type=cluster -o yaml)';

/** A field of a document, as it is converted for one group of clusters. */
export class Field {
  readonly group: ClusterGroup;
  readonly path: FieldPath;
  readonly #remarks: Remark[];

  constructor(group: ClusterGroup, path: FieldPath, remarks: Remark[]) {
    this.group = group;
    this.path = path;
    this.#remarks = remarks;
  }

  at(...path: FieldPath): Field {
    return new Field(this.group, [...this.path, ...path], this.#remarks);
  }

  for(group: ClusterGroup): Field {
    return new Field(group, this.path, this.#remarks);
  }

  note(code: Code, message: string): void {
    this.#remarks.push({ level: 'Info', code, path: this.path, message });
  }

  warn(code: Code, message: string): void {
    this.#remarks.push({ level: 'Warning', code, path: this.path, message: withoutMarkers(message) });
  }

  /** Gives up on something that works in Argo CD. */
  refuse(message: string): never {
    this.#problem(message, false);
    throw new GivenUp();
  }

  /** Gives up on something that Argo CD cannot render either. */
  fail(message: string): never {
    this.#problem(message, true);
    throw new GivenUp();
  }

  #problem(message: string, failsInArgoCD: boolean): void {
    const isGap = failsInArgoCD && this.group.known.length === 0 && this.group.conditions.size > 0;
    this.#remarks.push({ level: 'Problem', path: this.path, message: withoutMarkers(message), isGap });
  }

  /** Validates the value of this field, and gives up if it is invalid. */
  read<Value>(schema: z.ZodType<Value>, value: unknown): Value {
    const checked = check(schema, value);
    if (!checked.mistakes) return checked.value;
    for (const { path, message } of checked.mistakes) this.at(...path).#problem(message, false);
    throw new GivenUp();
  }

  /** A cluster must not seem to lack an annotation that was only left out. */
  refuseIfWithheld({ field, key }: Lookup): void {
    const isRead = (each: string): boolean => field === 'annotations' && (key ?? each) === each;
    const found = this.group.nearest.find(({ withheld }) => withheld.some(isRead))?.withheld.find(isRead);
    if (found)
      this.refuse(
        `reads the annotation ${found}, which may be a credential; give it through valuesFrom and a Secret for each cluster, or pass --keep-annotation ${found}`,
      );
  }

  /** Returns what a lookup gives for the whole group, or undefined if its clusters lack that label or annotation. */
  valueOf(lookup: Lookup, likely?: readonly string[]): string | undefined {
    this.refuseIfWithheld(lookup);
    const value = this.group.valueOf(lookup, likely);
    const subject = describeLookup(lookup);
    if (!value && (lookup.field !== 'annotations' || !lookup.fallback))
      this.refuse(`depends on each cluster's ${subject} in a way that no placeholder can; ${exportSecrets}`);
    if (!value)
      this.warn('EvaluatedAtImport', `No known cluster has the ${subject}, so every cluster gets the default.`);
    else if (value.isAssumed)
      this.warn(
        'EvaluatedAtImport',
        'This takes no placeholder, and was evaluated for the known clusters. Edit the Addon before a cluster joins that needs another value.',
      );
    return value?.text || (lookup.fallback ?? value?.text);
  }

  /** Replaces the markers in the strings of a value by what they stand for, which may split the group. */
  evaluated<Value>(value: Value, likely?: readonly string[]): Value {
    const textOf = (lookup: Lookup): string =>
      this.valueOf(lookup, likely) ?? this.fail(`reads the ${describeLookup(lookup)}, which ${this.#clusters()}`);
    return mapStrings(value, (text) => replaceMarkers(text, textOf)) as Value;
  }

  #clusters(): string {
    const [first, ...others] = this.group.known;
    if (!first) return 'some clusters lack';
    return others.length > 0 ? `${first.name} and ${others.length} more clusters lack` : `cluster ${first.name} lacks`;
  }

  /** Compares two texts that may have markers. */
  equals(a: string, b: string): boolean {
    return a === b || (soleLookup(a) ? this.isAmong(a, [this.evaluated(b)]) : this.isAmong(b, [this.evaluated(a)]));
  }

  /** Returns whether a text is one of `values`. A selector decides that for a label or a name, and so for any cluster. */
  isAmong(text: string, values: readonly string[]): boolean {
    const lookup = soleLookup(text);
    if (!lookup) return values.includes(this.evaluated(text));
    const conditions = conditionsFor(lookup, new Set(values), this.group.known);
    if (conditions) return this.group.meets(conditions);
    const value = this.valueOf(lookup);
    return value !== undefined && values.includes(value);
  }

  /** A merge generator doubles the number of groups with each label that it selects by. */
  get maxParts(): number {
    return 1000 + 2 * this.group.known.length;
  }

  /**
   * Runs `convert` for this group, or for each of its parts if it asks for something in which the clusters differ.
   * Returns the results of the parts for which it did not give up.
   */
  async forEachPart<Result>(convert: (part: Field) => Result | Promise<Result>): Promise<Result[]> {
    const results: Result[] = [];
    const waiting = [this.group];
    for (let count = 1, group = waiting.pop(); group; group = waiting.pop()) {
      const parts = await this.#attempt(group, async (part) => results.push(await convert(part)));
      count += Math.max(0, parts.length - 1);
      if (count > this.maxParts) {
        this.#problem(`tells apart more than ${this.maxParts} kinds of cluster; write the Addon yourself`, false);
        return [];
      }
      for (const part of parts.toReversed()) waiting.push(part);
    }
    return results;
  }

  /** Gives up if `convert` has given up for any part, for a result that would be wrong without that part. */
  async allOrNothing<Result>(convert: (whole: Field) => Promise<Result>): Promise<Result> {
    const earlier = this.#remarks.length;
    const result = await convert(this);
    if (this.#remarks.slice(earlier).some(({ level }) => level === 'Problem')) throw new GivenUp();
    return result;
  }

  /** Returns the parts into which the group must be split, if it must. Then nothing of this attempt is reported. */
  async #attempt(group: ClusterGroup, convert: (part: Field) => Promise<unknown>): Promise<readonly ClusterGroup[]> {
    let remarks: Remark[] = [];
    try {
      await convert(new Field(group, this.path, remarks));
    } catch (error) {
      if (error instanceof MustSplit) return error.parts;
      if (!(error instanceof GivenUp)) throw error;
      remarks = remarks.filter(({ level }) => level === 'Problem');
    }
    for (const remark of remarks) this.#remarks.push(remark);
    return [];
  }
}
