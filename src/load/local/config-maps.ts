import { z } from 'zod';
import { formatPath, suggest } from '../../model/reporting/wording.ts';
import { check } from '../../model/validation/schema-errors.ts';
import type { Entry } from '../documents.ts';

const configMapDocument = z.object({ apiVersion: z.literal('v1'), data: z.record(z.string(), z.string()).optional() });

const nameOf = ({ value }: Entry): string => String(Object(value).metadata?.name);

/** The ConfigMaps among the files. They are not stored: what refers to one takes a copy. */
export class ConfigMaps {
  readonly #entries: readonly Entry[];
  readonly #used = new Set<Entry>();

  constructor(entries: readonly Entry[]) {
    this.#entries = entries.filter(({ value }) => Object(value).kind === 'ConfigMap');
  }

  isUsed(entry: Entry): boolean {
    return this.#used.has(entry);
  }

  text({ name, key }: { name: string; key: string }): string {
    const named = this.#entries.filter((each) => nameOf(each) === name);
    for (const each of named) this.#used.add(each);
    const [entry] = named;
    if (!entry)
      throw new Error(`it is not in these files; ${suggest(name, this.#entries.map(nameOf), 'add it to them')}`);
    const places = named.map(({ file, lineOf }) => `${file}:${lineOf(['metadata', 'name'])}`);
    if (named.length > 1) throw new Error(`it is declared more than once, at ${places.join(' and ')}`);
    const { value, mistakes: [mistake] = [] } = check(configMapDocument, entry.value, entry.spelling);
    if (mistake)
      throw new Error(`${entry.file}:${entry.lineOf(mistake.path)}: ${formatPath(mistake.path)}: ${mistake.message}`);
    const data = new Map(Object.entries(value?.data ?? {}));
    const text = data.get(key);
    if (text === undefined) throw new Error(`it has no key "${key}"; ${suggest(key, [...data.keys()], 'it has none')}`);
    return text;
  }
}
