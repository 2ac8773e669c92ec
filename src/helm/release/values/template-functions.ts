// What the functions of Go templates and Sprig do with mappings and lists. Any other function uses its arguments whole.
import { anyKey } from './key-tree.ts';
import type { Data, DataFlow } from './template-data.ts';

type TemplateFunction = (flow: DataFlow, args: readonly Data[]) => Data;

const index: TemplateFunction = (flow, [data = [], ...keys]) =>
  keys.reduce((inner, key) => flow.index(inner, key), data);

const copy: TemplateFunction = (flow, [data = []]) => flow.merge([{}], data);

const groups: Record<string, TemplateFunction> = {
  'not empty eq ne len kindIs kindOf typeIs typeOf typeIsLike': () => [{}],
  'and or default coalesce': (_, args) => args.flat(),
  ternary: (_, args) => args.slice(0, 2).flat(),
  'required unset': (_, args) => args.flat().filter(({ text }) => text === undefined),
  'index get': index,
  hasKey(flow, args) {
    index(flow, args);
    return [{}];
  },
  dig: (flow, args) => [...index(flow, [args.at(-1) ?? [], ...args.slice(0, -2)]), ...(args.at(-2) ?? [])],
  pluck: (flow, [key = [], ...mappings]) => flow.put([{}], [anyKey], flow.index(mappings.flat(), key)),
  pick(flow, [data = [], ...keys]) {
    const picked = [{}];
    for (const key of flow.keysNamedBy(keys.flat())) flow.put(picked, [key], flow.read(data, key));
    return picked;
  },
  'deepCopy omit compact uniq rest initial reverse without slice': copy,
  'merge mergeOverwrite': (flow, [into = [], ...others]) => flow.merge(into, others.flat()),
  concat: (flow, args) => flow.merge([{}], args.flat()),
  set: (flow, [into = [], key, data = []]) => flow.put(into, flow.keysNamedBy(key), data),
  dict(flow, args) {
    const made = [{}];
    for (let at = 0; at < args.length; at += 2) flow.put(made, flow.keysNamedBy(args[at]), args[at + 1] ?? []);
    return made;
  },
  'list tuple': (flow, args) => flow.put([{}], [anyKey], args.flat()),
  'append prepend': (flow, [list = [], item = []]) => flow.put(copy(flow, [list]), [anyKey], item),
  // Bitnami's charts walk the values along paths such as "auth.password". Taken for any key, that would hide every typo.
  'split splitList'(flow, [separator = [], data = []]) {
    flow.useWhole(data);
    if (separator[0]?.text !== '.') return [{}];
    const parts = data.flatMap(({ text = '' }) => text.split('.').map((part) => ({ text: part })));
    return flow.put([{}], [anyKey], parts);
  },
  'first last': (flow, [list = []]) => flow.read(list, anyKey),
};

const functions = new Map(
  Object.entries(groups).flatMap(([names, call]) => names.split(' ').map((name) => [name, call] as const)),
);

/** Returns what a function gives. `mustMerge` and its like differ from the plain functions only in how they fail. */
export function callFunction(name: string, args: readonly Data[], flow: DataFlow): Data {
  const known = functions.get(name.replace(/^must(.)/, (_, initial: string) => initial.toLowerCase()));
  if (known) return known(flow, args);
  flow.useWhole(args.flat());
  return [{}];
}
