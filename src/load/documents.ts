import type { Problem } from '../model/reporting/errors.ts';
import { formatPath } from '../model/reporting/wording.ts';
import type { FieldPath } from '../model/resources/resource.ts';
import { encryptedPart, sopsAdvice } from '../model/secrets/sops.ts';
import type { Mistake } from '../model/validation/schema-errors.ts';
import { isMapping } from '../model/values/merge.ts';
import { plainCause } from '../system/read-text.ts';
import { readYaml, type WrittenNumber, type YamlDocument, YamlError } from '../yaml/index.ts';
import type { SourceFile } from './files.ts';

/** One value in a file, which can say where its parts stand. */
export interface Entry {
  readonly file: string;
  readonly value: unknown;
  /** The line of the part at `path`, or of the nearest thing around it. */
  lineOf(path: FieldPath): number;
  /** A number, boolean or null as it was written. */
  spelling(path: FieldPath): string | undefined;
  numbers(): WrittenNumber[];
}

/**
 * The documents of a YAML or JSON file, with those of a List taken out and empty ones dropped. One that has a syntax
 * error, or that SOPS has encrypted, gives a problem and no entry.
 */
export function parseEntries(file: string, text: string): { entries: Entry[]; problems: Problem[] } {
  const undecoded = text.search(/[\0\uFFFD]/);
  if (undecoded >= 0) {
    const line = text.slice(0, undecoded).split(/\r\n?|\n/).length;
    return { entries: [], problems: [{ file, line, message: 'this is not UTF-8 text; save the file as UTF-8' }] };
  }
  const entries: Entry[] = [];
  const problems: Problem[] = [];
  for (const document of readYaml(text, { uniqueKeys: true })) {
    if (document instanceof YamlError) {
      problems.push({ file, line: document.line, message: document.reason });
      continue;
    }
    const encrypted = encryptedPart(document.value);
    if (encrypted) problems.push({ file, line: document.lineOf(encrypted), message: `this value ${sopsAdvice}` });
    else for (const entry of entriesOf(file, document, document.value, [])) entries.push(entry);
  }
  return { entries, problems };
}

export async function parseFile({ name, read }: SourceFile): Promise<{ entries: Entry[]; problems: Problem[] }> {
  try {
    return parseEntries(name, await read());
  } catch (error) {
    return { entries: [], problems: [{ file: name, message: `cannot be read: ${plainCause(error)}` }] };
  }
}

export function problemIn(entry: Entry, { path, message }: Mistake): Problem {
  const { kind, metadata } = Object(entry.value);
  const object =
    typeof kind === 'string' && typeof metadata?.name === 'string' ? `${kind}/${metadata.name}` : undefined;
  return { file: entry.file, line: entry.lineOf(path), object, field: formatPath(path), message };
}

function entriesOf(file: string, document: YamlDocument, value: unknown, base: FieldPath): Entry[] {
  if (value === null) return [];
  if (
    isMapping(value) &&
    typeof value.kind === 'string' &&
    value.kind.endsWith('List') &&
    (Array.isArray(value.items) || value.items === null)
  ) {
    return (value.items ?? []).flatMap((item, index) => entriesOf(file, document, item, [...base, 'items', index]));
  }
  return [
    {
      file,
      value,
      lineOf: (path) => document.lineOf([...base, ...path]),
      spelling: (path) => document.spelling([...base, ...path]),
      numbers: () => document.numbers(base),
    },
  ];
}
