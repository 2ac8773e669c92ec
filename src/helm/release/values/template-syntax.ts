// Parses Go templates, as far as is needed to follow values through them. helm reports mistakes, so none is reported here.

/** `.a.b`, `$x.a`, `"text"`, `(pipeline).a`, or a word: a function's name, a number, true, false or nil. */
export type Term =
  | { readonly is: 'variable'; readonly name: string; readonly fields: readonly string[] }
  | { readonly is: 'group'; readonly pipeline: Pipeline; readonly fields: readonly string[] }
  | { readonly is: 'text' | 'word'; readonly text: string };

export interface Pipeline {
  /** The variables on the left of `:=` or `=`. */
  readonly variables: readonly string[];
  readonly declares: boolean;
  readonly commands: readonly (readonly Term[])[];
}

export interface Statement {
  readonly is: 'print' | 'if' | 'with' | 'range';
  readonly pipeline: Pipeline;
  readonly body: readonly Statement[];
  readonly otherwise: readonly Statement[];
}

export interface Template {
  readonly body: readonly Statement[];
  readonly defines: ReadonlyMap<string, readonly Statement[]>;
}

const token =
  /\s*(-?\}\}|\/\*[\s\S]*?(?:\*\/|$)|"(?:[^"\\]|\\.)*"|`[^`]*`|'(?:[^'\\]|\\.)*'|:=|[=(|,]|\)[\p{L}\p{N}_.]*|[\p{L}\p{N}_.$+-]+)/uy;

/** Returns the tokens from `start` to the next `}}`, and where that ends. Returns undefined if it is missing. */
function actionAt(text: string, start: number): { tokens: string[]; end: number } | undefined {
  const tokens: string[] = [];
  token.lastIndex = start;
  for (let found = token.exec(text)?.[1]; found !== undefined; found = token.exec(text)?.[1]) {
    if (found === '}}' || found === '-}}') return { tokens, end: token.lastIndex };
    if (!found.startsWith('/*')) tokens.push(found);
  }
  return undefined;
}

/** Yields the tokens of each action, up to the first one that is malformed. */
function* actionsIn(text: string): Generator<string[]> {
  for (let at = text.indexOf('{{'); at >= 0; ) {
    const action = actionAt(text, at + (text.startsWith('{{-', at) ? 3 : 2));
    if (!action) return;
    if (action.tokens.length > 0) yield action.tokens;
    at = text.indexOf('{{', action.end);
  }
}

function termOf(word: string): Term {
  if (/^["`]/.test(word)) return { is: 'text', text: word.slice(1, -1) };
  if (!/^[.$]/.test(word)) return { is: 'word', text: word };
  const [name, ...fields] = word.split('.');
  return { is: 'variable', name: name || '.', fields: fields.filter(Boolean) };
}

/** Takes a pipeline from the end of `reversed`, and leaves the parenthesis that closes it. */
function takePipeline(reversed: string[]): Pipeline {
  const length = reversed.at(-2) === ',' ? 4 : 2;
  const operator = reversed.at(-length);
  const left = operator === ':=' || operator === '=' ? reversed.splice(-length).reverse() : [];
  const commands: Term[][] = [[]];
  while (reversed.length > 0 && !reversed.at(-1)?.startsWith(')')) {
    const word = reversed.pop() ?? '';
    if (word === '|') commands.push([]);
    else if (word !== '(') commands.at(-1)?.push(termOf(word));
    else {
      const pipeline = takePipeline(reversed);
      commands.at(-1)?.push({ is: 'group', pipeline, fields: (reversed.pop() ?? '').split('.').slice(1) });
    }
  }
  return { variables: left.filter((word) => word.startsWith('$')), declares: operator === ':=', commands };
}

const pipelineOf = (tokens: readonly string[]): Pipeline => takePipeline(tokens.toReversed());

const printing = (tokens: readonly string[]): Statement => ({
  is: 'print',
  pipeline: pipelineOf(tokens),
  body: [],
  otherwise: [],
});

/** `template "name" a | b` passes the whole pipeline, as `include "name" (a | b)` does. */
const including = ([name = '', ...argument]: readonly string[]): Statement =>
  printing(['include', name, '(', ...argument, ')']);

export function parseTemplate(text: string): Template {
  const actions = actionsIn(text);
  const defines = new Map<string, Statement[]>();

  /** Reads up to an `end` or `else`. `orElse` has the tokens that follow an `else`. */
  function readBody(): { body: Statement[]; orElse?: string[] } {
    const body: Statement[] = [];
    for (let action = actions.next(); !action.done; action = actions.next()) {
      const [keyword, ...rest] = action.value;
      if (keyword === 'end') break;
      if (keyword === 'else') return { body, orElse: rest };
      body.push(...readAction(action.value));
    }
    return { body };
  }

  function readAction(tokens: readonly string[]): Statement[] {
    const [keyword, ...rest] = tokens;
    if (keyword === 'define' || keyword === 'block') defines.set(rest[0]?.slice(1, -1) ?? '', readBody().body);
    if (keyword === 'template' || keyword === 'block') return [including(rest)];
    return keyword === 'define' ? [] : [readStatement(tokens)];
  }

  function readStatement(tokens: readonly string[]): Statement {
    const [is, ...rest] = tokens;
    if (is !== 'if' && is !== 'with' && is !== 'range') return printing(tokens);
    const { body, orElse } = readBody();
    const otherwise = orElse && (orElse.length > 0 ? [readStatement(orElse)] : readBody().body);
    return { is, pipeline: pipelineOf(rest), body, otherwise: otherwise ?? [] };
  }

  return { body: readBody().body, defines };
}
