// What was edited between two revisions, field by field. Nothing is rendered for this, so it is cheap.
import { z } from 'zod';
import { withheld } from '../resources/secret.ts';
import { decryptedSecretNamesIn } from '../secrets/decrypted.ts';
import { inlineSecretNamesIn } from '../secrets/inline-secret.ts';
import { withholdSecrets } from '../secrets/withholding.ts';
import { sameJson } from '../values/digest.ts';
import { isMapping, type Mapping } from '../values/merge.ts';

const fieldChange = z.object({
  path: z.string().describe('Such as values.image.tag. An item of a list is known by its name, or else its position.'),
  from: z.string().optional().describe('Absent if the field is new. Of a long text, only the part that differs.'),
  to: z.string().optional().describe('Absent if the field is gone. A value that may be secret is withheld.'),
});
export type FieldChange = z.infer<typeof fieldChange>;

export const partChange = z.object({
  part: z.string().describe('A release, an object, or the spec of the change.'),
  action: z.enum(['Added', 'Changed', 'Removed']),
  fields: z.array(fieldChange).describe('Versions and images come first. A part that is removed lists none.'),
  omitted: z.int().optional().describe('How many more fields differ.'),
});
export type PartChange = z.infer<typeof partChange>;

/**
 * What a revision delivers, by a title such as `Release shop/web`. Fields have the names that they have in a spec, since
 * those tell which values may be secret. An object is under `inline`.
 */
export type RevisionParts = Readonly<Record<string, Mapping>>;

const maxFields = { Added: 10, Changed: 50 };
const maxTextLength = 400;

/** A value, and what may be shown of it. */
interface Leaf {
  readonly value: unknown;
  readonly shown: unknown;
  /** The value lists the names of a list's items, and counts only if they have changed places. */
  readonly isOrder?: boolean;
}

const step = (key: string): string => (/^[\w-]+$/.test(key) ? `.${key}` : `[${JSON.stringify(key)}]`);

/** Returns the names of a list's items, if each has its own. Positions would all change when an item is inserted. */
function namesOf(items: readonly unknown[]): unknown[] | undefined {
  const names = items.map((item) => isMapping(item) && item.name);
  return names.every((name) => typeof name === 'string') && new Set(names).size === names.length ? names : undefined;
}

function* leavesOfItems(items: unknown[], shown: unknown[], path: string): Generator<[string, Leaf]> {
  const names = namesOf(shown);
  for (const [index, item] of items.entries())
    yield* leavesOf(item, shown[index], `${path}[${names?.[index] ?? index}]`);
  if (names) yield [`${path} (order)`, { value: names, shown: names, isOrder: true }];
}

function* leavesOf(value: unknown, shown: unknown, path: string): Generator<[string, Leaf]> {
  if (isMapping(value) && isMapping(shown) && Object.keys(value).length > 0) {
    for (const key of Object.keys(shown)) yield* leavesOf(value[key], shown[key], path + step(key));
  } else if (Array.isArray(value) && Array.isArray(shown) && value.some(isMapping)) {
    yield* leavesOfItems(value, shown, path);
  } else if (value !== undefined && path) yield [path, { value, shown }];
}

function leavesOfPart(part: Mapping = {}): Map<string, Leaf> {
  const leaves = [...leavesOf(part, withholdSecrets(part), '')];
  return new Map(leaves.map(([path, leaf]) => [path.replace(/^\.(inline\.)?/, ''), leaf]));
}

function differs(before: Leaf | undefined, after: Leaf | undefined): boolean {
  if (!before?.isOrder && !after?.isOrder) return !before || !after || !sameJson(before.value, after.value);
  const [olds, news] = [before, after].map((leaf) => new Set(leaf?.value as string[] | undefined));
  const among = (some?: Set<string>, others?: Set<string>) => [...(some ?? [])].filter((name) => others?.has(name));
  return !sameJson(among(olds, news), among(news, olds));
}

const withheldText = '(withheld)';

/** The name of a Secret that Sluice has made stands for a secret value. Storing it would also keep that Secret alive. */
function textOf(value: unknown): string {
  const text = typeof value === 'string' ? value : JSON.stringify(value);
  const ownSecrets = [...inlineSecretNamesIn(text), ...decryptedSecretNamesIn(text)];
  return ownSecrets.length > 0 ? withheldText : text.replaceAll(withheld, withheldText);
}

