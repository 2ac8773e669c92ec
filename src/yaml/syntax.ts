// The scanner of helm and kubectl differs from js-yaml's in a few places. There the text is rewritten before js-yaml
// sees it, with Unicode noncharacters as marks, and each string that comes out is restored.

interface Difference {
  rewrite(text: string): string;
  restore(text: string): string;
  /** kubectl reads text that starts with `{` as JSON, in which the difference does not exist. */
  readonly onlyInYaml?: boolean;
}

/** This mark stands for a list item that is only a dash. */
export const emptyItem = '\uFDD3';

/**
 * Returns whether the dash at `offset` ends a line of only dashes, and the next line starts with a dash further left.
 */
function endsInnerList(text: string, offset: number): boolean {
  const line = text.slice(text.lastIndexOf('\n', offset) + 1, offset);
  if (!/^[ -]* $/.test(line)) return false;
  const nextLine = /\n( *)([^\s#])/g;
  nextLine.lastIndex = offset;
  const [, margin = '', first] = nextLine.exec(text) ?? [];
  return first === '-' && margin.length < line.length;
}

const differences: readonly Difference[] = [
  // As in YAML 1.1, these three characters end a line. The last two are kept in a string.
  { rewrite: (text) => text.replaceAll('\x85', '\n'), restore: (text) => text, onlyInYaml: true },
  {
    rewrite: (text) => text.replaceAll(/[\u2028\u2029]/g, '$&\uFDD2\n'),
    // Where the line was folded, the blanks before its end go too.
    restore: (text) => text.replaceAll(/(?<![ \t])[ \t]*([\u2028\u2029])\uFDD2 /g, '$1').replaceAll(/\uFDD2\n?/g, ''),
    onlyInYaml: true,
  },
  // Between double quotes, a backslash is dropped before an apostrophe, and before an empty line, which stays.
  // The mark is written as an escape, so it comes out as a character there, and as it was written anywhere else.
  {
    rewrite: (text) => text.replaceAll(/\\\\|\\(?='|\n[ \t]*\n)/g, (found) => (found === '\\' ? '\\uFDD0' : found)),
    restore: (text) => text.replaceAll('\uFDD0', '').replaceAll('\\uFDD0', '\\'),
  },
  // In [-f, -] the dash is a string, and in {a:} the colon belongs to the key.
  {
    rewrite: (text) => text.replaceAll(/[-:](?=[,\]}])(?<=[\s,[{]-|[^\s"'\]}]:)/g, '$&\uFDD1'),
    restore: (text) => text.replaceAll('\uFDD1', ''),
  },
  // After an empty item, js-yaml would take the next item of an outer list for one of the inner list.
  {
    rewrite: (text) =>
      text.replaceAll(/-([ \t]+#[^\n]*|[ \t]*)(?=\n)/g, (found, rest: string, offset: number) =>
        endsInnerList(text, offset) ? `- ${emptyItem}${rest}` : found,
      ),
    restore: (text) => text.replaceAll(` ${emptyItem}`, ''),
  },
];

export interface Rewritten {
  readonly text: string;
  restore(text: string): string;
}

export function rewriteForJsYaml(written: string): Rewritten {
  const isJson = /^(---)?\s*\{/.test(written);
  const applied: Difference[] = [];
  let text = written;
  for (const difference of differences.filter(({ onlyInYaml }) => !(onlyInYaml && isJson))) {
    const rewritten = difference.rewrite(text);
    if (rewritten !== text) applied.push(difference);
    text = rewritten;
  }
  return { text, restore: (each) => applied.reduceRight((result, { restore }) => restore(result), each) };
}

/**
 * kubectl reads JSON values that simply follow one another, as jq prints them. This separates them and keeps the line
 * numbers.
 */
const separateJsonValues = (text: string): string =>
  /^\s*\{/.test(text) ? text.replaceAll(/(\}[ \t]*\n+)\{/g, '$1--- {') : text;

export interface DocumentText {
  readonly text: string;
  readonly firstLine: number;
}

/** Cuts a text before each `---`, so that a mistake in one document leaves the others readable. */
export function splitDocuments(written: string): DocumentText[] {
  const parts: DocumentText[] = [];
  let firstLine = 1;
  let directives = '';
  const pieces = separateJsonValues(written.replaceAll(/\r\n?/g, '\n')).split(/\n(?=---(?:[\s#]|$))/);
  for (const [index, piece] of pieces.entries()) {
    const text = `${directives}${piece}${index < pieces.length - 1 ? '\n' : ''}`;
    // A directive stands before the `---` of its document.
    directives = /(^|\n)%(YAML|TAG) /.test(piece) ? text : '';
    if (directives) continue;
    parts.push({ text, firstLine });
    for (let at = text.indexOf('\n'); at >= 0; at = text.indexOf('\n', at + 1)) firstLine++;
  }
  return directives ? [...parts, { text: directives, firstLine }] : parts;
}
