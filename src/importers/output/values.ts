import { looksSecret, mapScalars, type StringOrNumber } from '../../model/secrets/secret-values.ts';
import { sameJson } from '../../model/values/digest.ts';
import { isMapping, type Mapping } from '../../model/values/merge.ts';

/**
 * Returns what all the mappings have in common. Merging a mapping's `remainingValues` into it gives that mapping again.
 */
export function commonValues([first = {}, ...others]: readonly Mapping[]): Mapping {
  const entries = Object.entries(first).flatMap(([key, value]) => {
    const theirs = others.map((each) => (Object.hasOwn(each, key) ? each[key] : undefined));
    if (theirs.every((each) => each !== undefined && sameJson(each, value))) return [[key, value]];
    const inner = isMapping(value) && theirs.every(isMapping) ? commonValues([value, ...theirs]) : {};
    return Object.keys(inner).length > 0 ? [[key, inner]] : [];
  });
  return Object.fromEntries(entries);
}

/** Returns what `values` has beyond `base`, which must be a part of it. */
export function remainingValues(values: Mapping, base: Mapping): Mapping {
  const entries = Object.entries(values).flatMap(([key, value]) => {
    if (!Object.hasOwn(base, key)) return [[key, value]];
    const below = base[key];
    return isMapping(value) && isMapping(below) && !sameJson(value, below)
      ? [[key, remainingValues(value, below)]]
      : [];
  });
  return Object.fromEntries(entries);
}

/** A text shorter than this is likely to occur in a Secret's data by chance. */
const shortestPart = 6;

export interface SecretEvidence {
  /** The data of the Secrets that the release has rendered. */
  readonly inSecrets: readonly string[];
  /** Values in which a detector has found a credential. */
  readonly detected: ReadonlySet<string>;
}

const secretMark = Symbol('secret');

const hasMark = (value: unknown): boolean =>
  value === secretMark || (typeof value === 'object' && value !== null && Object.values(value).some(hasMark));

/** Separates the values of an installed release that may be secret from the others. */
export function splitSecretValues(values: Mapping, { inSecrets, detected }: SecretEvidence): SplitValues {
  const isInSecret = (text: string): boolean =>
    text.length < shortestPart
      ? text !== '' && inSecrets.includes(text)
      : // A chart may take a value in base64, and put it into a Secret's `data` as it is.
        inSecrets.some((data) => data.includes(text) || Buffer.from(data).toString('base64') === text);
  return splitValues(
    values,
    (scalar, keys) => looksSecret(scalar, keys) || detected.has(String(scalar)) || isInSecret(String(scalar)),
  );
}

interface SplitValues {
  readonly plain: Mapping;
  readonly secret: Mapping;
}

/**
 * Separates the secret values from the others. A list stays whole, since merging replaces lists. A value that would
 * replace one of `below` counts as secret too.
 */
export function splitValues(
  values: Mapping,
  isSecret: (scalar: StringOrNumber, keys: readonly string[]) => boolean,
  below: Mapping = {},
): SplitValues {
  const marked = mapScalars(values, (scalar, keys) => (isSecret(scalar, keys) ? secretMark : scalar));
  return splitByMarks(values, markReplacements(marked, below) as Mapping);
}

function markReplacements(value: unknown, below: unknown): unknown {
  if (!isMapping(value) || !isMapping(below)) return secretMark;
  return Object.fromEntries(
    Object.entries(value).map(([key, part]) => [
      key,
      Object.hasOwn(below, key) ? markReplacements(part, below[key]) : part,
    ]),
  );
}

function splitByMarks(values: Mapping, marked: Mapping): SplitValues {
  const [plain, secret]: [[string, unknown][], [string, unknown][]] = [[], []];
  for (const [key, value] of Object.entries(values)) {
    const marks = marked[key];
    if (!hasMark(marks)) plain.push([key, value]);
    else if (!isMapping(value) || !isMapping(marks)) secret.push([key, value]);
    else {
      const inner = splitByMarks(value, marks);
      if (Object.keys(inner.plain).length > 0) plain.push([key, inner.plain]);
      secret.push([key, inner.secret]);
    }
  }
  return { plain: Object.fromEntries(plain), secret: Object.fromEntries(secret) };
}
