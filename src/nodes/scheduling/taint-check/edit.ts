import { effect, type Taint, type TaintEffect } from '../../../model/kubernetes/schemas.ts';
import { formatTaint, missingTaints, sameKeyAndEffect } from '../../../model/kubernetes/taints.ts';
import { InvalidInput } from '../../../model/reporting/errors.ts';
import { suggest } from '../../../model/reporting/wording.ts';
import { labelKey, labelValue } from '../../../model/values/labels.ts';

/** A taint to remove. A removal without an effect matches every taint of its key. */
export interface TaintRemoval {
  readonly key: string;
  readonly effect?: TaintEffect;
}

/** The additions and removals of one `kubectl taint` command. */
export interface TaintEdit {
  readonly add: readonly Taint[];
  readonly remove: readonly TaintRemoval[];
}

export const removes = (removal: TaintRemoval, taint: Taint): boolean =>
  removal.key === taint.key && (removal.effect ?? taint.effect) === taint.effect;

function parseTerm(term: string): TaintRemoval & { value?: string; isRemoval: boolean } {
  const refuse = (why: string) => new InvalidInput(`"${term}" is not a taint: ${why}`);
  const isRemoval = term.endsWith('-');
  const [, key, value, written] = /^([^=:]*)(?:=([^=:]*))?(?::([^=:]*))?$/.exec(term.replace(/-$/, '')) ?? [];
  if (key === undefined || (written === undefined && (!isRemoval || value !== undefined)))
    throw refuse('write KEY[=VALUE]:EFFECT to add one, and KEY:EFFECT- or KEY- to remove one');
  const parsed = effect.optional().safeParse(written);
  if (!parsed.success) throw refuse(`there is no effect "${written}"; ${suggest(written ?? '', effect.options)}`);
  const [keyProblem] = labelKey.safeParse(key).error?.issues ?? [];
  if (keyProblem) throw refuse(`its key ${keyProblem.message}`);
  const [valueProblem] = labelValue.safeParse(value ?? '').error?.issues ?? [];
  if (valueProblem) throw refuse(`its value ${valueProblem.message}`);
  return { key, value: value || undefined, effect: parsed.data, isRemoval };
}

/** Parses the arguments of `kubectl taint`. Throws InvalidInput for whatever kubectl refuses. */
export function parseTaintEdit(terms: readonly string[]): TaintEdit {
  const add: Taint[] = [];
  const remove: TaintRemoval[] = [];
  for (const { isRemoval, key, value, effect: given } of terms.map(parseTerm)) {
    if (isRemoval || !given) remove.push({ key, effect: given });
    else add.push({ key, value, effect: given });
  }
  for (const [index, taint] of add.entries()) {
    const slot = `${taint.key}:${taint.effect}`;
    if (add.slice(0, index).some((earlier) => sameKeyAndEffect(earlier, taint)))
      throw new InvalidInput(`${slot} is given twice; a node has one taint of each key and effect`);
    if (remove.some((removal) => removes(removal, taint))) throw new InvalidInput(`${slot} is both added and removed`);
  }
  return { add, remove };
}

/** Returns the taints after an edit, as `kubectl taint --overwrite` would leave them. */
export const applyTaintEdit = (taints: readonly Taint[], { add, remove }: TaintEdit): Taint[] => [
  ...add,
  ...taints.filter(
    (taint) => !add.some((each) => sameKeyAndEffect(each, taint)) && !remove.some((each) => removes(each, taint)),
  ),
];

/** Returns the arguments of the `kubectl taint` that turns one list into the other. */
export function kubectlTaintArguments(from: readonly Taint[], to: readonly Taint[]): string[] {
  const added = missingTaints(to, from);
  const removed = from.filter((taint) => !to.some((each) => sameKeyAndEffect(each, taint)));
  const overwrites = added.some((taint) => from.some((each) => sameKeyAndEffect(each, taint)));
  return [
    ...added.map(formatTaint),
    ...removed.map((taint) => `${taint.key}:${taint.effect}-`),
    ...(overwrites ? ['--overwrite'] : []),
  ];
}
