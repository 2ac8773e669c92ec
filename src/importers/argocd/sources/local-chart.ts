// Looks into a chart of the repository for what only Argo CD understands: Applications, hooks and sync waves.
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { HelmBinary } from '../../../helm/program/binary.ts';
import type { AuthoredChart } from '../../../helm/release/spec/chart.ts';
import { type ParsedDocument, parseDocuments } from '../../../load/documents.ts';
import { displayPath, namesIn, readTreeText } from '../../../load/files.ts';
import { messageOf } from '../../../model/reporting/errors.ts';
import type { Mapping } from '../../../model/values/merge.ts';
import { hasMarkers } from '../clusters/lookup.ts';
import type { Field } from '../field.ts';
import { entriesBelow, exists, readInRepository } from '../repository/files.ts';
import { yamlAt } from '../yaml.ts';
import type { SourceContext, SourceFolder } from './context.ts';
import {
  annotationOf,
  checkHook,
  checkSyncAnnotations,
  hookAnnotation,
  InstallsArgoCD,
  isForArgoCD,
} from './objects.ts';
import { allValuesOf } from './values.ts';

type Release = Pick<AuthoredChart, 'releaseName' | 'releaseNamespace'>;

/** Argo CD fetches a chart's dependencies, while Sluice needs them in `charts/`. */
async function checkDependencies({ root, folder }: SourceFolder, context: SourceContext, field: Field): Promise<void> {
  const { tree } = context;
  const [chart] = yamlAt(field, await readInRepository(tree, root, join(folder, 'Chart.yaml'), field), 'Chart.yaml');
  const names = [Object(chart).dependencies ?? []].flat().map((each) => String(each?.name));
  if (!context.includesArgoCD && [Object(chart).name, ...names].includes('argo-cd')) throw new InstallsArgoCD();
  const present = await namesIn(tree, join(folder, 'charts')).catch(() => []);
  const isMissing = names.some((name) => !present.some((each) => each === name || each.startsWith(`${name}-`)));
  if (isMissing || (present.length === 0 && (await exists(tree, join(folder, 'requirements.yaml')))))
    field.warn(
      'DependenciesMissing',
      "Sluice does not fetch a chart's dependencies. Run helm dependency build in its folder before you apply.",
    );
}

/** Returns the text of each template that mentions Argo CD, by its path in the chart. */
async function templatesForArgoCD(folder: string, { tree }: SourceContext): Promise<Map<string, string>> {
  const found = new Map<string, string>();
  for (const { path, isFolder } of await entriesBelow(tree, join(folder, 'templates'))) {
    const text = isFolder ? '' : await readTreeText(tree, join(folder, 'templates', path)).catch(() => '');
    if (/kind:\s*["']?App(lication(Set)?|Project)\b|argocd\.argoproj\.io\//.test(text) && text.includes('argoproj.io'))
      found.set(`templates/${path}`, text);
  }
  return found;
}

function render(folder: string, release: Release, values: Mapping, { env, signal }: SourceContext): Promise<string> {
  return new HelmBinary(tmpdir(), env).inWorkspace(signal, async ({ helm, write }) => {
    const flags = [
      '--namespace',
      release.releaseNamespace,
      '--values',
      await write('values.json', JSON.stringify(values)),
    ];
    return helm(['template', folder, '--name-template', release.releaseName, ...flags], { timeoutMs: 60_000 });
  });
}

/** Returns the objects that helm has printed. Each is placed in its template, at the first line that has its kind. */
function documentsOf(output: string, folder: string, templates: ReadonlyMap<string, string>, { tree }: SourceContext) {
  return output.split(/^(?=# Source: )/m).flatMap((part): ParsedDocument[] => {
    const template = /^# Source: [^/]*\/(.*)/.exec(part)?.[1] ?? '';
    const lines = templates.get(template)?.split('\n') ?? [];
    return parseDocuments(displayPath(tree, join(folder, template)), part).documents.map((document) => {
      const line = lines.findIndex((each) => each.trim() === `kind: ${Object(document.value).kind}`) + 1;
      return { ...document, lineOf: () => line || 1 };
    });
  });
}

/** Hands over the Applications that the chart renders. Returns what the release needs, or undefined if that is all it has. */
export async function inspectChart(
  chart: SourceFolder,
  release: Release,
  context: SourceContext,
  field: Field,
): Promise<Pick<AuthoredChart, 'patches'> | undefined> {
  const at = field.at('path');
  await checkDependencies(chart, context, at);
  const templates = await templatesForArgoCD(chart.folder, context);
  if (templates.size === 0) return {};
  const hasApplications = [...templates.values()].some((text) =>
    /kind:\s*["']?App(lication(Set)?|Project)\b/.test(text),
  );
  const unread = (cause: string) => {
    if (hasApplications)
      at.refuse(
        `is a chart of Applications that ${cause}; import those from Argo CD (kubectl get applications -n argocd -o yaml)`,
      );
    warnOfAnnotations(at);
    return {};
  };
  if (!hasApplications && hasMarkers(context.source.helm)) return unread('differs by cluster');
  const values = field.evaluated(await allValuesOf(chart, context, field.at('helm')));
  // helm's message may quote a secret value.
  const output = await render(chart.folder, release, values, context).catch((error) => ({ cause: messageOf(error) }));
  if (typeof output !== 'string')
    return unread(
      /dependenc|not installed/.test(output.cause)
        ? `cannot be rendered (${output.cause})`
        : 'helm template cannot render',
    );
  const documents = documentsOf(output, chart.folder, templates, context);
  const [children, others] = [documents.filter(isForArgoCD), documents.filter((each) => !isForArgoCD(each))];
  const hooks = others.filter((each) => annotationOf(each, hookAnnotation) && !annotationOf(each, 'helm.sh/hook'));
  for (const hook of hooks) checkHook(hook, at);
  checkSyncAnnotations(others, at);
  context.children.push(...children);
  if (children.length === 0) return {};
  return others.length > 0 ? { patches: children.map(removal) } : undefined;
}

function removal({ value }: ParsedDocument) {
  const { apiVersion, kind, metadata } = Object(value);
  const patch = JSON.stringify({ apiVersion, kind, metadata: { name: metadata.name }, $patch: 'delete' });
  return { target: { kind, name: metadata.name }, patch };
}

export function warnOfAnnotations(field: Field): void {
  field.warn(
    'WavesNotKept',
    "The chart may render Argo CD's hooks or sync waves. Sluice applies such objects like any other, unless they are Helm hooks too.",
  );
}