/** Leaves out the lines that two texts start and end with, and then the start of a long line that they share. */
function withoutCommonEnds(texts: readonly [string, string]): string[] {
  const [ours = [], theirs = []] = texts.map((text) => text.split('\n'));
  const shortest = Math.min(ours.length, theirs.length);
  let [head, tail] = [0, 0];
  while (head < shortest && ours[head] === theirs[head]) head++;
  while (head + tail < shortest && ours.at(-1 - tail) === theirs.at(-1 - tail)) tail++;
  const [from = '', to = ''] = [ours, theirs].map((lines) => lines.slice(head, lines.length - tail).join('\n'));
  let same = 0;
  while (same < from.length && from[same] === to[same]) same++;
  return [from, to].map((text) => (same > maxTextLength / 2 ? `…${text.slice(same - 40)}` : text));
}

function fieldChangeOf(path: string, before: Leaf | undefined, after: Leaf | undefined): FieldChange {
  let [from, to] = [before, after].map((leaf) => leaf && textOf(leaf.shown));
  if (from !== undefined && to !== undefined && from !== to) [from, to] = withoutCommonEnds([from, to]);
  // The number 1 and the text "1" would look alike.
  else if (from === to && !from?.includes(withheldText))
    [from, to] = [before, after].map((each) => JSON.stringify(each?.shown));
  const cut = (text?: string) => (text && text.length > maxTextLength ? `${text.slice(0, maxTextLength)}…` : text);
  return { path, from: cut(from), to: cut(to) };
}

const rankOf = (path: string): number => (/(^|\.)(chart|version)$/.test(path) ? 0 : /image|\.tag$/i.test(path) ? 1 : 2);

function partChangeOf(part: string, before: Mapping | undefined, after: Mapping | undefined): PartChange[] {
  if (!after) return [{ part, action: 'Removed', fields: [] }];
  const action = before ? 'Changed' : 'Added';
  const [olds, news] = [leavesOfPart(before), leavesOfPart(after)];
  const paths = [...new Set([...news.keys(), ...olds.keys()])]
    .filter((path) => differs(olds.get(path), news.get(path)))
    // The title of a new object already says this much.
    .filter((path) => before || !/^(apiVersion|kind|metadata\.name(space)?)$/.test(path))
    .sort((a, b) => rankOf(a) - rankOf(b));
  const fields = paths.slice(0, maxFields[action]).map((path) => fieldChangeOf(path, olds.get(path), news.get(path)));
  const omitted = paths.length - fields.length || undefined;
  return before && paths.length === 0 ? [] : [{ part, action, fields, omitted }];
}

/** Returns the parts that differ. Values are compared as they are, and shown without those that may be secret. */
export const changesBetween = (before: RevisionParts, after: RevisionParts): PartChange[] =>
  Object.keys({ ...after, ...before }).flatMap((part) =>
    sameJson(before[part], after[part]) ? [] : partChangeOf(part, before[part], after[part]),
  );

function describeField({ path, from, to }: FieldChange): string {
  const fits = (text = ''): boolean => text.length <= 80 && !text.includes('\n');
  if (to === undefined) return `${path} removed`;
  if (!fits(from) || !fits(to) || from === to) return `${path} ${from === undefined ? 'added' : 'changed'}`;
  return `${path}: ${from === undefined ? '' : `${from || '""'} → `}${to || '""'}`;
}

/**
 * Returns a line for each of the first `most` changes, such as `values.image.tag: 1.0 → 1.1`, and one that counts the
 * rest. A line names its part if several have changed.
 */
export function describeParts(parts: readonly PartChange[], most: number): string[] {
  const changed = parts.filter(({ action }) => action === 'Changed');
  const lines = parts.flatMap(({ part, action, fields }) =>
    action === 'Changed'
      ? fields.map((field) => (changed.length > 1 && part !== 'Spec' ? `${part} ` : '') + describeField(field))
      : `${part} ${action.toLowerCase()}`,
  );
  const others = changed.reduce((sum, { omitted = 0 }) => sum + omitted, Math.max(0, lines.length - most));
  return [...lines.slice(0, most), ...(others > 0 ? [`and ${others} more`] : [])];
}
