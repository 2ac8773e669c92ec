import type { Labelled } from '../model/expressions/expression.ts';
import { SubstitutionError, substituteInText } from '../model/expressions/substitution.ts';

/** Replaces each `${{ CEL }}` by its escaped value. `encode` also gets all the text that comes before it. */
function fill(template: string, cluster: Labelled, encode: (value: string, before: string) => string): string {
  return template.split(/(\$\$\{\{|\$\{\{.*?\}\})/s).reduce((before, piece) => {
    const text = substituteInText(piece, cluster);
    return before + (piece.startsWith('${{') ? encode(text, before) : text);
  }, '');
}

export const fillText = (template: string, cluster: Labelled): string => fill(template, cluster, (value) => value);

export const fillUrl = (template: string, cluster: Labelled): string =>
  fill(template, cluster, (value) => {
    // Even when percent-encoded, these would move along the path.
    if (/^\.\.?$/.test(value)) throw new SubstitutionError(`"${value}" cannot be placed in a URL`);
    return encodeURIComponent(value);
  });

/** This matches a whole string or comment of PromQL, or else the quote of a string that is still open. */
const quoting = /"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|`[^`]*`|#[^\n]*|["'`]/gs;

function openStringAt(before: string): { quote: string; isRegex: boolean } | undefined {
  for (const { 0: token, index } of before.matchAll(quoting)) {
    if (/^["'`]$/.test(token)) return { quote: token, isRegex: /[=!]~\s*$/.test(before.slice(0, index)) };
  }
  return undefined;
}

/**
 * Fills the placeholders of a PromQL query. In a string a value stays text, and after `=~` or `!~` it matches only
 * itself. Elsewhere it must be one word.
 */
export const fillQuery = (template: string, cluster: Labelled): string =>
  fill(template, cluster, (value, before) => {
    const { quote, isRegex } = openStringAt(before) ?? {};
    const text = isRegex ? value.replaceAll(/[\\.+*?()|[\]{}^$]/g, '\\$&') : value;
    if (quote === '"' || quote === "'") {
      return text.replaceAll('\\', '\\\\').replaceAll(quote, `\\${quote}`).replaceAll('\n', '\\n');
    }
    if (quote ? !text.includes(quote) : /^([\w:]+|-?\d+\.?\d*)$/.test(text)) return text;
    throw new SubstitutionError(`"${value}" can be placed in a query only between double or single quotes`);
  });
