// Runs a Go template as far as it is the same for all clusters, and leaves the rest as lookups.

import { messageOf } from '../../../model/reporting/errors.ts';
import { type Operand, type Pipeline, parseTemplate, type TemplateNode } from '../../go-template.ts';
import { fieldOf, isTrue, type Scope, templateFunctions, textOf } from './functions.ts';
import { clusterObject, Lookup } from './lookup.ts';

type Action = Exclude<TemplateNode, { type: 'text' }>;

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

  block(nodes: readonly TemplateNode[], outer: Variables, own: [string, unknown][] = []): Piece[] {
    const variables = new Map([...outer, ...own.map(([name, value]) => [name, { value }] as const)]);
    return nodes.flatMap((node) => {
      try {
        return node.type === 'text' ? node.text : this.#action(node, variables);
      } catch (error) {
        // The subclasses of Error are signals to the caller, or have been explained already.
        if (Object(error).constructor !== Error) throw error;
        throw new UnsupportedAction(`${Object(node).written} is not supported: ${messageOf(error)}`);
      }
    });
  }

  #action(action: Action, variables: Map<string, { value: unknown }>): Piece[] {
    const { type, pipeline } = action;
    const value = this.#pipeline(pipeline, variables);
    const [name] = pipeline.variables;
    if (type === 'range') return this.#range(action, value, variables);
    if (type === 'print' && name !== undefined) {
      const existing = pipeline.assigns ? variables.get(name) : undefined;
      variables.set(name, Object.assign(existing ?? {}, { value }));
      return [];
    }
    if (type === 'print') return [value instanceof Lookup ? this.#used(value) : textOf(value)];
    const named = pipeline.variables.map((each): [string, unknown] => [each, value]);
    if (!isTrue(value, this.#scope)) return this.block(action.otherwise, variables, named);
    return this.block(action.body, variables, type === 'with' ? [...named, ['.', value]] : named);
  }

  #used(lookup: Lookup): Lookup {
    const { cel, type } = lookup.fields;
    if (type === 'labels') throw new Error('it gives no text');
    if (cel.includes('cluster.vars')) this.#scope.onVariable(cel);
    return lookup;
  }

  #range(
    { pipeline, body, otherwise }: Exclude<Action, { type: 'print' }>,
    over: unknown,
    variables: Variables,
  ): Piece[] {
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
    const run = (piped: unknown[], [head, ...rest]: readonly Operand[]): unknown[] => {
      const args = [...rest.map((term) => this.#term(term, variables)), ...piped];
      const call = head?.type === 'function' && templateFunctions.get(head.name);
      if (call) return [call(args, this.#scope)];
      const value = head && this.#term(head, variables);
      if (args.length > 0) throw new Error('it passes arguments to what is no function');
      return [value];
    };
    return commands.reduce(run, [])[0];
  }

  #term(term: Operand, variables: Variables): unknown {
    if (term.type === 'fields') {
      const start = typeof term.of === 'string' ? variables.get(term.of)?.value : this.#pipeline(term.of, variables);
      return term.names.reduce(requiredField, start);
    }
    if (term.type === 'literal') return typeof term.value === 'bigint' ? Number(term.value) : term.value;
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
  new Evaluation(scope).block(parseTemplate(template), new Map(), [
    ['.', dot],
    ['$', dot],
  ]);
