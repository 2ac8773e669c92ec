import { type Document, isAlias, isMap, isScalar, isSeq, LineCounter, type Node, parseAllDocuments, visit } from 'yaml';
import { messageOf, type Problem } from '../model/errors.ts';
import type { Mistake } from '../model/explain.ts';
import { isMapping } from '../model/merge.ts';
import type { FieldPath } from '../model/resource.ts';
import { formatPath } from '../model/wording.ts';
import { expansionGuard, tooDeep } from '../system/expansion.ts';
import { kubernetesYaml } from '../system/yaml.ts';
import { type InputFile, plainCause } from './files.ts';

/** One value in a file, which can say where its parts stand. */
export interface Entry {
  readonly file: string;
  readonly value: unknown;
  /** The line of the part at `path`, or of the nearest thing around it. */
  lineOf(path: FieldPath): number;
  /** A scalar as it was written. */
  spelling(path: FieldPath): string | undefined;
  /** Numbers such as 1.30, which are not what they look like. */
  misleadingNumbers(): { line: number; written: string }[];
}

/** Enough for every cluster of a large fleet to use one anchor, and too few for a file to blow up in memory. */
const maxAliasCount = 20_000;

/** The documents of a YAML or JSON file, with those of a List taken out and empty ones dropped. */
export function parseEntries(file: string, written: string): { entries: Entry[]; problems: Problem[] } {
  const text = written.replaceAll(/\r\n?/g, '\n');
  const undecoded = text.search(/[\0\uFFFD]/);
  if (undecoded >= 0) {
    const line = text.slice(0, undecoded).split('\n').length;
    return { entries: [], problems: [{ file, line, message: 'this is not UTF-8 text; save the file as UTF-8' }] };
  }
  const lines = new LineCounter();
  const guard = expansionGuard(text);
  const entries: Entry[] = [];
  const problems: Problem[] = [];
  for (const document of parseAllDocuments(separateJsonValues(text), { ...kubernetesYaml, lineCounter: lines })) {
    const at = (offset: number) => ({ file, line: lines.linePos(offset).line });
    // What follows a syntax error in a document is mostly its echo.
    const errors = document.errors.filter(({ code }, index) => index === 0 || code === 'DUPLICATE_KEY');
    problems.push(
      ...errors.map(({ pos, code, message }) => ({
        ...at(pos[0]),
        message: syntaxHint(text, pos[0], code) ?? message,
      })),
    );
    if (errors.some(({ code }) => code !== 'DUPLICATE_KEY')) continue;
    try {
      const shared = document.toJS({ maxAliasCount }) ?? null;
      guard(shared);
      // The round trip unshares what aliases share.
      const value = JSON.parse(JSON.stringify(shared));
      for (const entry of entriesOf({ file, document, lines }, value, [])) entries.push(entry);
    } catch (error) {
      const alias = unresolvedAlias(document);
      const message = alias ? aliasHint : causeOf(error);
      problems.push({ ...at((alias ?? document.contents)?.range?.[0] ?? 0), message });
    }
  }
  return { entries, problems };
}

export async function parseFile({ name, read }: InputFile): Promise<{ entries: Entry[]; problems: Problem[] }> {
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

function causeOf(error: unknown): string {
  if (error instanceof RangeError) return tooDeep;
  const [message = ''] = messageOf(error).split('\n');
  return message.startsWith('Excessive alias count') ? 'its aliases are used more than 20,000 times' : message;
}

/** The library's message would quote the name, which is as likely to be a password. */
const aliasHint =
  'a value that starts with * is an alias, and this one has no anchor before it; if it is text, put it in quotes';

function unresolvedAlias(document: Document.Parsed): Node | undefined {
  let found: Node | undefined;
  visit(document, {
    Alias(_, alias) {
      found = alias.resolve(document) ? undefined : alias;
      return found && visit.BREAK;
    },
  });
  return found;
}

function syntaxHint(text: string, offset: number, code: string): string | undefined {
  const [line = ''] = text.slice(text.lastIndexOf('\n', offset - 1) + 1).split('\n', 1);
  return line.includes('\u00A0')
    ? 'this line has a non-breaking space, as pasted text often does; type a plain one'
    : syntaxHints[code];
}

const syntaxHints: Record<string, string> = {
  DUPLICATE_KEY: 'this key appears twice in one mapping; if a new resource starts above it, put --- between the two',
  RESOURCE_EXHAUSTION: tooDeep,
  TAB_AS_INDENT: 'YAML cannot be indented with tabs; use spaces',
};

/** kubectl reads JSON values that simply follow one another, as jq prints them. No line moves. */
export const separateJsonValues = (text: string): string =>
  /^\s*\{/.test(text) ? text.replaceAll(/(?<=\}[ \t\r]*\n[\r\n]*)\{/g, '--- {') : text;

interface Parsed {
  readonly file: string;
  readonly document: Document.Parsed;
  readonly lines: LineCounter;
}

function entriesOf(parsed: Parsed, value: unknown, base: FieldPath): Entry[] {
  if (value === null) return [];
  if (
    isMapping(value) &&
    typeof value.kind === 'string' &&
    value.kind.endsWith('List') &&
    (Array.isArray(value.items) || value.items === null)
  ) {
    return (value.items ?? []).flatMap((item, index) => entriesOf(parsed, item, [...base, 'items', index]));
  }
  const { file, document, lines } = parsed;
  const lineAt = (node: Node | undefined): number => lines.linePos(node?.range?.[0] ?? 0).line;
  return [
    {
      file,
      value,
      lineOf: (path) => lineAt(locate(document, [...base, ...path]).marker),
      spelling(path) {
        const { node } = locate(document, [...base, ...path]);
        return isScalar(node) ? node.source : undefined;
      },
      misleadingNumbers() {
        const found: { line: number; written: string }[] = [];
        visit(locate(document, base).node ?? null, {
          Scalar(_, node) {
            const written = node.source ?? '';
            if (typeof node.value === 'number' && /^\d+\.\d+0$/.test(written))
              found.push({ line: lineAt(node), written });
          },
        });
        return found;
      },
    },
  ];
}

/** `node` is what stands at `path`, if anything does. `marker` is the last key or item on the way there. */
function locate(document: Document.Parsed, path: FieldPath): { node?: Node; marker?: Node } {
  let node: Node | undefined = document.contents ?? undefined;
  let marker = node;
  for (const key of path) {
    const parent = isAlias(node) ? node.resolve(document) : node;
    const pair = isMap(parent) ? parent.items.find((each) => String(each.key) === String(key)) : undefined;
    node = (isSeq(parent) ? parent.items[Number(key)] : pair?.value) as Node | undefined;
    marker = (pair?.key as Node | undefined) ?? node ?? marker;
  }
  return { node, marker };
}
