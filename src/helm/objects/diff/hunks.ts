import { structuredPatch } from 'diff';
import { canonicalJson } from '../../../model/values/digest.ts';
import { toYaml } from '../../../yaml/index.ts';

/** The search for a short diff takes time with the square of this. Past it, the whole text is shown as replaced. */
const maxEditLength = 5000;

/** Keys are sorted, so that their order is no difference. */
const textOf = (value: unknown): string => (value === undefined ? '' : toYaml(JSON.parse(canonicalJson(value))));

const linesOf = (text: string): string[] => text.split('\n').slice(0, -1);

export interface Hunk {
  readonly oldStart: number;
  readonly oldLines: number;
  readonly newStart: number;
  readonly newLines: number;
  readonly lines: readonly string[];
  /** The keys under which the hunk's first changed line is, outermost first. */
  path(): string[];
}

/** Returns the hunks of a unified diff between two values as YAML. Either may be undefined. */
export function hunksOf(before: unknown, after: unknown, context: number): Hunk[] {
  const [oldText, newText] = [textOf(before), textOf(after)];
  if (oldText === newText) return [];
  const [old, next] = [linesOf(oldText), linesOf(newText)];
  const patch = oldText && newText && structuredPatch('', '', oldText, newText, '', '', { context, maxEditLength });
  const replacement = () => ({
    ...{ oldStart: 1, oldLines: old.length, newStart: 1, newLines: next.length },
    lines: [...old.map((line) => `-${line}`), ...next.map((line) => `+${line}`)],
  });
  return (patch ? patch.hunks : [replacement()]).map((hunk) => {
    const offset = hunk.lines.findIndex((line) => line[0] !== ' ');
    const [lines, start] = hunk.lines[offset]?.[0] === '-' ? [old, hunk.oldStart] : [next, hunk.newStart];
    return { ...hunk, path: () => keysAbove(lines, start - 1 + offset) };
  });
}

/** Reads the keys off the indentation of YAML as `toYaml` writes it. */
function keysAbove(lines: readonly string[], index: number): string[] {
  const depthOf = (line = ''): number => /^(\s|- )*/.exec(line)?.[0].length ?? 0;
  const keys: string[] = [];
  let depth = depthOf(lines[index]);
  for (let at = index - 1; at >= 0 && depth > 0; at--) {
    const line = lines[at] ?? '';
    const key = depthOf(line) < depth && /^(?:\s|- )*(\S+):( \|\S*)?$/.exec(line)?.[1];
    if (!key) continue;
    keys.unshift(key);
    depth = depthOf(line);
  }
  return keys;
}
