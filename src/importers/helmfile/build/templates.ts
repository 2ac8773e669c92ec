// Has helmfile render the `.gotmpl` files of releases. `build --embed-values` of the user's own state would stop at the
// first missing file, and would fetch every `ref+` value. So each template gets a small state of its own.
import { basename, dirname, join } from 'node:path';
import { parseAllYaml, toYaml } from '../../../yaml/index.ts';
import type { Release, State } from '../schema.ts';
import { type Helmfile, writeWithFolders } from './program.ts';
import { unprepared } from './states.ts';

export interface Template {
  readonly file: string;
  readonly state: State;
  readonly release: Release;
}

/** helmfile looks for `ref+` in what a values file renders, and so the text is passed on in base64 without a `+`. */
const wrapperOf = (file: string): string =>
  `text: {{ tpl (readFile ${JSON.stringify(basename(file))}) . | b64enc | replace "+" "-" | quote }}\n`;

interface StateParts {
  readonly environment: string;
  readonly valuesFile: string;
  readonly wrapper: string;
  readonly index: number;
}

/** Returns a state in which the template sees the same `.Values`, `.Environment` and `.Release` as in the user's. */
function stateFor({ state, release }: Template, { environment, valuesFile, wrapper, index }: StateParts): string {
  const { name, namespace, chart, version, labels, kubeContext } = release;
  const own = { values: [valuesFile], kubeContext: state.environments?.[environment]?.kubeContext };
  const releases = [
    { name, namespace, chart, version, labels, kubeContext, values: [wrapper, { index }], ...unprepared },
  ];
  const parts = [
    { environments: { [environment]: own } },
    { namespace: state.namespace, kubeContext: state.kubeContext, releases },
  ];
  return parts.map((part) => toYaml(JSON.parse(JSON.stringify(part)))).join('---\n');
}

function textsIn(built: string): [index: number, text: string][] {
  return parseAllYaml(built).map((state) => {
    const [{ text }, { index }] = Object(state).releases[0].values;
    return [index, Buffer.from(text, 'base64url').toString()];
  });
}

/** Returns the text that each template renders, or why it renders none. */
export async function renderTemplates(
  helmfile: Helmfile,
  environment: string,
  templates: readonly Template[],
): Promise<(string | Error)[]> {
  if (templates.length === 0) return [];
  const folder = join(helmfile.folder, 'templates');
  const stateFileOf = (index: number): string => join(folder, `${index}.yaml`);
  const valuesFiles = new Map<State, string>();
  for (const [index, template] of templates.entries()) {
    const { file, state } = template;
    const valuesFile = valuesFiles.get(state) ?? join(folder, 'values', `${index}.yaml`);
    if (!valuesFiles.has(state)) await writeWithFolders(valuesFile, toYaml(state.renderedvalues ?? {}));
    valuesFiles.set(state, valuesFile);
    // The wrapper is beside the template, since a template reads files relative to its own folder.
    const wrapper = await helmfile.mirror.write(join(dirname(file), `.sluice-import-${index}.gotmpl`), wrapperOf(file));
    await writeWithFolders(stateFileOf(index), stateFor(template, { environment, valuesFile, wrapper, index }));
  }
  const build = (path: string) =>
    helmfile.attempt(['build', '--embed-values', `--file=${path}`, `--environment=${environment}`]);
  // helmfile builds all the files of a folder even if some fail, but tells only one cause.
  const texts = new Map(textsIn((await build(folder)).stdout));
  const results: (string | Error)[] = [];
  for (const index of templates.keys()) {
    const text = texts.get(index) ?? (await build(stateFileOf(index))).failure ?? new Error('it printed nothing');
    results.push(typeof text === 'string' ? helmfile.mirror.withOriginalPaths(text) : text);
  }
  return results;
}
