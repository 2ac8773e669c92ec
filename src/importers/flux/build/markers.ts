// Flux substitutes variables in the text of YAML, and only then parses it. A variable whose value is secret or unknown
// is therefore given a marker as its value: a plain word, which passes through YAML and nested Kustomizations unchanged.
// The markers become placeholders at the end.
import { expressionProblem } from '../../../model/expressions/expression.ts';
import { escapePlaceholders, mapStrings } from '../../../model/expressions/substitution.ts';
import { resolveScalar } from '../../../yaml/index.ts';
import type { FieldLocation } from '../../report.ts';
import type { Reference } from '../objects.ts';

export interface MarkedVariable {
  readonly name: string;
  /** The default that this use of the variable gives. It may hold markers. */
  readonly fallback?: string;
  /** Whether the value comes from a Secret or is encrypted. */
  readonly isSecret: boolean;
  /** The Secret that has the value, if that is certain. */
  readonly secret?: Reference;
  /** Whether YAML reads this use as a string, whatever the value is. */
  readonly isQuoted?: boolean;
}

const markerSource = 'sluicevariable\\d+x';
const markers = new RegExp(`(${markerSource})`, 'g');
const quotedMarkers = new RegExp(`(["'])(${markerSource})\\1`, 'g');

export const hasMarkers = (value: unknown): boolean => (JSON.stringify(value) ?? '').search(markers) >= 0;

/** A placeholder ends at the first `}}`, so a brace in a literal is escaped. */
const celLiteral = (value: unknown): string => JSON.stringify(value).replaceAll('}', '\\x7d');

export class Markers {
  readonly #variables = new Map<string, MarkedVariable>();
  readonly #byVariable = new Map<string, string>();

  mark(variable: MarkedVariable): string {
    const key = JSON.stringify(variable);
    const marker = this.#byVariable.get(key) ?? `sluicevariable${this.#variables.size}x`;
    this.#byVariable.set(key, marker);
    this.#variables.set(marker, variable);
    return marker;
  }

  /** Records which markers stand alone in quotes. Call it before the YAML is parsed. */
  noteQuotes(yaml: string): string {
    return yaml.replace(quotedMarkers, (whole, quote: string, marker: string) => {
      const variable = this.variableOf(marker);
      return variable ? `${quote}${this.mark({ ...variable, isQuoted: true })}${quote}` : whole;
    });
  }

  /** Returns the variable of a text that is one marker and nothing else. */
  variableOf(text: string): MarkedVariable | undefined {
    return this.#variables.get(text);
  }

  variablesIn(value: unknown): MarkedVariable[] {
    return (JSON.stringify(value)?.match(markers) ?? []).flatMap((marker) => this.variableOf(marker) ?? []);
  }

  /**
   * Returns a value for a field that takes no placeholders, such as a name. A variable that has a default gets that.
   * Any other variable is refused.
   */
  withDefaults<Value>(value: Value, location: FieldLocation): Value | undefined {
    if (!hasMarkers(value)) return value;
    const fill = (text: string, at: FieldLocation): string =>
      text.replace(markers, (marker) => {
        const { name, fallback } = this.variableOf(marker) ?? {};
        if (fallback === undefined) {
          at.refuse(
            `needs the variable ${name}, which is secret or not in the files, and Sluice takes no placeholder here; write the value out, or give the ConfigMap that has it with another -f`,
          );
          return marker;
        }
        at.warn('FluxVariableUncertain', `${name} may be set in the cluster, but its default is used here.`);
        return fill(fallback, at);
      });
    const filled = mapStrings(value, (text, path) => {
      const result = fill(text, location.at(...path));
      const whole = this.variableOf(text);
      return whole && !whole.isQuoted ? resolveScalar(result) : result;
    });
    return hasMarkers(filled) ? undefined : (filled as Value);
  }

  /** Returns a value with a placeholder for each marker, and with any literal `${{` escaped. */
  withPlaceholders<Value>(value: Value, location: FieldLocation): Value | undefined {
    const replaced = mapStrings(escapePlaceholders(value), (text) => this.#placeholdersIn(text));
    const [inKey] = this.variablesIn(replaced);
    if (inKey)
      return location.refuse(
        `has the variable ${inKey.name} in a key, where Sluice fills in no placeholder; write the key out, or give the ConfigMap that has the variable with another -f`,
      );
    for (const variable of new Set(this.variablesIn(value))) this.#askFor(variable, location);
    return replaced as Value;
  }

  #askFor({ name, isSecret, fallback }: MarkedVariable, location: FieldLocation): void {
    const when = fallback === undefined ? '' : ', wherever it differs from its default';
    const caution = isSecret
      ? ' Flux reads it from a Secret, and vars are not secret: if it is a credential, put the whole value into a Secret instead.'
      : '';
    location.warn('FluxVariableNeeded', `Set ${name} under the vars of each Cluster or its Fleet${when}.${caution}`);
    for (const inner of this.variablesIn(fallback)) this.#askFor(inner, location);
  }

  #placeholdersIn(text: string): string {
    const whole = this.variableOf(text);
    if (whole?.isQuoted) return `\${{ string(${this.#expression(whole, String)}) }}`;
    if (whole) return `\${{ ${this.#expression(whole, resolveScalar)} }}`;
    return text.replace(new RegExp(`(\\$*)(${markerSource})`, 'g'), (all, dollars: string, marker: string) => {
      const variable = this.variableOf(marker);
      if (!variable) return all;
      // A `$` just before a placeholder would escape it.
      const before = dollars && `\${{ "${dollars}" }}`;
      return `${before}\${{ ${this.#expression(variable, String)} }}`;
    });
  }

  #expression({ name, fallback }: MarkedVariable, typed: (text: string) => unknown): string {
    const isReserved = expressionProblem(`cluster.vars.${name}`) !== undefined;
    if (fallback === undefined) return isReserved ? `cluster.vars["${name}"]` : `cluster.vars.${name}`;
    const parts = fallback.split(markers).filter(Boolean);
    const terms = parts.map((part) => {
      const inner = this.variableOf(part);
      if (parts.length === 1) return inner ? this.#expression(inner, typed) : celLiteral(typed(part));
      return inner ? `string(${this.#expression(inner, String)})` : celLiteral(part);
    });
    return `cluster.vars${isReserved ? `[?"${name}"]` : `.?${name}`}.orValue(${terms.join(' + ') || celLiteral(typed(''))})`;
  }
}
