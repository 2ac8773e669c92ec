// helmfile passes `set` and `setString` to helm as --set, --set-string and --set-file, and this does what helm then does.
import { readFile } from 'node:fs/promises';
import { resolve } from 'node:path';
import { isMapping, type Mapping } from '../../../model/values/merge.ts';
import { plainCause } from '../../../system/files/read-text.ts';
import type { FieldLocation } from '../../report.ts';
import type { SetValue } from '../schema.ts';
import type { DeclaredRelease } from './declared.ts';

export interface Assignment {
  readonly path: readonly (string | number)[];
  readonly value: unknown;
  readonly location: FieldLocation;
}

/** helm's own limit. */
const maxIndex = 65_536;

/** helmfile escapes braces and commas, but not the backslash itself, which helm then takes as an escape. */
const unescaped = (text: string): string => text.replaceAll(/\\(.?)/gs, '$1');

/** Splits `a.b\.c[0]` into `a`, `b.c` and 0. */
const pathOf = (name: string): (string | number)[] =>
  Array.from(name.matchAll(/\[(\d+)\]|((?:\\.|[^.[\\])+)/gs), ([, index, key = '']) =>
    index === undefined ? unescaped(key) : Number(index),
  );

function typed(text: string): unknown {
  if (/^(true|false|null)$/i.test(text)) return JSON.parse(text.toLowerCase());
  return /^(0|[1-9]\d*|[-+]\d+)$/.test(text) && Number.isSafeInteger(Number(text)) ? Number(text) : text;
}

/** Returns undefined for an entry without a value, which helmfile skips. */
function valueIn({ value, values }: SetValue, convert: (text: string) => unknown): unknown {
  if (value) return convert(unescaped(value));
  return values?.length ? values.map((each) => convert(unescaped(String(each)))) : undefined;
}

/** Returns the assignments in helm's order, which is by flag and not as written. */
export async function assignmentsOf({ release, location, folder }: DeclaredRelease): Promise<Assignment[]> {
  const listed = (list: 'set' | 'setString') =>
    (release[list] ?? []).map((entry, index) => ({
      entry,
      path: pathOf(entry.name),
      location: location.at(list, index),
    }));
  const hasFile = ({ entry }: { entry: SetValue }): boolean => !entry.value && Boolean(entry.file);
  const texts = listed('set')
    .filter(hasFile)
    .map(async (each) => ({
      ...each,
      value: await readFile(resolve(folder, each.entry.file ?? ''), 'utf8').catch((error) =>
        each.location.at('file').refuse(`cannot be read: ${plainCause(error)}`),
      ),
    }));
  const all = [
    ...listed('set').flatMap((each) => (hasFile(each) ? [] : { ...each, value: valueIn(each.entry, typed) })),
    ...listed('setString').map((each) => ({ ...each, value: valueIn(each.entry, String) })),
    ...(await Promise.all(texts)),
  ];
  return all.filter(({ path, value, location }) => {
    if (typeof path[0] === 'string' && path.every((step) => typeof step === 'string' || step <= maxIndex))
      return value !== undefined;
    return location.at('name').refuse('is not a path that helm can set');
  });
}

/** Returns `within` with `value` at `path`. A list that is too short is filled up with nulls. */
export function assigned(within: unknown, [step, ...rest]: Assignment['path'], value: unknown): unknown {
  if (step === undefined) return value;
  if (typeof step === 'string') {
    const mapping: Mapping = isMapping(within) ? within : {};
    return { ...mapping, [step]: assigned(Object.hasOwn(mapping, step) ? mapping[step] : undefined, rest, value) };
  }
  const list: unknown[] = Array.isArray(within) ? within : [];
  const filled: unknown[] = Array.from({ length: Math.max(list.length, step + 1) }, (_, index) => list[index] ?? null);
  return filled.with(step, assigned(filled[step], rest, value));
}
