import { canonicalJson } from '../../../model/values/digest.ts';
import { groupBy, type NonEmpty } from '../../../model/values/maps.ts';
import type { ConvertedAddon } from '../../converted.ts';
import type { FieldLocation } from '../../report.ts';
import type { GeneratedApplication } from '../application-set.ts';
import { joined, nameKey, selectorOf, sharedBy, without } from '../clusters/conditions.ts';
import { nameOfEnvironment } from './environments.ts';
import { withOverrides } from './overrides.ts';

/** An Application that has something to deliver, and the document that declares or generates it. */
export interface Deliverable extends GeneratedApplication {
  readonly spec: ConvertedAddon['spec'];
  readonly location: FieldLocation;
}

/** Returns the Applications of one addon as the output takes them: as one spec if possible, or else one for each that differs. */
export function variantsOf(
  applications: NonEmpty<Deliverable>,
): Pick<ConvertedAddon, 'environment' | 'location' | 'spec'>[] {
  const variants = applications.map(({ group, spec }) => ({ conditions: group.conditions, spec }));
  const sets = variants.map(({ conditions }) => conditions);
  const areNamed = sets.every((each) => each.get(nameKey)?.except === false);
  const single = areNamed ? undefined : withOverrides(variants);
  if (single)
    return [
      { environment: { name: 'all', selector: selectorOf(...sets) }, location: applications[0].location, spec: single },
    ];
  const shared = areNamed ? new Map() : sharedBy(joined(sets));
  return [...groupBy(applications, ({ spec }) => canonicalJson(spec)).values()].map((alike) => {
    const own = joined(alike.map(({ group }) => group.conditions));
    const name = nameOfEnvironment(own.map((each) => without(each, shared)));
    return { environment: { name, selector: selectorOf(...own) }, location: alike[0].location, spec: alike[0].spec };
  });
}
