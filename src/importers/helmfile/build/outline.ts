// A state file may be a template, and so not YAML. Its fields are therefore found by their indentation.
import type { FieldPath } from '../../../model/resources/resource.ts';
import { parseYaml } from '../../../yaml/index.ts';

/** The lines of a field or of a list's item. `start` and `end` are indexes of `lines`, and `end` is not included. */
export interface Block {
  readonly file: string;
  readonly lines: readonly string[];
  readonly start: number;
  readonly end: number;
}

export function blockOfText(file: string, text: string): Block {
  const lines = text.replace(/^\uFEFF/, '').split(/\r?\n/);
  return { file, lines, start: 0, end: lines.length };
}

const isFiller = (line: string): boolean => /^\s*($|#|\{\{)/.test(line);

/** Returns the outermost blocks whose first lines match. The pattern's first group is their indentation. */
function blocksIn(outer: Block, pattern: RegExp, continues: (line: string, depth: number) => boolean): Block[] {
  const { lines } = outer;
  const starts = lines.slice(outer.start, outer.end).flatMap((line, offset) => {
    const depth = pattern.exec(line)?.[1]?.length;
    return depth === undefined ? [] : [{ start: outer.start + offset, depth }];
  });
  const least = starts.reduce((most, { depth }) => Math.min(most, depth), Infinity);
  return starts
    .filter(({ depth }) => depth === least)
    .map(({ start, depth }) => {
      let end = start + 1;
      while (end < outer.end && (isFiller(lines[end] ?? '') || continues(lines[end] ?? '', depth))) end += 1;
      return { ...outer, start, end };
    });
}

const isDeeper = (line: string, depth: number): boolean => line.search(/\S/) > depth;

/** The items of a field's list may be as far left as its key. */
const continuesField = (line: string, depth: number): boolean =>
  isDeeper(line, depth) || (line.search(/\S/) === depth && /^\s*-(\s|$)/.test(line));

export const topLevelFields = (file: Block, key: string): Block[] =>
  blocksIn(file, new RegExp(`^()${key}:`), continuesField);

export const itemsOf = (list: Block): Block[] => blocksIn(list, /^( *)-(\s|$)/, isDeeper);

export const fieldOf = (block: Block, key: string): Block | undefined =>
  /^\w+$/.test(key) ? blocksIn(block, new RegExp(`^( *(?:- +)?)${key}:`), continuesField)[0] : undefined;

/** Returns the line of the field at `path`, or of its nearest ancestor. */
export function lineIn(block: Block, [step, ...rest]: FieldPath): number {
  const inner = typeof step === 'number' ? itemsOf(block)[step] : fieldOf(block, String(step ?? ''));
  return inner ? lineIn(inner, rest) : block.start + 1;
}

export const textOf = ({ lines, start, end }: Block): string => lines.slice(start, end).join('\n');

/** Returns the value of a top-level field, or undefined if its text is not YAML by itself. */
export function valueIn(field: Block): unknown {
  try {
    return Object.values(Object(parseYaml(textOf(field))))[0];
  } catch {
    return undefined;
  }
}
