import { InvalidInput } from '../reporting/errors.ts';
import { suggest } from '../reporting/wording.ts';
import { defaultFleet, type FleetSpec, fleetLabel } from '../resources/fleet.ts';
import type { Resource } from '../resources/resource.ts';
import type { Selector } from './selector.ts';

/** Returns a selector for the clusters that a path such as `retail/Critical` names. Throws InvalidInput. */
export function selectorOfPath(path: string, fleets: readonly Resource<FleetSpec>[]): Selector {
  const [name = '', ...values] = path.replace(/\/$/, '').split('/');
  const names = [...new Set([...fleets.map(({ metadata }) => metadata.name), defaultFleet])];
  if (!names.includes(name)) throw new InvalidInput(`there is no fleet "${name}"; ${suggest(name, names)}`);
  const levels = fleets.find(({ metadata }) => metadata.name === name)?.spec?.levels ?? [];
  const labels = values.map((value, depth) => {
    const level = levels[depth];
    if (!level) {
      const all = levels.map(({ label }) => label).join(', ') || 'none';
      throw new InvalidInput(`"${path}" goes deeper than the levels of Fleet ${name}, which are: ${all}`);
    }
    if (!level.values.includes(value)) {
      throw new InvalidInput(`${level.label} cannot be "${value}" in Fleet ${name}; ${suggest(value, level.values)}`);
    }
    return [level.label, value];
  });
  return { matchLabels: { [fleetLabel]: name, ...Object.fromEntries(labels) } };
}
