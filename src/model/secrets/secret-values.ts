import { isMapping } from '../values/merge.ts';

/*
 * Tells which of a chart's values may be secret. Nothing in a chart says so, and to miss a password costs more than to
 * hide a harmless value, so every rule here errs toward secret.
 */

/** `adminPassword`, `admin_password` and `ADMIN-PASSWORD` all give "admin password". */
const wordsOf = (key: string): string =>
  key
    .replaceAll(/(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])/g, ' ')
    .replaceAll(/[^a-z0-9]+/gi, ' ')
    .trim()
    .toLowerCase();

const anyOf = (...patterns: string[]): RegExp => new RegExp(patterns.join('|'));

const secretWord = anyOf(
  // These count anywhere in a key, since some charts run words together, as in `accesskeysecret`.
  'pass ?(w|phrase|code)|secret|token|credential|licen[cs]e|authorization|auth ?(value|header)|cookie',
  'kube ?config|docker ?(config|cfg)|conn(ection)? ?str|key ?(tab|store)|accesskey|external ?id',
  '(db|root|admin|bind|require|master)(pass|pw|auth)\\b',
  // These are short enough to be part of another word.
  '\\b(pass|pwd?|creds?|auth|bearer|jwt|dsn|salt|pepper|seed|pin|psk|pat|sas|otp|hmac|signature|community)\\d*\\b',
  // As in `apiKey` and `serverkey`, but not as in `topologyKey`.
  '(?<!\\b(topology|label|annotation|taint|selector|public|pub|cache|partition) ?)keys?\\d*\\b',
);

/** A webhook's URL is a secret, because whoever has it can post to it. */
const webhook = /(hooks?|slack api|receiver) ?(ur[il]s?|address)$|webhooks?$/;

/** Matches a key that only says where a secret is or how it is used, as `secretName` and `tokenTTL` do. */
const describesSecret =
  /^(existing|use existing)\b|pull secrets?$|\b(names?|namespaces?|refs?|paths?|files?|filename|dir|directory|type|kind|mode|method|provider|policy|class|algorithm|format|size|length|ttl|timeout|seconds|duration|interval|expiration|lifetime|port|host|ur[il]|endpoint|audience|enabled|disabled|required|create|reload|generation|networks|cidrs?|labels|annotations)$/;

function namesSecret(key: string): boolean {
  const words = wordsOf(key);
  return webhook.test(words) || (secretWord.test(words) && !describesSecret.test(words));
}

/** Matches a key under which every value is secret, whatever its own key is. */
const holdsSecrets =
  /secret|(?<!in)secure|credential|passw|headers$|\b(creds|tokens|keys|users|accounts)$|^(string data|basic auth)$/;

/** Matches a key under which `key` is the name of a label or of an entry in a Secret. */
const selectsByKey =
  /\b(refs?|tolerations|taints?|match expressions|match fields|selector|items|requirements)$|^existing\b/;

function hasSecretKey(keys: readonly string[]): boolean {
  const [own = '', ...above] = keys.map(wordsOf).toReversed();
  if (own === 'key' && above.some((words) => selectsByKey.test(words))) return false;
  if (namesSecret(own)) return true;
  const nearest = [own, ...above].find((words) => describesSecret.test(words) || holdsSecrets.test(words));
  return nearest !== undefined && !describesSecret.test(nearest);
}

/**
 * Matches a setting inside a text: `password=x` in a URL or an argument, `password: x`, `password = x`, `--password x`.
 */
