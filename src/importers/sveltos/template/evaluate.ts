// Runs a Go template as far as it is the same for all clusters, and leaves the rest as lookups.
import type { Pipeline, Term } from '../../../helm/release/values/template-syntax.ts';
import { messageOf } from '../../../model/reporting/errors.ts';
import { fieldOf, isTrue, type Scope, templateFunctions, textOf } from './functions.ts';
import { clusterObject, Lookup } from './lookup.ts';
import { type Action, type Node, parseNodes } from './syntax.ts';

/** A `range` over a list in the cluster's variables. In `body`, CEL knows the item by the name `item`. */
export interface Loop {
  readonly list: string;
  readonly item: string;
  readonly body: readonly Piece[];
}

export type Piece = string | Lookup | Loop;

/** An action that cannot be converted. Its message quotes only the template. */
export class UnsupportedAction extends Error {}

/** The variables, with `.` among them. A block gets its own, through which it can assign to the outer ones. */
type Variables = ReadonlyMap<string, { value: unknown }>;

class Evaluation {
  readonly #scope: Scope;
  #loops = 0;

  constructor(scope: Scope) {
    this.#scope = scope;
  }

  block(nodes: readonly Node[], outer: Variables, own: [string, unknown][] = []): Piece[] {
    const variables = new Map([...outer, ...own.map(([name, value]) => [name, { value }] as const)]);
    return nodes.flatMap((node) => {
      try {
        return typeof node === 'string' ? node : this.#action(node, variables);
      } catch (error) {
        // The subclasses of Error are signals to the caller, or have been explained already.
        if (Object(error).constructor !== Error) throw error;
        throw new UnsupportedAction(`${Object(node).written} is not supported: ${messageOf(error)}`);
      }
    });
  }

  #action(action: Action, variables: Map<string, { value: unknown }>): Piece[] {
    const { is, pipeline, body, otherwise } = action;
    const value = this.#pipeline(pipeline, variables);
    const [name] = pipeline.variables;
    if (is === 'range') return this.#range(action, value, variables);
    if (is === 'print' && name !== undefined) {
      const existing = pipeline.declares ? undefined : variables.get(name);
      variables.set(name, Object.assign(existing ?? {}, { value }));
      return [];
    }
    if (is === 'print') return [value instanceof Lookup ? this.#used(value) : textOf(value)];
    const named = pipeline.variables.map((each): [string, unknown] => [each, value]);
    if (!isTrue(value, this.#scope)) return this.block(otherwise, variables, named);
    return this.block(body, variables, is === 'with' ? [...named, ['.', value]] : named);
  }

  #used(lookup: Lookup): Lookup {
    const { cel, type } = lookup.fields;
    if (type === 'labels') throw new Error('it gives no text');
    if (cel.includes('cluster.vars')) this.#scope.onVariable(cel);
    return lookup;
  }

  #range({ pipeline, body, otherwise }: Action, over: unknown, variables: Variables): Piece[] {
    const [itemName, keyName] = pipeline.variables.toReversed();
    const bodyFor = (key: unknown, item: unknown): Piece[] =>
      this.block(body, variables, [
        ['.', item],
        [itemName ?? '.', item],
        [keyName ?? '', key],
      ]);
    if (over instanceof Lookup) {
      if (over.fields.type !== 'variable' || keyName || otherwise.length > 0)
        throw new Error("a range over the cluster's data may only go through a list, without an index or an else");
      this.#loops += 1;
      const item = this.#loops > 1 ? `item${this.#loops}` : 'item';
      const list = this.#used(over).fields.cel;
      return [{ list, item, body: bodyFor(undefined, new Lookup({ cel: item, type: 'variable' })) }];
    }
    const entries = Array.isArray(over)
      ? [...over.entries()]
      : Object.entries(over ?? {}).sort(([a], [b]) => (a < b ? -1 : 1));
    return entries.length > 0 ? entries.flatMap(([key, item]) => bodyFor(key, item)) : this.block(otherwise, variables);
  }

  #pipeline({ commands }: Pipeline, variables: Variables): unknown {
    const run = (piped: unknown[], [head, ...rest]: readonly Term[]): unknown[] => {
      const args = [...rest.map((term) => this.#term(term, variables)), ...piped];
      const call = head?.is === 'word' && templateFunctions.get(head.text);
      if (call) return [call(args, this.#scope)];
      const value = head && this.#term(head, variables);
      if (args.length > 0) throw new Error('it passes arguments to what is no function');
      return [value];
    };
    return commands.reduce(run, [])[0];
  }

  #term(term: Term, variables: Variables): unknown {
    if (term.is === 'variable' || term.is === 'group') {
      const start = term.is === 'group' ? this.#pipeline(term.pipeline, variables) : variables.get(term.name)?.value;
      return term.fields.reduce(requiredField, start);
    }
    if (term.is === 'text') return term.text;
    if (/^(true|false|-?(0|[1-9]\d*)(\.\d+)?)$/.test(term.text)) return JSON.parse(term.text);
    throw new Error(`the functions that can be converted are ${[...templateFunctions.keys()].join(', ')}`);
  }
}

function requiredField(value: unknown, key: string): unknown {
  const field = fieldOf(value, key);
  if (field === undefined) throw new Error(`Sluice has nothing for .${key} there`);
  return field;
}

/** Throws Undecided, whatever the scope throws, or an error that says what cannot be converted. */
export const evaluateTemplate = (template: string, scope: Scope, dot: unknown = { Cluster: clusterObject }): Piece[] =>
  new Evaluation(scope).block(parseNodes(template), new Map(), [
    ['.', dot],
    ['$', dot],
  ]);
