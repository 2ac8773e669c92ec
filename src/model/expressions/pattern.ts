// Regular expressions that users wrote.
import { createContext, Script } from 'node:vm';
import type { RE2JS } from 're2js';
import { re2 } from '../values/libraries.ts';

const longestPattern = 5000;
const backtrackingMs = 1000;
const mostKept = 200;

const compiled = new Map<string, RE2JS | RegExp>();

function compile(pattern: string): RE2JS | RegExp {
  if (pattern.length > longestPattern)
    throw new Error(`a regular expression may have ${longestPattern.toLocaleString('en')} characters`);
  try {
    return re2().RE2JS.compile(pattern);
  } catch (error) {
    if (!(error instanceof re2().RE2JSException)) throw error;
    // Stored expressions may use JavaScript's lookaround or backreferences, and must go on selecting the same clusters.
    return new RegExp(pattern);
  }
}

const backtracking = new Script('expression.test(text)');
let operands: object | undefined;

/** Matches with RE2, as CEL specifies, whose work is known beforehand. `charge` is told of it, and may throw. */
export class Matcher {
  readonly #charge: (characters: number) => void;
  #msLeft = backtrackingMs;

  constructor(charge: (characters: number) => void) {
    this.#charge = charge;
  }

  test(pattern: string, text: string): boolean {
    const expression = compiled.get(pattern) ?? compile(pattern);
    if (compiled.size >= mostKept) compiled.clear();
    compiled.set(pattern, expression);
    if (expression instanceof RegExp) return this.#backtrack(expression, text);
    // The constant stands for compiling it, so that the cost does not depend on what was kept.
    this.#charge(expression.programSize() * (text.length + 100));
    return expression.test(text);
  }

  /** Backtracking has no bound but a timer. */
  #backtrack(expression: RegExp, text: string): boolean {
    const tooSlow = (): Error =>
      new Error(`regular expressions that are not RE2 took more than ${backtrackingMs / 1000}s; write them in RE2`);
    if (this.#msLeft <= 0) throw tooSlow();
    operands ??= createContext();
    const start = performance.now();
    try {
      return backtracking.runInContext(Object.assign(operands, { expression, text }), { timeout: backtrackingMs });
    } catch {
      throw tooSlow();
    } finally {
      this.#msLeft -= performance.now() - start;
    }
  }
}
