import type { AddonSpec } from '../../changes/addon/spec/schema.ts';
import type { Conversion, ConversionContext } from '../../load/converter.ts';
import type { ParsedDocument } from '../../load/documents.ts';
import type { FieldPath, Resource } from '../../model/resources/resource.ts';
import { distinctProblems } from '../output/findings.ts';
import { groupsInOrder } from '../output/groups.ts';
import { type FieldLocation, ImportReport } from '../report.ts';
import { convertCluster } from './clusters.ts';
import { convertOrder } from './order.ts';
import { convertProfile, convertPromotion } from './profiles.ts';
import { ReferableObjects } from './references.ts';
import type { Surroundings } from './resolver.ts';

type Converter = (location: FieldLocation, surroundings: Surroundings) => Resource[] | Promise<Resource[]>;

const converters = new Map<string, Converter>([
  ['ClusterProfile', convertProfile],
  ['Profile', convertProfile],
  ['ClusterPromotion', convertPromotion],
  ['SveltosCluster', convertCluster],
]);

export interface ConvertedResource {
  readonly resource: Resource;
  readonly location: FieldLocation;
}

/** Returns the resources of the documents that have no problem. `native` are Sluice's own resources beside them. */
export async function convertDocuments(
  documents: readonly ParsedDocument[],
  report: ImportReport,
  surroundings: Surroundings,
  native: readonly Resource[],
): Promise<ConvertedResource[]> {
  const results: ConvertedResource[] = [];
  for (const document of documents) {
    const location = report.in(document);
    const before = report.problems.length;
    const convert = converters.get(Object(document.value).kind);
    if (!convert) location.at('kind').refuse(`is not supported; Sluice converts ${[...converters.keys()].join(', ')}`);
    const resources = (await convert?.(location, surroundings)) ?? [];
    if (report.problems.length === before) results.push(...resources.map((resource) => ({ resource, location })));
  }
  const isAddon = (resource: Resource): resource is Resource<AddonSpec> => resource.kind === 'Addon';
  const addons = [...native, ...results.map(({ resource }) => resource)].filter(isAddon);
  for (const { resource, location } of results)
    if (isAddon(resource)) convertOrder(resource, addons, contentOf(location));
  return results.map(({ resource, location }) => ({ resource: JSON.parse(JSON.stringify(resource)), location }));
}

/** Converts the documents that the loader has found among the files of `apply` or `plan`. */
export async function convertSveltos(
  documents: readonly ParsedDocument[],
  { referable: objects, resources, tree }: ConversionContext,
): Promise<Conversion> {
  const report = new ImportReport();
  const referable = new ReferableObjects(objects);
  const results = await convertDocuments(documents, report, { referable, tree, checkouts: new Map() }, resources);
  return {
    documents: results.map(({ resource, location }) => asDocument(location, resource)),
    used: referable.used,
    problems: distinctProblems(report),
    findings: groupsInOrder(report.findings, (finding) => finding).map(([first]) => first),
  };
}

const contentOf = (location: FieldLocation): FieldLocation =>
  Object(location.document.value).kind === 'ClusterPromotion'
    ? location.at('spec', 'profileSpec')
    : location.at('spec');

/**
 * Gives a converted resource the lines of its original. Most fields keep their names, so a mistake that the loader
 * finds later is reported on the right line, or else on the nearest.
 */
function asDocument(location: FieldLocation, resource: Resource): ParsedDocument {
  const { file, lineOf } = location.document;
  const original = ([first = '', ...rest]: FieldPath): FieldPath =>
    first === 'spec' && resource.kind === 'Addon' ? [...contentOf(location).path, ...rest] : [first, ...rest];
  return {
    file,
    value: resource,
    lineOf: (path) => lineOf(original(path)),
    spelling: () => undefined,
    numbers: () => [],
  };
}
