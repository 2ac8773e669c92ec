// Lays the imported resources out as files, in the way that docs/guides/lay-out-a-repository.md recommends.
import { isAbsolute, join, relative } from 'node:path';
import type { AuthoredAddonSpec } from '../../changes/addon/spec/schema.ts';
import type { AuthoredChart } from '../../helm/release/spec/chart.ts';
import { formatSelector, type Selector } from '../../model/expressions/selector.ts';
import type { Resource } from '../../model/resources/resource.ts';
import { withoutNulls } from '../../operations/files/render.ts';
import { toYaml } from '../../yaml/index.ts';
import { groupsInOrder } from './groups.ts';
import { UniqueNames } from './names.ts';

export const isAddon = (resource: Resource): resource is Resource<AuthoredAddonSpec> => resource.kind === 'Addon';

type LocalPaths = Pick<AuthoredChart, 'path' | 'valuesFiles'>;

/** Returns the spec with its absolute paths made relative to `folder`. */
export function withPathsFrom(folder: string, spec: AuthoredAddonSpec): AuthoredAddonSpec {
  const from = (path: string): string => (isAbsolute(path) ? relative(folder, path) || '.' : path);
  const rewritten = <Part extends LocalPaths>(part: Part): Part => ({
    ...part,
    path: part.path && from(part.path),
    valuesFiles: part.valuesFiles?.map((file) =>
      typeof file === 'string' ? from(file) : { ...file, path: from(file.path) },
    ),
  });
  const withOverrides = <Part extends LocalPaths & { overrides?: LocalPaths[] }>(part: Part): Part => ({
    ...rewritten(part),
    overrides: part.overrides?.map(rewritten),
  });
  return { ...spec, helmCharts: spec.helmCharts?.map(withOverrides), manifests: spec.manifests?.map(withOverrides) };
}

/** Values of more lines than this get a file of their own. */
const maxInlineLines = 12;

const asDocuments = (documents: readonly unknown[]): string => documents.map(toYaml).join('---\n');

/** Returns a word for a file's name, such as `staging` for `environment=staging`. */
const wordFor = (selector: Selector): string => formatSelector(selector).replaceAll(/[^,=]+=/g, '') || 'override';

/** Returns the files of an addon's folder, by their names. */
function filesOfAddon(addon: Resource<AuthoredAddonSpec>): Map<string, string> {
  const files = new Map<string, string>();
  const names = new UniqueNames();
  const addFile = (wish: string, text: string): string => {
    const name = `${names.take(wish)}.yaml`;
    files.set(name, text);
    return name;
  };
  const withValuesFile = <Layer extends Pick<AuthoredChart, 'values' | 'valuesFiles'>>(
    layer: Layer,
    wish: string,
  ): Layer => {
    const text = toYaml(layer.values);
    if (text.split('\n').length <= maxInlineLines + 1) return layer;
    return { ...layer, values: undefined, valuesFiles: [...(layer.valuesFiles ?? []), addFile(wish, text)] };
  };
  const helmCharts = addon.spec.helmCharts?.map((chart) => ({
    ...withValuesFile(chart, 'values'),
    overrides: chart.overrides?.map((each) => withValuesFile(each, `values-${wordFor(each.selector)}`)),
  }));
  const entries = addon.spec.manifests ?? [];
  const objects = entries.flatMap(({ inline, overrides }) => (inline && !overrides ? [inline] : []));
  const others = entries.filter(({ inline, overrides }) => !inline || overrides);
  const manifests =
    objects.length > 0 ? [{ path: addFile('manifests', asDocuments(objects)) }, ...others] : addon.spec.manifests;
  return files.set('addon.yaml', toYaml(withoutNulls({ ...addon, spec: { ...addon.spec, helmCharts, manifests } })));
}

/** Returns the text of each file, by its path below `root`, which must be absolute. */
export function layOut(resources: readonly Resource[], root: string): Map<string, string> {
  const files = new Map<string, string>();
  const others = resources.filter((each) => !isAddon(each));
  for (const group of groupsInOrder(others, ({ kind }) => kind))
    files.set(join('fleet', `${group[0].kind.toLowerCase().replace(/y$/, 'ie')}s.yaml`), asDocuments(group));
  for (const addon of resources.filter(isAddon)) {
    const folder = join('addons', addon.metadata.name);
    const spec = withPathsFrom(join(root, folder), addon.spec);
    for (const [name, text] of filesOfAddon({ ...addon, spec })) files.set(join(folder, name), text);
  }
  return files;
}
