import { isMapping } from '../../model/values/merge.ts';
import { parseAllYaml, type ReadOptions, YamlError } from '../../yaml/index.ts';
import type { Field } from './field.ts';

/** Parses the YAML that a field holds, or that is in a `file` that it names. */
export function yamlAt(field: Field, text: string, file?: string, options?: ReadOptions): unknown[] {
  try {
    return parseAllYaml(text, options);
  } catch (error) {
    if (!(error instanceof YamlError)) throw error;
    return field.fail(`${file ? `names ${file}, which ` : ''}is not valid YAML in line ${error.line}: ${error.reason}`);
  }
}

/** Applies a JSON merge patch: mappings are merged, null deletes, and anything else replaces. */
export function mergePatch(target: unknown, patch: unknown): unknown {
  if (!isMapping(patch)) return patch;
  const merged = new Map(Object.entries(isMapping(target) ? target : {}));
  for (const [key, value] of Object.entries(patch)) {
    if (value === null) merged.delete(key);
    else merged.set(key, mergePatch(merged.get(key), value));
  }
  return Object.fromEntries(merged);
}
