import { isMapping } from '../../../model/values/merge.ts';
import { type Operand, type Pipeline, parseTemplate, TemplateError, type TemplateNode } from '../../go-template.ts';
import { isWholeMapping, lookupsIn } from '../clusters/lookup.ts';
import type { Field } from '../field.ts';
import { templateFunctions } from './functions.ts';
import { entryIn, evaluated, formatValue, isTrue, sortedEntries } from './values.ts';

/** With `missingkey=error`, the template has read a parameter that no generator gives. */
export class MissingKey extends TemplateError {}

/** The variables that are in scope, and `.` among them. An inner scope shares those of the outer ones. */
type Scope = Map<string, { value: unknown }>;

/** Evaluates Go templates over parameters that may have markers. */
export class GoTemplate {
  readonly #field: Field;
  readonly #missingKey: string | undefined;

  /** `options` are an ApplicationSet's `goTemplateOptions`. */
  constructor(field: Field, options: readonly string[]) {
    this.#field = field;
    this.#missingKey = options.findLast((option) => option.startsWith('missingkey='))?.split('=')[1];
  }

  /** Throws TemplateError. */
  render(template: string, parameters: unknown): string {
    return this.#run(parseTemplate(template), new Map([['$', { value: parameters }]]), parameters);
  }

  #run(nodes: readonly TemplateNode[], outer: Scope, dot: unknown): string {
    const scope = new Map(outer).set('.', { value: dot });
    return nodes.map((node) => this.#node(node, scope)).join('');
  }

  #node(node: TemplateNode, outer: Scope): string {
    if (node.type === 'text') return node.text;
    const value = this.#pipeline(node.pipeline, outer);
    const scope = node.type === 'print' ? outer : new Map(outer);
    declare(node.pipeline, scope, [value]);
    if (node.type === 'print') return node.pipeline.variables.length > 0 ? '' : this.#print(value);
    const dot = outer.get('.')?.value;
    if (!isTrue(value, this.#field)) return this.#run(node.otherwise, scope, dot);
    if (node.type !== 'range') return this.#run(node.body, scope, node.type === 'with' ? value : dot);
    return this.#itemsOf(value)
      .map(([key, item]) => {
        declare(node.pipeline, scope, node.pipeline.variables.length > 1 ? [key, item] : [item]);
        return this.#run(node.body, scope, item);
      })
      .join('');
  }

  #print(value: unknown): string {
    if (value === undefined || value === null) return '<no value>';
    return formatValue(lookupsIn(value).some(isWholeMapping) ? evaluated(value, this.#field) : value);
  }

  #itemsOf(value: unknown): [unknown, unknown][] {
    const items = typeof value === 'string' ? evaluated(value, this.#field) : value;
    if (Array.isArray(items)) return items.map((item, index) => [BigInt(index), item]);
    if (isMapping(items)) return sortedEntries(items);
    throw new TemplateError('has a range over something that is neither a list nor a mapping');
  }

  #pipeline({ commands }: Pipeline, scope: Scope): unknown {
    return commands.reduce<unknown[]>((piped, command) => [this.#command(command, piped, scope)], [])[0];
  }

  #command([head, ...operands]: readonly Operand[], piped: unknown[], scope: Scope): unknown {
    const argument = (operand: Operand): unknown => this.#command([operand], [], scope);
    if (head?.type !== 'function') {
      if (!head || operands.length + piped.length > 0) throw new TemplateError('passes arguments to a value');
      return head.type === 'literal' ? head.value : this.#fields(head, scope);
    }
    if (head.name === 'and' || head.name === 'or') {
      const all = [...operands, ...piped.map((value): Operand => ({ type: 'literal', value }))];
      return this.#firstThatIs(head.name === 'or', all, argument);
    }
    const call = templateFunctions.get(head.name);
    if (!call) throw new TemplateError(`uses ${head.name}, which is not supported; put its result in the generator`);
    return call([...operands.map(argument), ...piped], this.#field);
  }

  /** Returns the first operand that is true or false, as asked, or else the last. Later ones are not evaluated. */
  #firstThatIs(truth: boolean, operands: readonly Operand[], argument: (operand: Operand) => unknown): unknown {
    for (const [index, operand] of operands.entries()) {
      const value = argument(operand);
      if (index === operands.length - 1 || isTrue(value, this.#field) === truth) return value;
    }
    return undefined;
  }

  #fields({ of, names }: Extract<Operand, { type: 'fields' }>, scope: Scope): unknown {
    if (typeof of === 'string' && !scope.has(of)) throw new TemplateError(`reads ${of}, which is not declared`);
    const start = typeof of === 'string' ? scope.get(of)?.value : this.#pipeline(of, scope);
    return names.reduce((parent, name) => {
      const value = entryIn(parent, name, this.#missingKey === 'zero' ? '' : undefined);
      if (value === undefined && this.#missingKey === 'error')
        throw new MissingKey(`reads .${names.join('.')}, which no generator gives`);
      return value;
    }, start);
  }
}

function declare({ variables, assigns }: Pipeline, scope: Scope, values: unknown[]): void {
  variables.forEach((name, index) => {
    const existing = assigns ? scope.get(name) : undefined;
    if (existing) existing.value = values[index];
    else scope.set(name, { value: values[index] });
  });
}
