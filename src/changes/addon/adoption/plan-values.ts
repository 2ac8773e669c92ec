import { sameJson } from '../../../model/digest.ts';
import { isMapping, type Mapping } from '../../../model/merge.ts';

/** What all the mappings have. Merging any one's `remainder` into it gives that one again. */
export function shared([first = {}, ...others]: readonly Mapping[]): Mapping {
  const entries = Object.entries(first).flatMap(([key, value]) => {
    const theirs = others.map((each) => (Object.hasOwn(each, key) ? each[key] : undefined));
    if (theirs.every((each) => each !== undefined && sameJson(each, value))) return [[key, value]];
    const inner = isMapping(value) && theirs.every(isMapping) ? shared([value, ...theirs]) : {};
    return Object.keys(inner).length > 0 ? [[key, inner]] : [];
  });
  return Object.fromEntries(entries);
}

/** What `values` has beyond `base`, which is a part of it. */
export function remainder(values: Mapping, base: Mapping): Mapping {
  const entries = Object.entries(values).flatMap(([key, value]) => {
    if (!Object.hasOwn(base, key)) return [[key, value]];
    const below = base[key];
    return isMapping(value) && isMapping(below) && !sameJson(value, below) ? [[key, remainder(value, below)]] : [];
  });
  return Object.fromEntries(entries);
}

const secretName =
  /(passw(or)?d|passphrase|secrets?|token|credentials?|(api|access|private|secret|licen[cs]e|client)[-_]?key)$|^key$/i;
const namesAnObject = /^(existing|imagePull)/i;
/** A URL with a password, or a connection string with one. */
const holdsLogin = /^\w+:\/\/[^/]+:[^/]+@|(^|[\s;?&])(password|pwd)=[^\s;&]/i;

/** Short texts are as likely to be in a Secret by chance. */
const shortestMatch = 6;

/**
 * Parts the values that look secret, by their key or by ending up in one of the release's Secrets, from the others.
 * A list stays whole, since merging replaces lists.
 */
export function partSecrets(values: Mapping, inSecrets: readonly string[]): { plain: Mapping; secret: Mapping } {
  const looksSecret = (key: string, value: unknown): boolean => {
    if (typeof value === 'object' && value !== null) {
      // An item of an env list has its key in `name`.
      const keyOf = (inner: string): string =>
        Array.isArray(value) ? key : inner === 'value' ? String(Object(value).name) : inner;
      return Object.entries(value).some(([inner, part]) => looksSecret(keyOf(inner), part));
    }
    if ((typeof value !== 'string' && typeof value !== 'number') || value === '') return false;
    const text = String(value);
    const isNamedSo = secretName.test(key) && !namesAnObject.test(key) && (key !== 'key' || text.length > 63);
    return (
      isNamedSo ||
      holdsLogin.test(text) ||
      (text.length >= shortestMatch && inSecrets.some((each) => each.includes(text)))
    );
  };
  const [plain, secret]: [[string, unknown][], [string, unknown][]] = [[], []];
  for (const [key, value] of Object.entries(values)) {
    if (!looksSecret(key === 'value' ? String(values.name) : key, value)) plain.push([key, value]);
    else if (!isMapping(value)) secret.push([key, value]);
    else {
      const inner = partSecrets(value, inSecrets);
      if (Object.keys(inner.plain).length > 0) plain.push([key, inner.plain]);
      secret.push([key, inner.secret]);
    }
  }
  return { plain: Object.fromEntries(plain), secret: Object.fromEntries(secret) };
}
