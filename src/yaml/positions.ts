import type { EventType, State } from 'js-yaml';
import type { FieldPath } from '../model/resources/resource.ts';
import { TypedScalar } from './schema.ts';

interface Node {
  readonly line: number;
  readonly offset: number;
  readonly value: unknown;
  readonly hasColon: boolean;
}

const colon = /[ \t]*:/y;

/** Listens to js-yaml as it parses one text, and remembers where each key and list item stands. */
export class Positions {
  readonly #documents: Node[] = [];
  /** The nodes that js-yaml has opened and not yet closed. */
  readonly #open: { line: number; offset: number; children: Node[] }[] = [];
  readonly #parts = new WeakMap<object, Map<string, Node>>();

  readonly listener = (event: EventType, { line, input, position, result: value }: State): void => {
    const closed = event === 'close' ? this.#open.pop() : undefined;
    if (!closed) return void this.#open.push({ line, offset: position, children: [] });
    const { children, ...start } = closed;
    // An alias gives a collection that was indexed where its anchor is.
    if (isCollection(value) && !this.#parts.has(value))
      this.#parts.set(value, Array.isArray(value) ? itemsOf(value, children) : keysOf(children));
    colon.lastIndex = position;
    (this.#open.at(-1)?.children ?? this.#documents).push({ ...start, value, hasColon: colon.test(input) });
  };

  /** Returns the line, counted from 0, of the node at `path` in document number `index`, or of its nearest ancestor. */
  lineOf(index: number, path: FieldPath): number {
    let { line, value } = this.#documents[index] ?? { line: 0, value: undefined };
    for (const key of path) {
      line = this.#parts.get(Object(value))?.get(String(key))?.line ?? line;
      value = Object(value)[key];
    }
    return line;
  }

  /** Returns the offset in the text at which a key of a mapping was last written. */
  offsetOf(mapping: object, key: string): number {
    return this.#parts.get(mapping)?.get(key)?.offset ?? 0;
  }
}

const isCollection = (value: unknown): value is object => value instanceof Object && !(value instanceof TypedScalar);

/** The children of a mapping are its keys, each followed by its value if it has a colon. */
function keysOf(children: Node[]): Map<string, Node> {
  const keys = new Map<string, Node>();
  let isValue = false;
  for (const child of children) {
    if (!isValue && !isCollection(child.value)) keys.set(String(child.value), child);
    isValue = !isValue && child.hasColon;
  }
  return keys;
}

/** js-yaml reports no child for an item that is only a dash. */
function itemsOf(values: unknown[], children: Node[]): Map<string, Node> {
  const items = new Map<string, Node>();
  for (const [index, value] of values.entries()) {
    const child = children[items.size];
    if (child && child.value === value) items.set(String(index), child);
  }
  return items;
}
