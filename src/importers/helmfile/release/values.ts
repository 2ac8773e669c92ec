// helmfile merges `values`, then `secrets`, then `set`, and files and inline values may alternate. Sluice merges all of
// `valuesFiles` before `values`, so an inline value that a later file replaces must be left out.
import { parseDocuments } from '../../../load/documents.ts';
import { encryptedPart, isSopsFile, withoutSopsMetadata } from '../../../model/secrets/sops.ts';
import { sameJson } from '../../../model/values/digest.ts';
import { isMapping, type Mapping, mergeMappings } from '../../../model/values/merge.ts';
import { withValueAt } from '../../set-flag.ts';
import type { DeclaredRelease } from './declared.ts';
import { type Entry, isTemplate, readEntries } from './files.ts';
import { type Assignment, assignmentsOf } from './set-values.ts';

/** Values in the order of Sluice. Those of an encrypted file are ciphertext, but its keys can be read. */
export interface ReleaseValues {
  readonly valuesFiles: string[];
  /** A literal `${{` is not escaped yet. */
  readonly values: Mapping;
}

interface Layer {
  readonly values: Mapping;
  /** Set if the Addon can refer to the file. */
  readonly path?: string;
  readonly isEncrypted?: boolean;
}

/** Returns why Sluice would read a file differently from helmfile. */
function reasonToCopy(path: string, text: string): string | undefined {
  if (isTemplate(path)) return 'it is a template';
  if (/\bref\+\w+:\/\//.test(text)) return 'it has ref+ values';
  if (text.includes('${{')) return 'Sluice would take its ${{ for a placeholder';
  return parseDocuments('', text).problems.length > 0 ? 'it has a key twice' : undefined;
}

function layerOf({ location, documents, path, text = '' }: Entry, list: 'values' | 'secrets'): Layer[] {
  const mappings = documents.map(withoutSopsMetadata);
  if (!mappings.every(isMapping)) return location.refuse('must be a mapping of values') ?? [];
  const values = mergeMappings(mappings);
  if (path && list === 'secrets' && isSopsFile(text)) return [{ values, path, isEncrypted: true }];
  if (list === 'secrets')
    return location.refuse('is not a file that SOPS has encrypted; encrypt it, or list it under values') ?? [];
  if (encryptedPart(values)) return location.refuse('is encrypted, and helmfile decrypts only secrets') ?? [];
  const reason = path && reasonToCopy(path, text);
  if (reason) location.note('ValuesFileCopied', `The Addon has a copy of this file's values, because ${reason}.`);
  return [{ values, path: reason ? undefined : path }];
}

/** Returns `values` without what `later` replaces. */
function without(values: Mapping, later: Mapping): Mapping {
  const entries = Object.entries(values).flatMap(([key, value]) => {
    if (!Object.hasOwn(later, key)) return [[key, value]];
    const rest = isMapping(value) && isMapping(later[key]) ? without(value, later[key]) : {};
    return Object.keys(rest).length > 0 ? [[key, rest]] : [];
  });
  return Object.fromEntries(entries);
}

const merged = (layers: readonly Layer[]): Mapping => mergeMappings(layers.map(({ values }) => values));

/** Puts the files first. Returns undefined if that would change the result, as when a null stands between two files. */
function withFilesFirst(layers: readonly Layer[]): ReleaseValues | undefined {
  const files = layers.filter(({ path }) => path);
  const values = layers.reduce<Mapping>(
    (inline, layer) => (layer.path ? without(inline, layer.values) : mergeMappings([inline, layer.values])),
    {},
  );
  const isSame = sameJson(merged([...files, { values }]), merged(layers));
  return isSame ? { valuesFiles: files.flatMap(({ path }) => path ?? []), values } : undefined;
}

/** Returns the assignment as a layer. A list is replaced whole, so one that is set by index is copied from `below`. */
function layerOfAssignment({ path, value, location }: Assignment, below: readonly Layer[]): Layer[] {
  const firstIndex = path.findIndex((step) => typeof step === 'number');
  const keys = firstIndex < 0 ? path : path.slice(0, firstIndex);
  const list = firstIndex < 0 ? undefined : keys.reduce<unknown>((inner, key) => Object(inner)[key], merged(below));
  const whole = withValueAt(list, path.slice(keys.length), value);
  if (encryptedPart(whole))
    return location.refuse('sets an item of a list that is encrypted; put the item into that file') ?? [];
  return [{ values: Object(withValueAt({}, keys, whole)) }];
}

export async function valuesOf(declared: DeclaredRelease): Promise<ReleaseValues> {
  const layers: Layer[] = [];
  for (const list of ['values', 'secrets'] as const)
    layers.push(...(await readEntries(declared, list)).flatMap((entry) => layerOf(entry, list)));
  for (const assignment of await assignmentsOf(declared)) layers.push(...layerOfAssignment(assignment, layers));
  const copied = layers.map((layer) => (layer.isEncrypted ? layer : { values: layer.values }));
  const values = withFilesFirst(layers) ?? withFilesFirst(copied);
  if (values) return values;
  declared.location.at('set').refuse('replaces a mapping of an encrypted file and then fills it again; edit that file');
  return { valuesFiles: [], values: {} };
}
