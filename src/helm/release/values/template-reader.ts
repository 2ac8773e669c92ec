import { anyKey, type KeyTree } from './key-tree.ts';
import { type Data, DataFlow } from './template-data.ts';
import { callFunction } from './template-functions.ts';
import type { Pipeline, Statement, Template, Term } from './template-syntax.ts';

/** The variables in scope. The dot is the variable named ".". */
type Scope = Map<string, { data: Data }>;

/**
 * Runs templates without values, down every branch, and records which values they can read. So a key counts also if
 * its feature is switched off. Throws a RangeError if the templates nest too deeply or take too many steps.
 */
export class TemplateReader {
  readonly #flow = new DataFlow();
  readonly #defines = new Map<string, (readonly Statement[])[]>();
  readonly #included = new Set<string>();
  readonly #running = new Set<string>();

  /** Returns the `$` of a chart that has these values. */
  rootFor(values: KeyTree, subcharts: ReadonlyMap<string, Data>): Data {
    const root = this.#flow.put([{ isRoot: true }], ['Values'], [this.#flow.place(values)]);
    for (const [name, subchart] of subcharts)
      this.#flow.put(root, ['Subcharts'], this.#flow.put([{}], [name], subchart));
    return root;
  }

  /** Named templates are shared by a chart and all its dependencies. Of several with one name, each may be the one. */
  define({ defines }: Template): void {
    for (const [name, body] of defines) {
      const bodies = this.#defines.get(name) ?? [];
      if (!bodies.includes(body)) bodies.push(body);
      this.#defines.set(name, bodies);
    }
  }

  run(body: readonly Statement[], dot: Data): void {
    this.#runBody(body, new Map(['.', '$'].map((name) => [name, { data: dot }])));
  }

  /** Runs the named templates that nothing has included so far, since a computed name may refer to them. */
  runUnincluded({ defines }: Template, root: Data): void {
    for (const [name, body] of defines) if (!this.#included.has(name)) this.run(body, root);
  }

  #runBody(body: readonly Statement[], scope: Scope): void {
    for (const statement of body) {
      const { is, pipeline } = statement;
      if (is !== 'print') this.#runBlock(statement, this.#inside(scope));
      else if (pipeline.variables.length > 0) this.#evaluate(pipeline, scope);
      else this.#flow.useWhole(this.#evaluate(pipeline, scope));
    }
  }

  #runBlock({ is, pipeline, body, otherwise }: Statement, scope: Scope): void {
    const data = this.#evaluate(pipeline, scope);
    const inner = this.#inside(scope);
    if (is === 'with') inner.set('.', { data });
    if (is === 'range') {
      const item = this.#flow.read(data, anyKey);
      const [value, key] = pipeline.variables.toReversed();
      if (key) inner.set(key, { data: [{}] });
      for (const name of ['.', value ?? '.']) inner.set(name, { data: item });
    }
    this.#runBody(body, inner);
    this.#runBody(otherwise, scope);
  }

  #inside(scope: Scope): Scope {
    this.#flow.spend(scope.size);
    return new Map(scope);
  }

  #evaluate({ variables, declares, commands }: Pipeline, scope: Scope): Data {
    let piped: Data[] = [];
    for (const [first, ...rest] of commands) {
      const args = [...rest.map((term) => this.#dataOf(term, scope)), ...piped];
      this.#flow.spend(args.reduce((sum, { length }) => sum + length, 1));
      if (first?.is === 'word') piped = [this.#call(first.text, args)];
      else {
        // These are the arguments of a method, such as .Files.Get.
        this.#flow.useWhole(args.flat());
        piped = [first ? this.#dataOf(first, scope) : []];
      }
    }
    const [data = []] = piped;
    for (const name of variables) {
      const variable = declares ? undefined : scope.get(name);
      this.#flow.spend(variable?.data.length);
      if (variable) variable.data = [...new Set([...variable.data, ...data])];
      else scope.set(name, { data });
    }
    return data;
  }

  #dataOf(term: Term, scope: Scope): Data {
    if (!('fields' in term)) return term.is === 'text' ? [{ text: term.text }] : [{}];
    const data = term.is === 'group' ? this.#evaluate(term.pipeline, scope) : (scope.get(term.name)?.data ?? [{}]);
    return term.fields.reduce((inner, field) => this.#flow.read(inner, field), data);
  }

  #call(name: string, args: readonly Data[]): Data {
    if (name !== 'include') return callFunction(name, args, this.#flow);
    const [names, dot = []] = args;
    for (const each of this.#flow.keysNamedBy(names)) this.#include(each, dot);
    return [{}];
  }

  #include(name: string, dot: Data): void {
    const bodies = this.#running.has(name) ? undefined : this.#defines.get(name);
    if (!bodies) {
      this.#flow.useWhole(dot);
      return;
    }
    this.#included.add(name);
    this.#running.add(name);
    for (const body of bodies) this.run(body, dot);
    this.#running.delete(name);
  }
}
