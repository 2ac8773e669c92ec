import { isMapping, type Mapping } from '../../../model/values/merge.ts';
import { decodeText } from '../../../system/files/decode-text.ts';
import type { FileSet } from '../../../system/files/file-set.ts';
import { type KeyTree, valueAt } from './key-tree.ts';

/** Istio's charts keep their defaults under this key, and merge the user's values over them. */
const istioDefaults = '_internal_defaults_do_not_set';

/** References can make a small schema describe a tree of any size. */
const mostSchemas = 200_000;

function declareKey(tree: KeyTree, key: string): KeyTree {
  tree.at(key).isDeclared = true;
  return tree.at(key);
}

export function declareDefaults(tree: KeyTree, defaults: unknown): void {
  for (const [key, value] of isMapping(defaults) ? Object.entries(defaults) : [])
    declareDefaults(key === istioDefaults ? tree : declareKey(tree, key), value);
}

/** Returns the schemas that describe the same value as this one. Only a reference within the document is followed. */
function partsOf({ $ref, allOf, anyOf, oneOf }: Mapping, document: unknown): Mapping[] {
  const referred = typeof $ref === 'string' && $ref.startsWith('#/') && valueAt(document, $ref.split('/').slice(1));
  return [referred, allOf, anyOf, oneOf].flat().filter(isMapping);
}

/** Adds the properties that values.schema.json names. */
export function declareSchema(top: KeyTree, chart: FileSet): void {
  const bytes = chart.get('values.schema.json');
  const document: unknown = bytes?.length ? JSON.parse(decodeText(bytes)) : undefined;
  const open = new Set<Mapping>();
  let count = 0;
  const visit = (tree: KeyTree, schema: unknown): void => {
    if (++count > mostSchemas) throw new RangeError('values.schema.json is too complex to follow');
    if (!isMapping(schema) || open.has(schema)) return;
    open.add(schema);
    for (const [key, inner] of Object.entries(schema.properties ?? {})) visit(declareKey(tree, key), inner);
    for (const part of partsOf(schema, document)) visit(tree, part);
    open.delete(schema);
  };
  visit(top, document);
}
