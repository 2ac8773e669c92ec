import { formatPath } from '../../../model/reporting/wording.ts';
import { sameJson } from '../../../model/values/digest.ts';
import { isMapping, type Mapping } from '../../../model/values/merge.ts';

/**
 * Returns the keys of a release's `live` values that an upgrade to `desired` would drop. A key that `desired` sets to
 * anything, null included, is not dropped. Neither is one whose live value is the chart's default.
 */
export function droppedKeys(
  live: Mapping,
  desired: Mapping,
  defaults: unknown,
  path: readonly string[] = [],
): string[] {
  return Object.entries(live).flatMap(([key, value]) => {
    const [wanted, fallback] = [desired, defaults].map((values) =>
      isMapping(values) && Object.hasOwn(values, key) ? values[key] : undefined,
    );
    if (isMapping(value) && (wanted === undefined || isMapping(wanted)))
      return droppedKeys(value, wanted ?? {}, fallback, [...path, key]);
    // To helm, null removes a default. Where there is none, null changes nothing.
    return wanted !== undefined || sameJson(value, fallback ?? null) ? [] : [formatPath([...path, key])];
  });
}
