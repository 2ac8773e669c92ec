// Sums up how a CRD changes. Its schema has thousands of lines, of which most are descriptions.
import type { DefinitionDifference } from '../../../model/reporting/difference.ts';
import { sameJson } from '../../../model/values/digest.ts';
import { isMapping, type Mapping } from '../../../model/values/merge.ts';
import type { RenderedObject } from '../../manifest.ts';

const mappingIn = (value: unknown): Mapping => (isMapping(value) ? value : {});

function versionsOf(definition: RenderedObject | undefined): Map<string, Mapping> {
  const { versions } = mappingIn(definition?.spec);
  return new Map((Array.isArray(versions) ? versions.map(mappingIn) : []).map((each) => [String(each.name), each]));
}

/** Returns the kind that a CRD defines, as kubectl takes it. */
export function definedKindOf(definition: RenderedObject | undefined): string {
  const { names, group } = mappingIn(definition?.spec);
  return `${mappingIn(names).kind}.${group}`;
}

/** Returns the schemas within a schema, by the step that leads to each in a path. */
function partsOf({ properties, items, additionalProperties }: Mapping): Map<string, Mapping> {
  const parts = new Map(Object.entries(mappingIn(properties)).map(([key, part]) => [`.${key}`, mappingIn(part)]));
  if (isMapping(items)) parts.set('[]', items);
  if (isMapping(additionalProperties)) parts.set('.*', additionalProperties);
  return parts;
}

/** Returns the keywords, such as `type` and `required`, in which two schemas differ apart from their parts. */
const changedKeywords = (before: Mapping, after: Mapping): string[] =>
  Object.keys({ ...before, ...after }).filter((keyword) => {
    const holdsParts = /^(properties|items|additionalProperties)$/.test(keyword);
    const ownOf = (schema: Mapping) => (holdsParts && isMapping(schema[keyword]) ? undefined : schema[keyword]);
    return keyword !== 'description' && !sameJson(ownOf(before), ownOf(after));
  });

export interface DefinitionSummary extends DefinitionDifference {
  /** How many descriptions change. */
  readonly descriptions: number;
}

/** Compares the versions of two CRDs, and the fields of the versions that both have. Either may be undefined. */
export function summarizeDefinition(
  before: RenderedObject | undefined,
  after: RenderedObject | undefined,
): DefinitionSummary {
  const [old, next] = [versionsOf(before), versionsOf(after)];
  const fields: DefinitionDifference['fields'] = { added: [], removed: [], changed: [] };
  let descriptions = 0;
  const visit = (version: string, path: string, was: Mapping | undefined, is: Mapping | undefined): void => {
    const title = `${version} ${path.replace(/^\./, '') || '(root)'}`;
    if (!was || !is) return void fields[was ? 'removed' : 'added'].push(title);
    if (was.description !== is.description) descriptions++;
    const keywords = changedKeywords(was, is);
    if (keywords.length > 0) fields.changed.push(`${title} (${keywords.sort().join(', ')})`);
    const [oldParts, newParts] = [partsOf(was), partsOf(is)];
    for (const step of [...new Set([...oldParts.keys(), ...newParts.keys()])].sort())
      visit(version, path + step, oldParts.get(step), newParts.get(step));
  };
  const schemaOf = (version: Mapping | undefined) => mappingIn(mappingIn(version?.schema).openAPIV3Schema);
  for (const [name, version] of next) if (old.has(name)) visit(name, '', schemaOf(old.get(name)), schemaOf(version));
  const versions = {
    added: [...next.keys()].filter((name) => !old.has(name)),
    removed: [...old.keys()].filter((name) => !next.has(name)),
  };
  return { kind: definedKindOf(after ?? before), versions, fields, descriptions };
}

/** Returns what the summary does not cover: the CRD without its schemas, and with only the versions that `other` has too. */
export function withoutSchemas(definition: RenderedObject, other: RenderedObject): RenderedObject {
  const theirs = versionsOf(other);
  const versions = [...versionsOf(definition)]
    .filter(([name]) => theirs.has(name))
    .map(([name, { schema: _, name: __, ...rest }]) => [name, rest]);
  return { ...definition, spec: { ...mappingIn(definition.spec), versions: Object.fromEntries(versions) } };
}