const setting =
  /(?<![\w.-])([\w.-]+)(?:\\?["'])?(?:=|[ \t]+=[ \t]*|:[ \t]*)(?=\S)|^[ \t]*([\w.-]+)[ \t]+(?=\S)|(?<!\S)--([\w.-]+)[ \t]+(?=[^\s-])/gm;

/** Matches a login in a URL or in a MySQL address, an Authorization header, a private key, and a password's hash. */
const secretForms =
  /:\/\/[^\s/@]+@|:[^\s:@]+@\w+\(|\b(Bearer|Basic) \S{8}|PRIVATE KEY|\$(2[abxy]|[156]|apr1|argon2\w*)\$/;

const uuid = /\b[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}\b/i;
const identifiesCode = /\b(digest|sha\d*|checksum|tag|image|version|commit|revision)$/;

/**
 * Detects generated keys, which switch between lower case, upper case and digits at nearly every second character.
 * Words seldom do.
 */
function looksRandom(text: string): boolean {
  const runs = text.replaceAll(/sha256:[0-9a-f]{64}/g, '').match(/[\w+/-]{16,}/g) ?? [];
  const changesIn = (run: string): number => run.match(/[a-z](?=[A-Z\d])|[A-Z](?=\d)|\d(?=[a-zA-Z])/g)?.length ?? 0;
  return uuid.test(text) || runs.some((run) => changesIn(run) >= run.length / 5);
}

function hasSecretText(text: string, key: string): boolean {
  const settings = new Set(Array.from(text.matchAll(setting), (match) => match[1] ?? match[2] ?? match[3] ?? ''));
  return (
    secretForms.test(text) ||
    [...settings].some(namesSecret) ||
    (!identifiesCode.test(wordsOf(key)) && looksRandom(text))
  );
}

/** Matches the value of a setting: a quoted text, or else one word, after any scheme such as Bearer. */
const settingValue = /\\?(["'])(?<quoted>(?:\\.|(?!\1).)*)\1|(?:(?:Bearer|Basic) )?\S+/dy;

/** These match the same forms as `secretForms`, each with the secret itself as its first group. */
const secretParts = [
  /:\/\/(?:[^\s/@:]*:)?([^\s/]+)@/dg,
  /(?<!\S)[^\s:]*:([^\s@]+)@\w+\(/dg,
  /\b(?:Bearer|Basic) (\S{8,})/dg,
  /PRIVATE KEY(?: BLOCK)?-----([\w\s+/=:,\\]*)/dg,
  /(\$(?:2[abxy]|[156]|apr1|argon2\w*)\$\S+)/dg,
];

type TextRange = [start: number, end: number];

/** Returns the parts of a text, such as a log, that may be secret. */
export function secretRangesIn(text: string): TextRange[] {
  const ranges: TextRange[] = [];
  let valueEnd = 0;
  for (const match of text.matchAll(setting)) {
    settingValue.lastIndex = match.index + match[0].length;
    if (settingValue.lastIndex < valueEnd || !namesSecret(match[1] ?? match[2] ?? match[3] ?? '')) continue;
    const indices = settingValue.exec(text)?.indices;
    const range = indices?.groups?.quoted ?? indices?.[0];
    if (range) ranges.push(range);
    valueEnd = range?.[1] ?? valueEnd;
  }
  for (const { indices } of secretParts.flatMap((pattern) => [...text.matchAll(pattern)]))
    if (indices?.[1]) ranges.push(indices[1]);
  for (const { 0: run, index } of text.matchAll(/(?:sha256:)?[\w+/-]{16,}=*/g))
    if (looksRandom(run)) ranges.push([index, index + run.length]);
  return ranges;
}

export type StringOrNumber = string | number;

/** Returns whether a value may be secret. `keys` lead to the value, outermost first. */
export function looksSecret(value: StringOrNumber, keys: readonly string[]): boolean {
  const key = keys.at(-1) ?? '';
  if (typeof value === 'number') return namesSecret(key);
  return !/^(true|false)?$/.test(value) && (hasSecretKey(keys) || hasSecretText(value, key));
}

/**
 * Replaces each string and number in `value` with what `change` returns. The last of `keys` is the value's name: for
 * the `value` of an environment variable that is the variable's name, and for an argument it is the flag before it.
 */
export function mapScalars(
  value: unknown,
  change: (scalar: StringOrNumber, keys: readonly string[]) => unknown,
  keys: readonly string[] = [],
): unknown {
  if (typeof value === 'string' || typeof value === 'number') return change(value, keys);
  if (Array.isArray(value)) {
    const flagBefore = (index: number): string[] => /^--?[\w.-]+$/.exec(String(value[index - 1])) ?? [];
    return value.map((item, index) => mapScalars(item, change, [...keys, ...flagBefore(index)]));
  }
  if (!isMapping(value)) return value;
  const name = value.name ?? value.key;
  const nameOf = (key: string): string => (key === 'value' && typeof name === 'string' ? name : key);
  return Object.fromEntries(
    Object.entries(value).map(([key, part]) => [key, mapScalars(part, change, [...keys, nameOf(key)])]),
  );
}

/** Returns the values in `value` that may be secret. Of a text that only contains secrets, it returns those parts. */
export function secretValuesIn(value: unknown): string[] {
  const found: string[][] = [];
  mapScalars(value, (scalar, keys) => {
    const text = String(scalar);
    if (!looksSecret(scalar, keys)) return;
    found.push(hasSecretKey(keys) ? [text] : secretRangesIn(text).map((range) => text.slice(...range)));
  });
  return found.flat();
}
