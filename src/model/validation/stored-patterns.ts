import { isInvalidPattern } from '../expressions/pattern.ts';
import { formatPath } from '../reporting/wording.ts';
import type { ResourceType } from '../resources/resource.ts';
import { checkAsGiven } from './schema-errors.ts';

/** Returns the first pattern in a stored spec that RE2 cannot read. Format 1 allowed those, and validation no longer does. */
export function invalidPatternIn(type: ResourceType, spec: unknown): string | undefined {
  if (!JSON.stringify(spec).includes('matches')) return undefined;
  const mistake = checkAsGiven(type.spec, spec).mistakes?.find(isInvalidPattern);
  return mistake && `${formatPath(['spec', ...mistake.path])} ${mistake.message}`;
}
