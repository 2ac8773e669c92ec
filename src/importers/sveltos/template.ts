import { mapStrings } from '../../model/expressions/substitution.ts';
import { messageOf } from '../../model/reporting/errors.ts';
import { refuseEncrypted } from '../../model/secrets/sops.ts';
import { digestOf } from '../../model/values/digest.ts';
import { parseAllYaml, resolveScalar } from '../../yaml/index.ts';
import { namespaceLabel } from './naming.ts';

/** What a Go template action prints: a fixed text, or the value of a CEL expression. */
type ActionOutput = { text: string; cel?: undefined } | { cel: string; isQuoted?: boolean; mayBeTyped?: boolean };

const literal = '"(?:[^"\\\\]|\\\\.)*"|`[^`]*`';
/** Matches a Go template action. If the action is never closed, the second group is undefined. */
const action = new RegExp(`\\{\\{(?:(-\\s)?(\\s*/\\*.*?\\*/\\s*?|(?:${literal}|[^"\`])*?)(\\s-)?\\}\\})?`, 'gs');
const word = new RegExp(`${literal}|[^\\s()|]+|\\|`, 'g');

function textOf(token = ''): string | undefined {
  if (token.startsWith('`')) return token.slice(1, -1);
  try {
    return token.startsWith('"') ? JSON.parse(token) : undefined;
  } catch {
    throw new Error(`${token} has an escape or a line break that is not supported; write the text between backquotes`);
  }
}

function labelIn([head = '', ...rest]: string[]): string | undefined {
  if (head === 'index' || head === 'get')
    return /^\$?\.Cluster\.metadata\.labels$/.test(rest[0] ?? '') && rest.length === 2 ? textOf(rest[1]) : undefined;
  if (rest.length > 0) return undefined;
  if (/^\$?\.Cluster\.metadata\.namespace$/.test(head)) return namespaceLabel;
  return /^\$?\.Cluster\.metadata\.labels\.(\w+)$/.exec(head)?.[1];
}

/** Returns the steps of a pipeline, with the value first. `a | f x` and `f x a` give the same steps. */
function stepsOf(words: string[]): string[][] {
  const bar = words.lastIndexOf('|');
  if (bar >= 0) return [...stepsOf(words.slice(0, bar)), words.slice(bar + 1)];
  const arity = { quote: 1, upper: 1, lower: 1, default: 2 }[words[0] ?? ''];
  return typeof arity === 'number' ? [...stepsOf(words.slice(arity)), words.slice(0, arity)] : [words];
}

function lookUp(source: string[], fallback: string | undefined): ActionOutput | undefined {
  if (/^\$?\.Cluster\.metadata\.name$/.test(source.join(' '))) return { cel: 'cluster.name' };
  const label = labelIn(source);
  if (label === undefined) return undefined;
  const key = JSON.stringify(label);
  const cel =
    fallback === undefined ? `cluster.labels[${key}]` : `cluster.labels[?${key}].orValue(${JSON.stringify(fallback)})`;
  return { cel, mayBeTyped: true };
}

function outputOf(body: string): ActionOutput | undefined {
  if (body.startsWith('/*')) return { text: '' };
  const [source = [], ...filters] = stepsOf(body.match(word) ?? []);
  const text = source.length === 1 && filters.length === 0 ? textOf(source[0]) : undefined;
  if (text !== undefined) return { text };
  const [name, given = '', ...more] = filters[0] ?? [];
  const fallback =
    name === 'default' && more.length === 0 ? (textOf(given) ?? /^(true|false|[\d.]+)$/.exec(given)?.[0]) : undefined;
  const found = lookUp(source, fallback);
  const steps = filters.slice(fallback === undefined ? 0 : 1).map((filter) => filter.join(' '));
  if (found?.cel === undefined || !steps.every((step) => ['quote', 'upper', 'lower'].includes(step))) return undefined;
  const calls = steps.flatMap((step) => (step === 'quote' ? [] : `.${step}Ascii()`));
  return { ...found, cel: found.cel + calls.join(''), isQuoted: steps.includes('quote') };
}

const supported =
  'a template may only look up .Cluster.metadata.name, .namespace or a label, through default, quote, upper and lower';

/** Replaces each lookup with a marker that means nothing to YAML, so that the text can be parsed. */
function withMarkers(template: string, marker: string): { text: string; lookups: ActionOutput[] } {
  const lookups: ActionOutput[] = [];
  let text = '';
  let rest = 0;
  let trimsNext = false;
  const add = (plain: string, trimsEnd: boolean): void => {
    const begun = trimsNext ? plain.trimStart() : plain;
    text += trimsEnd ? begun.trimEnd() : begun;
  };
  for (const { 0: whole, 1: before, 2: body, 3: after, index } of template.matchAll(action)) {
    if (body === undefined) throw new Error('has a {{ that is never closed');
    add(template.slice(rest, index), before !== undefined);
    const printed = outputOf(body.trim());
    if (!printed) throw new Error(`${whole} is not supported; ${supported}`);
    const quote = printed.cel !== undefined && printed.isQuoted ? '"' : '';
    text += printed.cel === undefined ? printed.text : `${quote}${marker}${lookups.push(printed) - 1}x${quote}`;
    [rest, trimsNext] = [index + whole.length, after !== undefined];
  }
  add(template.slice(rest), false);
  return { text, lookups };
}

/**
 * Parses YAML that Sveltos would first run through Go's templates, and returns its documents with `${{ }}` in their
 * strings. Sveltos fills values in before it parses the YAML, so an unquoted value may become a number or a boolean.
 */
export function parseTemplated(written: string, { isTemplate }: { isTemplate: boolean }): unknown[] {
  const marker = `x${digestOf(written).slice(-12)}x`;
  const { text, lookups } = isTemplate ? withMarkers(written, marker) : { text: written, lookups: [] };
  const markers = new RegExp(`(\\$*)${marker}(\\d+)x`, 'g');
  const filled = (value: string, isBare: boolean): string =>
    value
      .replaceAll('${{', () => '$${{')
      .replaceAll(markers, (_, dollars: string, index: string) => {
        const { cel, mayBeTyped } = Object(lookups[Number(index)]);
        // A dollar sign directly before a placeholder would escape it.
        if (dollars) return `\${{ "${dollars}" + ${cel} }}`;
        return `\${{ ${isBare && mayBeTyped ? `scalar(${cel})` : cel} }}`;
      });
  // A marker that is a whole unquoted scalar gets this prefix, so that it can be recognized after parsing.
  const bare = `${marker}bare`;
  const isMarker = new RegExp(`^${marker}\\d+x$`);
  const documents = parsed(text, (scalar) => (isMarker.test(scalar) ? bare + scalar : resolveScalar(scalar)));
  return documents.map((document) => {
    refuseEncrypted('', document);
    if (hasKeyWith(marker, document)) throw new Error('has a template in a key; only values can have one');
    return mapStrings(document, (value) => filled(value.replace(bare, ''), value.startsWith(bare)));
  });
}

function parsed(text: string, unquoted: typeof resolveScalar): unknown[] {
  try {
    return parseAllYaml(text, { unquoted });
  } catch (error) {
    throw new Error(`is not valid YAML: ${messageOf(error)}`);
  }
}

const hasKeyWith = (marker: string, value: unknown): boolean =>
  value instanceof Object &&
  Object.entries(value).some(([key, part]) => key.includes(marker) || hasKeyWith(marker, part));
