// docs/limits.md states these.
const deepestNesting = 200;
const mostAddedValues = 2_000_000;
const mostAddedCharacters = 64 * 1024 * 1024;

export const tooDeep = `it is nested more than ${deepestNesting} levels deep, or an alias contains itself`;

const keyLengthOf = (value: object): number =>
  Array.isArray(value) ? 0 : Object.keys(value).reduce((total, key) => total + key.length, 0);

/**
 * Gives a check for the documents of one YAML text, which throws if they are too deep or their aliases add too much.
 * A parser shares what an alias names, so a small text parses quickly and grows only in whatever walks it next.
 */
export function expansionGuard(text: string): (document: unknown) => void {
  // Without aliases, no text gives more values or characters than it is long.
  let valuesLeft = text.length + mostAddedValues;
  let charactersLeft = text.length + mostAddedCharacters;
  function walk(value: unknown, depth: number): void {
    if (typeof value === 'string') charactersLeft -= value.length;
    if (--valuesLeft < 0 || charactersLeft < 0)
      throw new Error('its aliases add more than 2,000,000 values or 64 MiB of text');
    if (typeof value !== 'object' || value === null) return;
    if (depth > deepestNesting) throw new Error(tooDeep);
    charactersLeft -= keyLengthOf(value);
    for (const item of Object.values(value)) walk(item, depth + 1);
  }
  return (document) => walk(document, 1);
}
