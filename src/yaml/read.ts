import { type LoadOptions, loadAll, YAMLException } from 'js-yaml';
import type { FieldPath } from '../model/resources/resource.ts';
import { YamlError, yamlErrorOf } from './errors.ts';
import { deepestNesting, Expansion, ExpansionError } from './expand.ts';
import { Positions } from './positions.ts';
import { resolveScalar, type YamlScalar } from './scalars.ts';
import { schemaWith, TypedScalar } from './schema.ts';
import { type DocumentText, rewriteForJsYaml, splitDocuments } from './syntax.ts';

export interface ReadOptions {
  /**
   * If true, a key that appears twice in a mapping is refused. By default the later one wins, as in helm and kubectl.
   */
  readonly uniqueKeys?: boolean;
  /** Gives the value of an unquoted scalar. The default is `resolveScalar`. */
  readonly unquoted?: (text: string) => YamlScalar;
}

export interface WrittenNumber {
  readonly path: FieldPath;
  readonly written: string;
  readonly value: number;
}

export interface YamlDocument {
  /** The document as JSON. Aliases are written out, so no two parts are the same object. */
  readonly value: unknown;
  /** Returns the line of the node at `path`, or of its nearest ancestor. */
  lineOf(path: FieldPath): number;
  /** Returns the number, boolean or null at `path` as it was written. */
  spelling(path: FieldPath): string | undefined;
  /** Returns every number at or below `path`, with paths that are relative to `path`. */
  numbers(path: FieldPath): WrittenNumber[];
}

/** Yields each document of a text that is not empty, or the mistake that keeps that document from being read. */
export function* readYaml(text: string, options: ReadOptions = {}): Generator<YamlDocument | YamlError> {
  const expansion = new Expansion(text.length);
  for (const part of splitDocuments(text)) yield* readPart(part, expansion, options);
}

function* readPart(
  { text, firstLine }: DocumentText,
  expansion: Expansion,
  options: ReadOptions,
): Generator<YamlDocument | YamlError> {
  const { text: source, restore } = rewriteForJsYaml(text);
  const parse = (positions?: Positions) =>
    loadAll(source, null, { ...parsingOptions(options), listener: positions?.listener });
  // Positions cost time and memory. Unless the text has a merge key, only an error message needs them, and then the
  // text is parsed again.
  let positions = /<<[ \t]*:/.test(source) ? new Positions() : undefined;
  function lineOf(index: number, path: FieldPath): number {
    if (!positions) {
      positions = new Positions();
      parse(positions);
    }
    return firstLine + positions.lineOf(index, path);
  }
  const context = { restore, positions };
  let index = 0;
  try {
    for (const tree of parse(positions)) {
      const document = documentOf(tree, expansion.expand(tree, context), lineOf.bind(null, index++));
      if (document.value !== null) yield document;
    }
  } catch (error) {
    if (error instanceof YAMLException) yield yamlErrorOf(error, source, firstLine);
    else if (error instanceof ExpansionError) yield new YamlError(lineOf(index, error.path), error.message);
    else throw error;
  }
}

const parsingOptions = ({ uniqueKeys, unquoted = resolveScalar }: ReadOptions): LoadOptions & { maxDepth: number } => ({
  schema: schemaWith(unquoted),
  json: !uniqueKeys,
  // js-yaml also counts scalars, and its attempts to read a key, as levels. Expansion enforces the exact limit.
  maxDepth: deepestNesting + 10,
});

function documentOf(tree: unknown, value: unknown, lineOf: YamlDocument['lineOf']): YamlDocument {
  const nodeAt = (path: FieldPath): unknown => path.reduce((node, key) => Object(node)[key], tree);
  return {
    value,
    lineOf,
    spelling(path) {
      const node = nodeAt(path);
      return node instanceof TypedScalar ? node.written : undefined;
    },
    numbers: (path) => [...numbersIn(nodeAt(path), [], new Set())],
  };
}

/** `seen` keeps a number from being given again for each alias of it. */
function* numbersIn(node: unknown, path: FieldPath, seen: Set<object>): Generator<WrittenNumber> {
  if (typeof node !== 'object' || node === null || seen.has(node)) return;
  seen.add(node);
  if (!(node instanceof TypedScalar))
    for (const [key, part] of Object.entries(node))
      yield* numbersIn(part, [...path, Array.isArray(node) ? Number(key) : key], seen);
  else if (typeof node.value === 'number') yield { path, written: node.written, value: node.value };
}
