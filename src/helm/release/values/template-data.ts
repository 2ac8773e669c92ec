// Stands in for the data that templates handle, and records in a KeyTree which values they read.
import { anyKey, type KeyTree } from './key-tree.ts';

/** One thing that an expression may give. With none of the optional fields, it is a result that is not followed. */
export interface Datum {
  /** Set for a place in the chart's values. */
  readonly tree?: KeyTree;
  /** Set for a string that the template spells out. */
  readonly text?: string;
  /** Set for the `$` of a chart. Charts pass it to everything, so that alone uses no value. */
  readonly isRoot?: boolean;
  /** What `dict`, `list` or `set` has put in. */
  entries?: Map<string, Set<Datum>>;
  /** What it is a copy of, or what has been merged into it. */
  sources?: Set<Datum>;
}

/** All that an expression may give, since every branch of a template is taken. */
export type Data = readonly Datum[];

/** Loki's chart takes about a quarter of this, and kube-prometheus-stack an eighth. */
const mostSteps = 3_000_000;

export class DataFlow {
  readonly #places = new Map<KeyTree, Datum>();
  #steps = 0;

  /** Throws a RangeError once a chart has taken too many steps. */
  spend(steps = 1): void {
    this.#steps += steps;
    if (this.#steps > mostSteps) throw new RangeError('the chart is too complex to follow');
  }

  place(tree: KeyTree): Datum {
    const datum = this.#places.get(tree) ?? { tree };
    this.#places.set(tree, datum);
    return datum;
  }

  /** Reads a key, or with `anyKey` every key or item. */
  read(data: Data, key: string): Data {
    const found = new Set<Datum>();
    for (const { tree, entries } of this.#withSources(data)) {
      if (tree) found.add(this.place(tree.at(key)));
      const matches = key === anyKey ? (entries?.values() ?? []) : [entries?.get(key), entries?.get(anyKey)];
      for (const match of matches) {
        this.spend(match?.size);
        for (const datum of match ?? []) found.add(datum);
      }
    }
    return found.size > 0 ? [...found] : [{}];
  }

  /** Returns the keys that an expression may name. If one of them is computed, that may be any key. */
  keysNamedBy(data: Data = []): string[] {
    this.spend(data.length);
    const keys = new Set(data.map(({ text }) => text ?? anyKey));
    return keys.has(anyKey) ? [anyKey] : [...keys];
  }

  /** Reads the key that an expression names. */
  index(data: Data, key: Data): Data {
    return [...new Set(this.keysNamedBy(key).flatMap((each) => this.read(data, each)))];
  }

  put(into: Data, keys: readonly string[], data: Data): Data {
    for (const datum of into) {
      datum.entries ??= new Map();
      for (const key of keys) datum.entries.set(key, this.#union(datum.entries.get(key), data));
    }
    return into;
  }

  merge(into: Data, data: Data): Data {
    for (const datum of into) datum.sources = this.#union(datum.sources, data);
    return into;
  }

  /** Records that all of the data is used, at every depth. */
  useWhole(data: Data): void {
    const reached = new Set(data);
    for (const { tree, isRoot, entries, sources = [] } of reached) {
      if (isRoot) continue;
      if (tree) tree.isFreeForm = true;
      for (const inner of [sources, ...(entries?.values() ?? [])]) this.#union(reached, inner);
    }
  }

  #withSources(data: Data): Set<Datum> {
    const reached = new Set(data);
    for (const { sources = [] } of reached) this.#union(reached, sources);
    return reached;
  }

  #union(into: Set<Datum> = new Set(), data: Iterable<Datum>): Set<Datum> {
    this.spend();
    for (const datum of data) {
      this.spend();
      into.add(datum);
    }
    return into;
  }
}
