import { CORE_SCHEMA, loadAll, Type, YAMLException } from 'js-yaml';
import { InvalidInput } from '../model/errors.ts';
import { isMapping } from '../model/merge.ts';
import { formatPath } from '../model/wording.ts';
import { keyOf, type ObjectMeta } from '../scheduling/objects.ts';
import { assembleSnapshot, type Part, type Snapshot, snapshotKinds, snapshotParts } from '../scheduling/snapshot.ts';
import { separateJsonValues } from './documents.ts';
import { type InputFile, type Inputs, listInputs, plainCause } from './files.ts';

/** Close to the longest text that Node can hold. */
const maxSnapshotBytes = 500 * 1024 * 1024;

/** Timestamps stay text, and `<<` merges. */
const merge = new Type('tag:yaml.org,2002:merge', { kind: 'scalar', resolve: (text) => text === '<<' });
const schema = CORE_SCHEMA.extend({ implicit: [merge] });
const partOfKind = new Map(snapshotParts.map((part) => [snapshotKinds[part].kind.toLowerCase(), part]));

/**
 * Reads what `kubectl get -o yaml` or `-o json` prints. Kinds that do not bear on scheduling are passed over, and of
 * two copies of an object the later counts.
 */
export async function loadSnapshot(inputs: Inputs): Promise<Snapshot> {
  const parts = new Map(snapshotParts.map((part) => [part, new Map<string, unknown>()]));
  for (const file of await listInputs(inputs)) {
    for (const object of (await documentsIn(file)).flatMap((document) => objectsIn(document, file))) {
      const part = partOf(object, file);
      if (!part) continue;
      const valid = validated(object, part, file);
      parts.get(part)?.set(keyOf(valid), valid);
    }
  }
  return assembleSnapshot((part) => [...(parts.get(part)?.values() ?? [])]);
}

/** Operators have kinds such as Node and StatefulSet in groups of their own. */
function partOf({ apiVersion, kind }: Record<string, unknown>, file: InputFile): Part | undefined {
  const part = partOfKind.get(String(kind).toLowerCase());
  if (!part || String(apiVersion).replace('storage.k8s.io', '').includes('.')) return undefined;
  if (kind === snapshotKinds[part].kind) return part;
  throw new InvalidInput([{ file: file.name, message: `the kind "${kind}" is spelled ${snapshotKinds[part].kind}` }]);
}

function validated(object: Record<string, unknown>, part: Part, file: InputFile): { metadata: ObjectMeta } {
  const { kind, isNamespaced, schema: shape } = snapshotKinds[part];
  const { data, error } = shape.safeParse(withoutNulls(object));
  if (error) {
    const name = isMapping(object.metadata) ? object.metadata.name : undefined;
    const about = { file: file.name, object: name ? `${kind}/${name}` : kind };
    throw new InvalidInput(error.issues.map(({ path, message }) => ({ ...about, field: formatPath(path), message })));
  }
  data.metadata.namespace = isNamespaced ? data.metadata.namespace || 'default' : undefined;
  return data;
}

/** The parser that loads resources keeps a tree of every token, which a whole cluster would not fit in. */
async function documentsIn(file: InputFile): Promise<unknown[]> {
  try {
    return loadAll(separateJsonValues(await file.read(maxSnapshotBytes)), undefined, { schema });
  } catch (error) {
    // The library's whole message quotes the text around a mistake, which may be a secret.
    const problem =
      error instanceof YAMLException
        ? { line: error.mark && error.mark.line + 1, message: error.reason }
        : { message: plainCause(error) };
    throw new InvalidInput([{ file: file.name, ...problem }]);
  }
}

/** The items of a list such as a PodList have no kind of their own. */
function objectsIn(value: unknown, file: InputFile, kindOfItems?: string): Record<string, unknown>[] {
  if (value === null || value === undefined) return [];
  const kind = isMapping(value) && (value.kind ?? kindOfItems);
  if (!isMapping(value) || typeof kind !== 'string' || kind === '') {
    const message = 'this holds something that is no Kubernetes object; save the output of kubectl get -o yaml';
    throw new InvalidInput([{ file: file.name, message }]);
  }
  if (!kind.endsWith('List')) return [{ ...value, kind }];
  return (Array.isArray(value.items) ? value.items : []).flatMap((item) => objectsIn(item, file, kind.slice(0, -4)));
}

/** To Kubernetes a field that is null is one that is not set. */
function withoutNulls(value: unknown, seen = new Set<unknown>()): unknown {
  if (typeof value !== 'object' || value === null || seen.has(value)) return value;
  seen.add(value);
  for (const [key, each] of Object.entries(value)) {
    if (each === null) Reflect.deleteProperty(value, key);
    else withoutNulls(each, seen);
  }
  return value;
}
