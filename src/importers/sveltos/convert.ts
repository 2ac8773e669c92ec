import type { AddonSpec } from '../../changes/addon/spec/schema.ts';
import type { Conversion, ConversionContext } from '../../load/converter.ts';
import type { ParsedDocument } from '../../load/documents.ts';
import type { FieldPath, Resource } from '../../model/resources/resource.ts';
import { type FieldLocation, ImportReport } from '../report.ts';
import { convertCluster } from './clusters.ts';
import { convertOrder } from './order.ts';
import { convertProfile, convertPromotion } from './profiles.ts';
import { ReferableObjects } from './references.ts';

const converters = new Map([
  ['ClusterProfile', convertProfile],
  ['Profile', convertProfile],
  ['ClusterPromotion', convertPromotion],
  ['SveltosCluster', convertCluster],
]);

export function convertSveltos(
  documents: readonly ParsedDocument[],
  { referable: objects, resources: native }: ConversionContext,
): Conversion {
  const report = new ImportReport();
  const referable = new ReferableObjects(objects);
  const results = documents.flatMap((document) => {
    const location = report.in(document);
    const convert = converters.get(Object(document.value).kind);
    if (!convert)
      return location.at('kind').refuse(`is not supported; Sluice converts ${[...converters.keys()].join(', ')}`) ?? [];
    const before = report.problems.length;
    const resources = convert(location, referable);
    return report.problems.length > before ? [] : resources.map((resource) => ({ resource, location }));
  });
  const isAddon = (resource: Resource): resource is Resource<AddonSpec> => resource.kind === 'Addon';
  const addons = [...native, ...results.map(({ resource }) => resource)].filter(isAddon);
  for (const { resource, location } of results)
    if (isAddon(resource)) convertOrder(resource, addons, contentOf(location));
  const { problems, findings } = report;
  return {
    documents: results.map(({ resource, location }) => asDocument(location, resource)),
    used: referable.used,
    problems,
    findings,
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
    value: JSON.parse(JSON.stringify(resource)),
    lineOf: (path) => lineOf(original(path)),
    spelling: () => undefined,
    numbers: () => [],
  };
}
