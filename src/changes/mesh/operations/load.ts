import { z } from 'zod';
import { parseFile, problemInDocument } from '../../../load/documents.ts';
import { listFiles, type SourceFile } from '../../../load/files.ts';
import { flattenObjects, type ObjectShape, readDocuments, validateObject } from '../../../load/kubernetes-objects.ts';
import { keyOf, metadata } from '../../../model/kubernetes/schemas.ts';
import { InvalidInput, type Problem } from '../../../model/reporting/errors.ts';
import { check } from '../../../model/validation/schema-errors.ts';
import { entryOf } from '../../../model/values/maps.ts';
import { isMapping, type Mapping } from '../../../model/values/merge.ts';
import type { SourceFiles } from '../../../sources/source.ts';
import { type Mesh, meshKinds, meshParts } from '../spec/objects.ts';
import { type CheckedKind, injectorConfigMaps, injectorConfigName, partKinds } from '../spec/rules/kinds.ts';
import { type MeshRules, rules } from '../spec/rules/schema.ts';

interface WantedKind extends ObjectShape {
  readonly group: string;
  readonly part: keyof Mesh;
}

const anyObject = z.looseObject({ metadata });

const configShapeOf = ({ group, kind }: CheckedKind): WantedKind => ({
  group,
  kind,
  part: 'configuration',
  isNamespaced: kind !== 'Node',
  schema: anyObject,
});

const isInjectorConfig = ({ kind, metadata }: Mapping): boolean =>
  kind === injectorConfigMaps.kind && String(Object(metadata).name).startsWith(injectorConfigName);

function wantedAs(
  { apiVersion, kind }: Mapping,
  wanted: readonly WantedKind[],
  file: SourceFile,
): WantedKind | undefined {
  const namesakes = wanted.filter((each) => each.kind.toLowerCase() === String(kind).toLowerCase());
  if (namesakes.length === 0) return undefined;
  const parts = /^(?:([a-z0-9.-]+)\/)?v\d\w*$/.exec(String(apiVersion));
  // If this object were skipped, the report could say "compatible" without having checked it.
  if (!parts)
    throw new InvalidInput([
      { file: file.name, object: String(kind), field: 'apiVersion', message: 'must be GROUP/VERSION, or v1' },
    ]);
  return namesakes.find((each) => each.group === (parts[1] ?? ''));
}

/**
 * Returns whether a document is no Kubernetes object. A repository keeps values files and the like beside its
 * manifests.
 */
const isOtherData = (document: unknown): boolean =>
  document !== null &&
  document !== undefined &&
  !(isMapping(document) && ('kind' in document || 'apiVersion' in document));

/**
 * Reads manifests, or what `kubectl get` prints. Of two copies of an object the later one counts. `passedOver` names
 * the files that were found in a folder and hold something else.
 */
export async function loadMesh(
  inputs: SourceFiles,
  kinds: readonly CheckedKind[],
): Promise<{ mesh: Mesh; passedOver: string[] }> {
  const wanted: WantedKind[] = [
    ...partKinds.map(({ part, group }) => ({ ...meshKinds[part], part, group })),
    ...kinds.map(configShapeOf),
  ];
  const parts = new Map<keyof Mesh, Map<string, unknown>>();
  const passedOver = new Set<string>();
  for (const file of await listFiles(inputs)) {
    const documents = await readDocuments(file);
    const manifests = documents.filter((each) => !(file.found && isOtherData(each)));
    if (manifests.length < documents.length) passedOver.add(file.name);
    for (const object of manifests.flatMap((each) => flattenObjects(each, file))) {
      const shape = isInjectorConfig(object) ? configShapeOf(injectorConfigMaps) : wantedAs(object, wanted, file);
      if (!shape) continue;
      const valid = validateObject(object, shape, file);
      entryOf(parts, shape.part, () => new Map()).set(`${shape.group}/${shape.kind}/${keyOf(valid)}`, valid);
    }
  }
  const entries = [...meshParts, 'configuration' as const].map((part) => [
    part,
    [...(parts.get(part)?.values() ?? [])],
  ]);
  return { mesh: Object.fromEntries(entries), passedOver: [...passedOver] };
}

const ruleFile = z.strictObject({ rules });

/** Reads files of rules, in which each document has a list `rules`. Of two rules with one name the later one counts. */
export async function loadRules(inputs: SourceFiles): Promise<MeshRules> {
  const byName = new Map<string, MeshRules[number]>();
  const problems: Problem[] = [];
  for (const file of await listFiles(inputs)) {
    const parsed = await parseFile(file);
    problems.push(...parsed.problems);
    if (parsed.documents.length + parsed.problems.length === 0)
      problems.push({ file: file.name, message: 'holds no rules' });
    for (const document of parsed.documents) {
      const { value, mistakes = [] } = isMapping(document.value)
        ? check(ruleFile, document.value, document.spelling)
        : { mistakes: [{ path: [], message: 'must be a mapping, with the list under "rules:"' }] };
      problems.push(...mistakes.map((mistake) => problemInDocument(document, mistake)));
      for (const rule of value?.rules ?? []) byName.set(rule.name, rule);
    }
  }
  if (problems.length > 0) throw new InvalidInput(problems);
  return [...byName.values()];
}
