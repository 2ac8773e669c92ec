import { keyOf } from '../model/kubernetes/schemas.ts';
import type { Mapping } from '../model/values/merge.ts';
import {
  assembleSnapshot,
  type Snapshot,
  type SnapshotPart,
  snapshotKinds,
  snapshotParts,
} from '../nodes/scheduling/snapshot/snapshot.ts';
import type { SourceFiles } from '../sources/source.ts';
import { listFiles } from './files.ts';
import { flattenObjects, readDocuments, validateObject } from './kubernetes-objects.ts';

const partOfKind = new Map(snapshotParts.map((part) => [snapshotKinds[part].kind.toLowerCase(), part]));

/**
 * Reads what `kubectl get -o yaml` or `-o json` prints. Kinds that do not affect scheduling are skipped. If an object
 * appears twice, the later copy counts.
 */
export async function loadSnapshot(inputs: SourceFiles): Promise<Snapshot> {
  const parts = new Map(snapshotParts.map((part) => [part, new Map<string, unknown>()]));
  for (const file of await listFiles(inputs)) {
    for (const object of (await readDocuments(file)).flatMap((document) => flattenObjects(document, file))) {
      const part = partOf(object);
      if (!part) continue;
      const valid = validateObject(object, snapshotKinds[part], file);
      parts.get(part)?.set(keyOf(valid), valid);
    }
  }
  return assembleSnapshot((part) => [...(parts.get(part)?.values() ?? [])]);
}

/** Operators define kinds such as Node and StatefulSet in their own API groups, and those are skipped. */
function partOf({ apiVersion, kind }: Mapping): SnapshotPart | undefined {
  const isOperators = String(apiVersion).replace('storage.k8s.io', '').includes('.');
  return isOperators ? undefined : partOfKind.get(String(kind).toLowerCase());
}
