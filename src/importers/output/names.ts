import { generatedName } from '../../model/values/digest.ts';
import type { ConvertedAddon } from '../converted.ts';
import { distinctBy, groupsInOrder } from './groups.ts';

/** Returns `text` as a name that is valid for a resource, a stage and a label's value. */
export function validName(text: string): string {
  const name = text
    .toLowerCase()
    .replaceAll(/[^a-z0-9]+/g, '-')
    .replaceAll(/^-|-$/g, '');
  return name !== '' && name.length <= 53 ? name : generatedName(name || 'unnamed', text);
}

/** Hands out names, each only once. */
export class UniqueNames {
  readonly #taken: Set<string>;

  constructor(taken: Iterable<string> = []) {
    this.#taken = new Set(taken);
  }

  /** Returns the first of `wishes` that is free, or else the last with a number. */
  take(...wishes: string[]): string {
    let name = wishes.map(validName).find((each) => !this.#taken.has(each));
    for (let count = 2; name === undefined || this.#taken.has(name); count += 1)
      name = validName(`${wishes.at(-1)}-${count}`);
    this.#taken.add(name);
    return name;
  }
}

/** Returns a name for each `id`. If several want the same name, none gets it, so that no name misleads. */
export function namesById(addons: readonly ConvertedAddon[], names: UniqueNames): Map<string, string> {
  const distinct = distinctBy(addons, ({ id }) => id);
  const shared = new Set(
    groupsInOrder(distinct, (each) => validName(each.names[0]))
      .filter((rivals) => rivals.length > 1)
      .map(([first]) => validName(first.names[0])),
  );
  return new Map(
    distinct.map(({ id, names: [best, ...others] }) => [
      id,
      names.take(...(shared.has(validName(best)) && others.length > 0 ? others : [best, ...others])),
    ]),
  );
}
