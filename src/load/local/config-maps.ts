import { z } from 'zod';
import { formatPath, suggest } from '../../model/reporting/wording.ts';
import { check } from '../../model/validation/schema-errors.ts';
import type { ParsedDocument } from '../documents.ts';

const configMapDocument = z.object({ apiVersion: z.literal('v1'), data: z.record(z.string(), z.string()).optional() });

const nameOf = ({ value }: ParsedDocument): string => String(Object(value).metadata?.name);

/** The ConfigMaps among the files. They are not stored: a resource that refers to one gets a copy of its data. */
export class ConfigMaps {
  readonly #documents: readonly ParsedDocument[];
  readonly #used = new Set<ParsedDocument>();

  constructor(documents: readonly ParsedDocument[]) {
    this.#documents = documents.filter(({ value }) => Object(value).kind === 'ConfigMap');
  }

  isUsed(document: ParsedDocument): boolean {
    return this.#used.has(document);
  }

  named(name: string): ParsedDocument {
    const named = this.#documents.filter((each) => nameOf(each) === name);
    for (const each of named) this.#used.add(each);
    const [document] = named;
    if (!document)
      throw new Error(`it is not in these files; ${suggest(name, this.#documents.map(nameOf), 'add it to them')}`);
    const places = named.map(({ file, lineOf }) => `${file}:${lineOf(['metadata', 'name'])}`);
    if (named.length > 1) throw new Error(`it is declared more than once, at ${places.join(' and ')}`);
    return document;
  }

  text({ name, key }: { name: string; key: string }): string {
    const document = this.named(name);
    const { value, mistakes: [mistake] = [] } = check(configMapDocument, document.value, document.spelling);
    if (mistake)
      throw new Error(
        `${document.file}:${document.lineOf(mistake.path)}: ${formatPath(mistake.path)}: ${mistake.message}`,
      );
    const data = new Map(Object.entries(value?.data ?? {}));
    const text = data.get(key);
    if (text === undefined) throw new Error(`it has no key "${key}"; ${suggest(key, [...data.keys()], 'it has none')}`);
    return text;
  }
}
