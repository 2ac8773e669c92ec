import { type LoadOptions, loadAll, YAMLException } from 'js-yaml';
import type { FieldPath } from '../model/resources/resource.ts';
import { YamlError, yamlErrorOf } from './errors.ts';
import { deepestNesting, Expansion, ExpansionError } from './expand.ts';
import { Positions } from './positions.ts';
import { resolveScalar, type Scalar } from './scalars.ts';
import { schemaWith, TypedScalar } from './schema.ts';
import { type Part, rewriteForJsYaml, splitDocuments } from './syntax.ts';

export interface ReadOptions {
  /** Refuse a key that appears twice in a mapping. By default the later one wins, as in helm and kubectl. */
  readonly uniqueKeys?: boolean;
  /** Gives the meaning of an unquoted scalar, in the place of `resolveScalar`. */
  readonly unquoted?: (text: string) => Scalar;
}

export interface WrittenNumber {
  readonly path: FieldPath;
  readonly written: string;
  readonly value: number;
}

export interface YamlDocument {
  /** JSON, in which no two parts are the same object. */
  readonly value: unknown;
  /** The line of the part at `path`, or of the nearest thing around it. */
  lineOf(path: FieldPath): number;
  /** The number, boolean or null at `path`, as it was written. */
  spelling(path: FieldPath): string | undefined;
  /** Every number at or below `path`. Their own paths start there. */
  numbers(path: FieldPath): WrittenNumber[];
}

/** Gives each document of a text that is not empty, or the mistake that keeps it from being read. */
export function* readYaml(text: string, options: ReadOptions = {}): Generator<YamlDocument | YamlError> {
  const expansion = new Expansion(text.length);
  for (const part of splitDocuments(text)) yield* readPart(part, expansion, options);
}

function* readPart(
  { text, firstLine }: Part,
  expansion: Expansion,
  options: ReadOptions,
): Generator<YamlDocument | YamlError> {
  const { text: source, restore } = rewriteForJsYaml(text);
  const parse = (positions?: Positions) =>
    loadAll(source, null, { ...parsingOptions(options), listener: positions?.listener });
  // Positions take time and memory. Without a merge only messages need them, so the text is then parsed again.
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
  // js-yaml counts scalars and its attempts at a key too. Expansion holds a document to the exact limit.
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
