import { z } from 'zod';
import { isMapping } from '../../../model/values/merge.ts';
import { decodeText } from '../../../system/files/decode-text.ts';
import type { FileSet } from '../../../system/files/file-set.ts';
import { parseAllYaml } from '../../../yaml/index.ts';
import { chartMetadata, defaultValues, withDependenciesUnpacked } from '../../chart.ts';
import { declareDefaults, declareSchema } from './declared-keys.ts';
import { KeyTree } from './key-tree.ts';
import type { Data } from './template-data.ts';
import { TemplateReader } from './template-reader.ts';
import { parseTemplate, type Template } from './template-syntax.ts';

const dependencyList = z.array(
  z.object({
    name: z.string(),
    alias: z.string().nullish(),
    condition: z.string().nullish(),
    tags: z.array(z.string()).nullish(),
    'import-values': z.array(z.union([z.string(), z.object({ child: z.string() })])).nullish(),
  }),
);
type Dependency = z.infer<typeof dependencyList>[number];

/** A chart or one of its dependencies, with the place of its values. A dependency occurs once for each alias. */
interface Member {
  readonly files: FileSet;
  readonly tree: KeyTree;
  readonly root: Data;
  readonly subcharts: readonly Member[];
}

/** Aliases of dependencies that have aliased dependencies multiply. */
const mostMembers = 500;

const stringsIn = (value: unknown): string[] =>
  typeof value === 'object' && value !== null
    ? Object.entries(value).flatMap(([key, inner]) => [key, ...stringsIn(inner)])
    : [String(value)];

/** Returns the keys and values that a chart may pass to `tpl`. */
export const templatesInValues = (values: unknown): string[] => stringsIn(values).filter((text) => text.includes('{{'));

/**
 * Returns every key that the chart or a dependency declares, or that a template can read. `userTemplates` are the
 * templates in the user's values. A chart that is too complex to follow is taken to use every key.
 */
export async function keysOfChart(chart: FileSet, userTemplates: Iterable<string>): Promise<KeyTree> {
  const tree = new KeyTree();
  try {
    readChart(await withDependenciesUnpacked(chart), tree, [...userTemplates].map(parseTemplate));
  } catch (error) {
    if (!(error instanceof RangeError)) throw error;
    tree.isFreeForm = true;
  }
  return tree;
}

function readChart(chart: FileSet, top: KeyTree, userTemplates: readonly Template[]): void {
  const reader = new TemplateReader();
  const members: Member[] = [];
  const addMember = (files: FileSet, tree: KeyTree): Member => {
    const subcharts = new Map<string, Member>();
    for (const { dependency, files: inner } of dependenciesOf(files)) {
      const name = dependency.alias || dependency.name;
      addKeysOfDependency(dependency, { top, parent: tree, own: tree.at(name) });
      subcharts.set(name, addMember(inner, tree.at(name)));
    }
    const root = reader.rootFor(tree, new Map([...subcharts].map(([name, each]) => [name, each.root])));
    const member = { files, tree, root, subcharts: [...subcharts.values()] };
    if (members.push(member) > mostMembers) throw new RangeError('the chart has too many dependencies');
    return member;
  };
  addMember(chart, top);

  const parsed = members.map((member) => {
    const defaults = defaultValues(member.files);
    const own = [...templatesOf(member.files), ...templatesInValues(defaults)].map(parseTemplate);
    return { ...member, defaults, templates: [...own, ...userTemplates] };
  });
  for (const template of parsed.flatMap(({ templates }) => templates)) reader.define(template);
  for (const { templates, root, defaults, subcharts } of parsed) {
    for (const { body } of templates) reader.run(body, root);
    // A parent's defaults may hold templates that a dependency renders.
    for (const { body } of templatesInValues(defaults).map(parseTemplate))
      for (const subchart of subcharts) reader.run(body, subchart.root);
  }
  for (const { templates, root } of parsed) for (const template of templates) reader.runUnincluded(template, root);
  // Dependencies come before their parents, so global keys rise to the top.
  for (const { files, tree, defaults, subcharts } of parsed) {
    declareDefaults(tree, defaults);
    declareSchema(tree, files);
    for (const global of subcharts.flatMap((each) => each.tree.keys.get('global') ?? [])) tree.at('global').add(global);
  }
}

/** Returns the templates in the order in which helm runs them, and then the other files that may go through `tpl`. */
function templatesOf(files: FileSet): string[] {
  const isTemplate = (path: string): boolean => path.startsWith('templates/');
  const isNeverRendered = (path: string): boolean => /^(charts\/|crds\/|ci\/|tests\/|values\.|README)/.test(path);
  const all = [...files].sort(([a], [b]) => (a < b ? 1 : -1));
  return [
    ...all.filter(([path]) => isTemplate(path)),
    ...all.filter(([path, bytes]) => !isTemplate(path) && !isNeverRendered(path) && bytes.includes('.Values')),
  ].map(([, bytes]) => bytes.toString());
}

/** Returns the charts under charts/. helm renders one that Chart.yaml does not list, too. */
function dependenciesOf(files: FileSet): { dependency: Dependency; files: FileSet }[] {
  const folders = new Map<string, Map<string, Buffer>>();
  for (const [path, bytes] of files) {
    const [, folder, inner] = /^charts\/([^/]+)\/(.+)$/.exec(path) ?? [];
    if (folder && inner) folders.set(folder, (folders.get(folder) ?? new Map()).set(inner, bytes));
  }
  const [requirements] = parseAllYaml(decodeText(files.get('requirements.yaml') ?? Buffer.alloc(0)));
  const { dependencies } = isMapping(requirements) ? requirements : chartMetadata(files);
  const listed = dependencyList.safeParse(dependencies).data ?? [];
  return [...folders.values()]
    .filter((inner) => inner.has('Chart.yaml'))
    .flatMap((inner) => {
      const { name } = chartMetadata(inner);
      const entries = listed.filter((each) => each.name === name);
      return (entries.length > 0 ? entries : [{ name }]).map((dependency) => ({ dependency, files: inner }));
    });
}

/** Adds the keys that helm itself reads for a dependency. */
function addKeysOfDependency(dependency: Dependency, trees: Record<'top' | 'parent' | 'own', KeyTree>): void {
  const addPath = (tree: KeyTree, path: string): void => {
    path.split('.').reduce((inner, key) => inner.at(key.trim()), tree).isFreeForm = true;
  };
  for (const path of dependency.condition?.split(',') ?? []) addPath(trees.parent, path);
  for (const tag of dependency.tags ?? []) trees.top.at('tags').at(tag);
  for (const each of dependency['import-values'] ?? [])
    addPath(trees.own, typeof each === 'string' ? `exports.${each}` : each.child);
}
