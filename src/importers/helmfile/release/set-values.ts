// helmfile passes `set` and `setString` to helm as --set, --set-string and --set-file, and this does what helm then does.
import { readFile } from 'node:fs/promises';
import { resolve } from 'node:path';
import { plainCause } from '../../../system/files/read-text.ts';
import type { FieldLocation } from '../../report.ts';
import { parseValuePath, typedBySet, unescaped, type ValuePath } from '../../set-flag.ts';
import type { SetValue } from '../schema.ts';
import type { DeclaredRelease } from './declared.ts';

export interface Assignment {
  readonly path: ValuePath;
  readonly value: unknown;
  readonly location: FieldLocation;
}

/**
 * Returns undefined for an entry without a value, which helmfile skips. helmfile escapes braces and commas, but not the
 * backslash itself, which helm then takes as an escape.
 */
function valueIn({ value, values }: SetValue, convert: (text: string) => unknown): unknown {
  if (value) return convert(unescaped(value));
  return values?.length ? values.map((each) => convert(unescaped(String(each)))) : undefined;
}

/** Returns the assignments in helm's order, which is by flag and not as written. */
export async function assignmentsOf({ release, location, folder }: DeclaredRelease): Promise<Assignment[]> {
  const listed = (list: 'set' | 'setString') =>
    (release[list] ?? []).map((entry, index) => ({
      entry,
      path: parseValuePath(entry.name) ?? [],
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
    ...listed('set').flatMap((each) => (hasFile(each) ? [] : { ...each, value: valueIn(each.entry, typedBySet) })),
    ...listed('setString').map((each) => ({ ...each, value: valueIn(each.entry, String) })),
    ...(await Promise.all(texts)),
  ];
  return all.filter(({ path, value, location }) => {
    if (path.length > 0) return value !== undefined;
    return location.at('name').refuse('is not a path that helm can set');
  });
}
