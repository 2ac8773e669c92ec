// Reads Kubernetes objects from files, as kubectl prints them or as people write them.
import type { z } from 'zod';
import type { ObjectMeta } from '../model/kubernetes/schemas.ts';
import { InvalidInput } from '../model/reporting/errors.ts';
import { formatPath } from '../model/reporting/wording.ts';
import { isMapping, type Mapping } from '../model/values/merge.ts';
import { plainCause } from '../system/files/read-text.ts';
import { parseAllYaml, YamlError } from '../yaml/index.ts';
import type { SourceFile } from './files.ts';

/** This is close to the longest string that Node can hold. */
const maxSnapshotBytes = 500 * 1024 * 1024;

export interface ObjectShape {
  readonly kind: string;
  readonly isNamespaced: boolean;
  readonly schema: z.ZodType<{ metadata: ObjectMeta }>;
}

export function validateObject(object: Mapping, shape: ObjectShape, file: SourceFile): { metadata: ObjectMeta } {
  const { kind, isNamespaced } = shape;
  if (object.kind !== kind)
    throw new InvalidInput([{ file: file.name, message: `the kind "${object.kind}" is spelled ${kind}` }]);
  const { data, error } = shape.schema.safeParse(withoutNulls(object));
  if (error) {
    const name = isMapping(object.metadata) ? object.metadata.name : undefined;
    const about = { file: file.name, object: name ? `${kind}/${name}` : kind };
    throw new InvalidInput(error.issues.map(({ path, message }) => ({ ...about, field: formatPath(path), message })));
  }
  data.metadata.namespace = isNamespaced ? data.metadata.namespace || 'default' : undefined;
  return data;
}

export async function readDocuments(file: SourceFile): Promise<unknown[]> {
  try {
    return parseAllYaml(await file.read(maxSnapshotBytes), { uniqueKeys: true });
  } catch (error) {
    const problem =
      error instanceof YamlError ? { line: error.line, message: error.reason } : { message: plainCause(error) };
    throw new InvalidInput([{ file: file.name, ...problem }]);
  }
}

/**
 * Returns the objects in a document. The items of a list such as a PodList get their kind and apiVersion from the list.
 */
export function flattenObjects(value: unknown, file: SourceFile, ofItems: Mapping = {}): Mapping[] {
  if (value === null || value === undefined) return [];
  const kind = isMapping(value) && (value.kind ?? ofItems.kind);
  if (!isMapping(value) || typeof kind !== 'string' || kind === '') {
    const message = 'this holds something that is no Kubernetes object; save the output of kubectl get -o yaml';
    throw new InvalidInput([{ file: file.name, message }]);
  }
  if (!/^[A-Za-z][A-Za-z0-9-]*$/.test(kind))
    throw new InvalidInput([{ file: file.name, message: `the kind ${JSON.stringify(kind)} is not one word in ASCII` }]);
  if (!kind.endsWith('List')) return [{ ...ofItems, ...value, kind }];
  const inherited = kind === 'List' ? {} : { apiVersion: value.apiVersion, kind: kind.slice(0, -4) };
  return (Array.isArray(value.items) ? value.items : []).flatMap((item) => flattenObjects(item, file, inherited));
}

/** Removes null fields in place, since Kubernetes treats a null field as unset. */
function withoutNulls(value: unknown): unknown {
  if (typeof value !== 'object' || value === null) return value;
  for (const [key, each] of Object.entries(value)) {
    if (each === null) Reflect.deleteProperty(value, key);
    else withoutNulls(each);
  }
  return value;
}
