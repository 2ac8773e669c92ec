import type { Problem } from '../model/reporting/errors.ts';
import { formatPath } from '../model/reporting/wording.ts';
import type { FieldPath } from '../model/resources/resource.ts';
import { encryptedPart, isSopsFile, sopsAdvice, withoutSopsMetadata } from '../model/secrets/sops.ts';
import type { Mistake } from '../model/validation/schema-errors.ts';
import { isMapping } from '../model/values/merge.ts';
import { plainCause } from '../system/files/read-text.ts';
import { readYaml, type WrittenNumber, type YamlDocument, YamlError } from '../yaml/index.ts';
import type { SourceFile } from './files.ts';

/** One document of a file, or one item of a List, with the positions of its fields. */
export interface ParsedDocument {
  readonly file: string;
  readonly value: unknown;
  /** Returns the line of the field at `path`, or of its nearest ancestor if the field is missing. */
  lineOf(path: FieldPath): number;
  /** Returns a number, boolean or null as it was written. */
  spelling(path: FieldPath): string | undefined;
  numbers(): WrittenNumber[];
  /** The text of the whole file, if SOPS has encrypted it. */
  readonly encryptedFile?: string;
}

interface ParseOptions {
  /** Whether the caller deals with what SOPS has encrypted. */
  readonly keepsEncrypted?: boolean;
}

/**
 * Parses a YAML or JSON file. The items of a List become documents, and empty documents are dropped. A document that
 * has a syntax error, or that SOPS has encrypted and the caller does not keep, gives only a problem.
 */
export function parseDocuments(
  file: string,
  text: string,
  { keepsEncrypted }: ParseOptions = {},
): { documents: ParsedDocument[]; problems: Problem[] } {
  const undecoded = text.search(/[\0\uFFFD]/);
  if (undecoded >= 0) {
    const line = text.slice(0, undecoded).split(/\r\n?|\n/).length;
    return { documents: [], problems: [{ file, line, message: 'this is not UTF-8 text; save the file as UTF-8' }] };
  }
  const documents: ParsedDocument[] = [];
  const problems: Problem[] = [];
  const encryptedFile = isSopsFile(text) ? text : undefined;
  for (const yaml of readYaml(text, { uniqueKeys: true })) {
    if (yaml instanceof YamlError) {
      problems.push({ file, line: yaml.line, message: yaml.reason });
      continue;
    }
    const encrypted = !keepsEncrypted && encryptedPart(yaml.value);
    const value = encryptedFile ? withoutSopsMetadata(yaml.value) : yaml.value;
    if (encrypted) problems.push({ file, line: yaml.lineOf(encrypted), message: `this value ${sopsAdvice}` });
    else for (const document of flattenLists(file, yaml, value, [])) documents.push({ ...document, encryptedFile });
  }
  return { documents, problems };
}

export async function parseFile(
  { name, read }: SourceFile,
  options?: ParseOptions,
): Promise<{ documents: ParsedDocument[]; problems: Problem[] }> {
  try {
    return parseDocuments(name, await read(), options);
  } catch (error) {
    return { documents: [], problems: [{ file: name, message: `cannot be read: ${plainCause(error)}` }] };
  }
}

export function problemInDocument(document: ParsedDocument, { path, message }: Mistake): Problem {
  const { kind, metadata } = Object(document.value);
  const object =
    typeof kind === 'string' && typeof metadata?.name === 'string' ? `${kind}/${metadata.name}` : undefined;
  return { file: document.file, line: document.lineOf(path), object, field: formatPath(path), message };
}

function flattenLists(file: string, yaml: YamlDocument, value: unknown, base: FieldPath): ParsedDocument[] {
  if (value === null) return [];
  if (
    isMapping(value) &&
    typeof value.kind === 'string' &&
    value.kind.endsWith('List') &&
    (Array.isArray(value.items) || value.items === null)
  ) {
    return (value.items ?? []).flatMap((item, index) => flattenLists(file, yaml, item, [...base, 'items', index]));
  }
  return [
    {
      file,
      value,
      lineOf: (path) => yaml.lineOf([...base, ...path]),
      spelling: (path) => yaml.spelling([...base, ...path]),
      numbers: () => yaml.numbers(base),
    },
  ];
}
