import { join } from 'node:path';
import type { AuthoredChart } from '../../../helm/release/spec/chart.ts';
import { namesIn } from '../../../load/files.ts';
import { isKustomization } from '../../../load/local/kustomize.ts';
import type { Field } from '../field.ts';
import { refuseMissingCheckout } from '../repository/checkouts.ts';
import { readInRepository } from '../repository/files.ts';
import { type Source, source as sourceSchema } from '../schema.ts';
import { mergePatch, yamlAt } from '../yaml.ts';
import type { SourceContext, SourceFolder } from './context.ts';
import { type ObjectSet, readDirectory } from './directory.ts';
import { convertChart } from './helm.ts';
import { readKustomization } from './kustomize.ts';
import { folderOf } from './paths.ts';

/** Merges in `.argocd-source.yaml`, and then the file for this Application, in which Argo CD Image Updater writes. */
async function withOverrideFiles(
  { root, folder }: SourceFolder,
  names: readonly string[],
  context: SourceContext,
  field: Field,
): Promise<Source> {
  const hasOwn = names.some((name) => name.startsWith('.argocd-source-'));
  const own = hasOwn ? [`.argocd-source-${field.evaluated(context.application.metadata.name)}.yaml`] : [];
  let source: unknown = context.source;
  for (const name of ['.argocd-source.yaml', ...own].filter((each) => names.includes(each))) {
    field
      .at('path')
      .warn(
        'FilesCopied',
        'The settings of .argocd-source files are copied into the Addon. Sluice does not read those files.',
      );
    const [patch = {}] = yamlAt(field, await readInRepository(context.tree, root, join(folder, name), field), name);
    source = mergePatch(source, patch);
  }
  const { chart, path, repoURL, targetRevision } = context.source;
  return { ...field.read(sourceSchema, source), chart, path, repoURL, targetRevision };
}

const isSet = (value: unknown): boolean =>
  typeof value === 'object' && value !== null ? Object.values(value).some(isSet) : Boolean(value);

/** Without a setting that names the tool, Argo CD goes by the files. Empty ones, such as `recurse: false`, name none. */
function toolOf(source: Source, names: readonly string[], field: Field) {
  const [named, other] = (['helm', 'kustomize', 'directory', 'plugin'] as const).filter((tool) =>
    tool === 'plugin' ? source.plugin : isSet(source[tool]),
  );
  if (other) field.fail(`has both ${named} and ${other}`);
  if (named === 'plugin')
    field.at('plugin').refuse('is not supported; save what the plugin renders as manifests, or make it a chart');
  if (named) return named;
  if (names.some(isKustomization)) return 'kustomize';
  return names.includes('Chart.yaml') ? 'helm' : 'directory';
}

function refuseUnsupported({ repoURL, chart, path = '.', helm, tagPrefix }: Source, field: Field): void {
  if (tagPrefix) field.at('tagPrefix').refuse('is not supported; name one tag in targetRevision');
  if (repoURL.startsWith('oci://') && !chart && (!helm || path !== '.'))
    field
      .at('repoURL')
      .refuse('may be an artifact of manifests, which needs a Source; if it is a chart, set chart to its name');
}

/** Converts one source to a chart, or reads its objects. A source that only lends its files to others gives neither. */
export async function convertSource(
  given: SourceContext,
  namespace: () => string,
  field: Field,
): Promise<{ chart?: AuthoredChart; objects?: ObjectSet }> {
  const { repoURL, targetRevision: revision, chart, path } = given.source;
  refuseUnsupported(given.source, field);
  const isInGit = !chart && !repoURL.startsWith('oci://');
  if (isInGit && !path && given.application.spec.sources?.length) return {};
  const root = isInGit ? given.checkouts.rootOf({ repoURL, revision }, field.at('repoURL')) : undefined;
  if (!root) {
    if (toolOf(given.source, chart || given.source.helm ? ['Chart.yaml'] : [], field) !== 'helm')
      refuseMissingCheckout({ repoURL, revision }, field.at('repoURL'));
    return { chart: await convertChart(undefined, namespace, given, field) };
  }
  const place = await folderOf(root, given, field.at('path'));
  const names = await namesIn(given.tree, place.folder);
  const context = { ...given, source: await withOverrideFiles(place, names, given, field) };
  const tool = toolOf(context.source, names, field);
  if (tool === 'helm') return { chart: await convertChart(place, namespace, context, field) };
  return { objects: await (tool === 'kustomize' ? readKustomization : readDirectory)(place, context, field) };
}
