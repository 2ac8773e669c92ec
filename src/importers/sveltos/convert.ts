import type { AddonSpec } from '../../changes/addon/spec/schema.ts';
import type { Conversion, ConversionContext } from '../../load/converter.ts';
import type { Entry } from '../../load/documents.ts';
import type { FieldPath, Resource } from '../../model/resources/resource.ts';
import { type Place, Report } from '../report.ts';
import { convertCluster } from './clusters.ts';
import { convertOrder } from './order.ts';
import { convertProfile, convertPromotion } from './profiles.ts';
import { Alongside } from './references.ts';

const converters = new Map([
  ['ClusterProfile', convertProfile],
  ['Profile', convertProfile],
  ['ClusterPromotion', convertPromotion],
  ['SveltosCluster', convertCluster],
]);

export function convertSveltos(
  documents: readonly Entry[],
  { referable, resources: native }: ConversionContext,
): Conversion {
  const report = new Report();
  const alongside = new Alongside(referable);
  const results = documents.flatMap((entry) => {
    const place = report.in(entry);
    const convert = converters.get(Object(entry.value).kind);
    if (!convert)
      return place.at('kind').refuse(`is not supported; Sluice converts ${[...converters.keys()].join(', ')}`) ?? [];
    const before = report.problems.length;
    const resources = convert(place, alongside);
    return report.problems.length > before ? [] : resources.map((resource) => ({ resource, place }));
  });
  const isAddon = (resource: Resource): resource is Resource<AddonSpec> => resource.kind === 'Addon';
  const addons = [...native, ...results.map(({ resource }) => resource)].filter(isAddon);
  for (const { resource, place } of results) if (isAddon(resource)) convertOrder(resource, addons, contentOf(place));
  const { problems, findings } = report;
  return {
    entries: results.map(({ resource, place }) => standingFor(place, resource)),
    used: alongside.used,
    problems,
    findings,
  };
}

const contentOf = (place: Place): Place =>
  Object(place.entry.value).kind === 'ClusterPromotion' ? place.at('spec', 'profileSpec') : place.at('spec');

/** Most fields keep their names, so a later mistake is found on the right line, or else on the nearest. */
function standingFor(place: Place, resource: Resource): Entry {
  const { file, lineOf } = place.entry;
  const original = ([first = '', ...rest]: FieldPath): FieldPath =>
    first === 'spec' && resource.kind === 'Addon' ? [...contentOf(place).path, ...rest] : [first, ...rest];
  return {
    file,
    value: JSON.parse(JSON.stringify(resource)),
    lineOf: (path) => lineOf(original(path)),
    spelling: () => undefined,
    numbers: () => [],
  };
}
