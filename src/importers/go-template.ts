// Parses Go's text/template, apart from define, template, block, break and continue.

/** The template is invalid, or uses something that the importer lacks. */
export class TemplateError extends Error {}

export type Operand =
  | { readonly type: 'literal'; readonly value: unknown }
  | { readonly type: 'function'; readonly name: string }
  /** `of` is a variable's name, `.` for the current value, or a pipeline in parentheses. */
  | { readonly type: 'fields'; readonly of: string | Pipeline; readonly names: readonly string[] };

export interface Pipeline {
  readonly variables: readonly string[];
  /** `=` sets a variable that exists, while `:=` declares one. */
  readonly assigns: boolean;
  readonly commands: readonly (readonly Operand[])[];
}

export type TemplateNode =
  | { readonly type: 'text'; readonly text: string }
  | { readonly type: 'print'; readonly written: string; readonly pipeline: Pipeline }
  | {
      readonly type: 'if' | 'with' | 'range';
      /** The action as it was written, for messages. */
      readonly written: string;
      readonly pipeline: Pipeline;
      readonly body: readonly TemplateNode[];
      readonly otherwise: readonly TemplateNode[];
    };

const quoted = '"(?:[^"\\\\\\n]|\\\\.)*"|`[^`]*`';
/** If an action is never closed, its second group is undefined. */
const actions = new RegExp(`\\{\\{(?:(-\\s)?(/\\*.*?\\*/|(?:${quoted}|[^"\`])*?)(\\s-)?\\}\\})?`, 'gs');
const words = new RegExp(`${quoted}|:=|\\)(?:\\.\\w+)*|[(|,=]|[^\\s()|,=:]+|\\S`, 'g');

interface Action {
  readonly written: string;
  readonly words: string[];
}

type Piece = string | Action;

function piecesOf(template: string): Piece[] {
  const pieces: Piece[] = [];
  let position = 0;
  let trimsStart = false;
  const addText = (text: string, trimsEnd: boolean): void => {
    const begun = trimsStart ? text.trimStart() : text;
    pieces.push(trimsEnd ? begun.trimEnd() : begun);
  };
  for (const { 0: whole, 1: before, 2: body, 3: after, index } of template.matchAll(actions)) {
    if (body === undefined) throw new TemplateError('has a {{ that is never closed');
    addText(template.slice(position, index), before !== undefined);
    if (!body.startsWith('/*')) pieces.push({ written: whole, words: [...(body.match(words) ?? [])] });
    [position, trimsStart] = [index + whole.length, after !== undefined];
  }
  addText(template.slice(position), false);
  return pieces;
}

function stringOf(word: string): string {
  if (word.startsWith('`')) return word.slice(1, -1);
  try {
    return JSON.parse(word);
  } catch {
    throw new TemplateError(`has the string ${word}, whose escapes are not supported; write it between backquotes`);
  }
}

const constants = new Map<string, unknown>([
  ['true', true],
  ['false', false],
  ['nil', undefined],
]);

/** Takes one operand from the start of `rest`. Go's int is a bigint here, and its float64 a number. */
function takeOperand(rest: string[]): Operand {
  const word = rest.shift() ?? '';
  if (word === '(') {
    const of = takePipeline(rest);
    const [close, ...names] = (rest.shift() ?? '').split('.');
    if (close !== ')') throw new TemplateError('has a ( that is never closed');
    return { type: 'fields', of, names };
  }
  if (/^["`]./s.test(word)) return { type: 'literal', value: stringOf(word) };
  if (/^-?(0|[1-9]\d*)$/.test(word)) return { type: 'literal', value: BigInt(word) };
  if (/^-?\d+\.\d+$/.test(word)) return { type: 'literal', value: Number(word) };
  if (constants.has(word)) return { type: 'literal', value: constants.get(word) };
  if (/^[A-Za-z]\w*$/.test(word)) return { type: 'function', name: word };
  if (!/^(\.|(\$\w*)?(\.\w+)*)$/.test(word))
    throw new TemplateError(`has ${word}, which is not valid in a Go template`);
  const [variable, ...names] = word.split('.');
  return { type: 'fields', of: variable || '.', names: names.filter(Boolean) };
}

function takePipeline(rest: string[]): Pipeline {
  const sign = rest[1] === ',' ? 3 : 1;
  const declares = rest[0]?.startsWith('$') && (rest[sign] === ':=' || rest[sign] === '=');
  const declaration = declares ? rest.splice(0, sign + 1) : [];
  const commands: Operand[][] = [[]];
  while (rest[0] !== undefined && !rest[0].startsWith(')')) {
    if (rest[0] === '|') {
      rest.shift();
      commands.push([]);
    } else commands.at(-1)?.push(takeOperand(rest));
  }
  if (commands.some(({ length }) => length === 0)) throw new TemplateError('has an action that lacks a value');
  return {
    variables: declaration.filter((word) => word.startsWith('$')),
    assigns: declaration.includes('='),
    commands,
  };
}

function pipelineOf(all: string[]): Pipeline {
  const pipeline = takePipeline(all);
  if (all.length > 0) throw new TemplateError('has a ) that was never opened');
  return pipeline;
}

const isBlock = (word?: string): word is 'if' | 'with' | 'range' =>
  word === 'if' || word === 'with' || word === 'range';

/** Takes nodes from `pieces`, which is in reverse order, up to an `else` or an `end`. Returns that action too. */
function takeNodes(pieces: Piece[]): { nodes: TemplateNode[]; closing?: Action } {
  const nodes: TemplateNode[] = [];
  for (let piece = pieces.pop(); piece !== undefined; piece = pieces.pop()) {
    if (typeof piece === 'string') nodes.push({ type: 'text', text: piece });
    else if (piece.words[0] === 'else' || piece.words[0] === 'end') return { nodes, closing: piece };
    else nodes.push(takeAction(piece, pieces));
  }
  return { nodes };
}

function takeAction({ written, words }: Action, pieces: Piece[]): TemplateNode {
  const [type, ...head] = words;
  if (!isBlock(type)) return { type: 'print', written, pipeline: pipelineOf(words) };
  const { nodes: body, closing } = takeNodes(pieces);
  const block = { type, written, pipeline: pipelineOf(head), body };
  const [keyword, ...chained] = closing?.words ?? [];
  if (keyword === 'end') return { ...block, otherwise: [] };
  if (closing && isBlock(chained[0]))
    return { ...block, otherwise: [takeAction({ ...closing, words: chained }, pieces)] };
  const rest = takeNodes(pieces);
  if (rest.closing?.words[0] !== 'end') throw new TemplateError(`has an {{ ${type} }} without its {{ end }}`);
  return { ...block, otherwise: rest.nodes };
}

/** Throws TemplateError. */
export function parseTemplate(template: string): TemplateNode[] {
  const { nodes, closing } = takeNodes(piecesOf(template).reverse());
  if (closing) throw new TemplateError(`has an {{ ${closing.words[0]} }} that closes nothing`);
  return nodes;
}
