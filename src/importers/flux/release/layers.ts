// Writes a release's layers of values, lowest first, in Sluice's order: `valuesFiles`, `values`, then `valuesFrom`.
import type { AuthoredChart, AuthoredSource } from '../../../helm/release/spec/chart.ts';
import { sameJson } from '../../../model/values/digest.ts';
import { isMapping, type Mapping, mergeMappings } from '../../../model/values/merge.ts';
import type { FieldLocation } from '../../report.ts';
import type { ValuePath } from '../../set-flag.ts';

export interface KnownLayer {
  readonly values: Mapping;
  /** A file that has exactly these values. */
  readonly file?: string;
  /** The values are ciphertext, so only the file can stand for them. */
  readonly isEncrypted?: boolean;
}

export interface SecretLayer {
  readonly source: AuthoredSource;
  /** The one value that it sets. Without this, it may set any. */
  readonly path?: ValuePath;
}

export type Layer = KnownLayer | SecretLayer;
export type ValueFields = Pick<AuthoredChart, 'valuesFiles' | 'values' | 'valuesFrom'>;

const isKnown = (layer: Layer): layer is KnownLayer => 'values' in layer;
const merged = (layers: readonly KnownLayer[]): Mapping => mergeMappings(layers.map(({ values }) => values));

/** Returns whether these values would replace the one at `path`. */
export function replaces(values: unknown, [key, ...rest]: ValuePath): boolean {
  if (key === undefined || !isMapping(values)) return true;
  return Object.hasOwn(values, key) && replaces(values[key], rest);
}

/** Returns the layers as files followed by values, or undefined if that order would give another result. */
function filesFirst(layers: readonly KnownLayer[], staysFile: (layer: KnownLayer) => unknown) {
  const files = layers.filter(staysFile);
  const values = merged(layers.filter((each) => !staysFile(each)));
  if (!sameJson(merged([...files, { values }]), merged(layers))) return undefined;
  return {
    ...(files.length > 0 && { valuesFiles: files.flatMap(({ file }) => file ?? []) }),
    ...(Object.keys(values).length > 0 && { values }),
  };
}

export function arrangeLayers(layers: readonly Layer[], at: FieldLocation): ValueFields | undefined {
  const first: KnownLayer[] = [];
  const last: Layer[] = [];
  for (const layer of layers) {
    if (isKnown(layer) && !layer.file && Object.keys(layer.values).length === 0) continue;
    const canGoFirst =
      isKnown(layer) && last.every((each) => !isKnown(each) && each.path && !replaces(layer.values, each.path));
    if (canGoFirst) first.push(layer);
    else last.push(layer);
  }
  const own = filesFirst(first, ({ file }) => file) ?? filesFirst(first, ({ isEncrypted }) => isEncrypted);
  if (!own || last.some((each) => isKnown(each) && each.isEncrypted))
    return at.refuse(
      'has an encrypted file that overrides an earlier entry, but Sluice merges files first; move the earlier entry into a file',
    );
  const valuesFrom = last.map((each) => (isKnown(each) ? { values: each.values } : each.source));
  return { ...own, ...(valuesFrom.length > 0 && { valuesFrom }) };
}
