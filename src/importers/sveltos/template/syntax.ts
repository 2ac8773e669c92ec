// Parses a Go template with its text, which the parser of charts' templates leaves out.
import { actionAt, type Pipeline, pipelineOf } from '../../../helm/release/values/template-syntax.ts';

export interface Action {
  readonly is: 'print' | 'if' | 'with' | 'range';
  /** The action as it was written, for messages. */
  readonly written: string;
  readonly pipeline: Pipeline;
  readonly body: readonly Node[];
  readonly otherwise: readonly Node[];
}

export type Node = string | Action;

interface Tokens {
  readonly written: string;
  readonly tokens: readonly string[];
}

/** The parser takes a literal's text as it stands between its quotes, so its escapes are resolved first. */
function unescaped(token: string): string {
  try {
    return token.startsWith('"') ? `"${JSON.parse(token)}"` : token;
  } catch {
    throw new Error(`${token} has an escape or a line break that is not supported; write the text between backquotes`);
  }
}

function* partsOf(template: string): Generator<string | Tokens> {
  let rest = 0;
  let trimsStart = false;
  const textUpTo = (end?: number): string => {
    const text = template.slice(rest, end);
    return trimsStart ? text.trimStart() : text;
  };
  for (let at = template.indexOf('{{'); at >= 0; at = template.indexOf('{{', rest)) {
    const trimsEnd = /^-\s/.test(template.slice(at + 2, at + 4));
    const action = actionAt(template, at + (trimsEnd ? 3 : 2));
    if (!action) throw new Error('has a {{ that is never closed');
    yield trimsEnd ? textUpTo(at).trimEnd() : textUpTo(at);
    const written = template.slice(at, action.end);
    if (action.tokens.length > 0) yield { written, tokens: action.tokens.map(unescaped) };
    [rest, trimsStart] = [action.end, written.endsWith('-}}')];
  }
  yield textUpTo();
}

/** Throws if the template is malformed. */
export function parseNodes(template: string): Node[] {
  const parts = partsOf(template);

  /** Reads up to an `end` or an `else`, and returns that too. */
  function readBody(): { body: Node[]; stop?: Tokens } {
    const body: Node[] = [];
    for (let part = parts.next(); !part.done; part = parts.next()) {
      const { value } = part;
      if (typeof value !== 'string' && ['end', 'else'].includes(value.tokens[0] ?? '')) return { body, stop: value };
      body.push(typeof value === 'string' ? value : readAction(value));
    }
    return { body };
  }

  function readAction({ written, tokens }: Tokens): Action {
    const [is, ...rest] = tokens;
    if (is !== 'if' && is !== 'with' && is !== 'range')
      return { is: 'print', written, pipeline: pipelineOf(tokens), body: [], otherwise: [] };
    const { body, stop } = readBody();
    if (!stop) throw new Error(`${written} has no {{ end }}`);
    const [keyword, ...chained] = stop.tokens;
    const readElse = (): Node[] => (chained.length > 0 ? [readAction({ ...stop, tokens: chained })] : readBody().body);
    return { is, written, pipeline: pipelineOf(rest), body, otherwise: keyword === 'else' ? readElse() : [] };
  }

  const { body, stop } = readBody();
  if (stop) throw new Error(`${stop.written} belongs to no if, with or range`);
  return body;
}
