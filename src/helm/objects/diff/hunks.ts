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
  /** Says where in the value the hunk's first changed line is. */
  path(): string;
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
    return { ...hunk, path: () => pathAbove(lines, start - 1 + offset) };
  });
}

const depthOf = (line = ''): number => /^(\s|- )*/.exec(line)?.[0].length ?? 0;

/** Reads the path of a line, such as `spec.containers[app].env`, off the indentation of YAML as `toYaml` writes it. */
function pathAbove(lines: readonly string[], index: number): string {
  let [path, depth] = ['', depthOf(lines[index])];
  // This is a line of the list's item that the path goes through, if the next key turns out to hold a list.
  let within = index;
  for (let at = index - 1; at >= 0 && depth > 0; at--) {
    const line = lines[at] ?? '';
    const key = depthOf(line) < depth && /^(?:\s|- )*(\S+):( \|\S*)?$/.exec(line)?.[1];
    if (!key) continue;
    const name = /^\s*- /.test(lines[at + 1] ?? '') && nameOfItem(lines, within);
    path = `${key}${name ? `[${name}]` : ''}${path && `.${path}`}`;
    [depth, within] = [depthOf(line), at];
  }
  return path;
}

/** Returns the `name` of the list's item that has a key on this line. */
function nameOfItem(lines: readonly string[], index: number): string | undefined {
  const depth = depthOf(lines[index]);
  const startsItem = (line = ''): boolean => line.slice(depth - 2, depth) === '- ' && depthOf(line) === depth;
  let at = index;
  while (at > 0 && !startsItem(lines[at])) at--;
  do {
    if (depthOf(lines[at]) === depth && lines[at]?.startsWith('name: ', depth)) return lines[at]?.slice(depth + 6);
    at++;
  } while (depthOf(lines[at]) >= depth && !startsItem(lines[at]));
  return undefined;
}
