// Builds one helmfile for one environment, and converts its releases.
import { readFile } from 'node:fs/promises';
import { dirname, resolve } from 'node:path';
import { displayPath } from '../../load/files.ts';
import type { ConvertContext } from '../file-importer.ts';
import type { FieldLocation } from '../report.ts';
import { HelmfileFailure } from './build/failure.ts';
import { type Block, blockOfText, lineIn, textOf, topLevelFields } from './build/outline.ts';
import type { Helmfile } from './build/program.ts';
import { NamedItems } from './build/sources.ts';
import { type BuiltState, buildStates, OutsideMirror } from './build/states.ts';
import { renderTemplates } from './build/templates.ts';
import type { DeclaredRelease, DeclaredRepository } from './release/declared.ts';
import { fetchAdvice, fetchesSecrets, templatesOf } from './release/files.ts';
import { type ConvertedRelease, convertRelease, hookAdvice, isInstalled, refuseHooks } from './release/release.ts';
import { release as releaseSchema, type State, state as stateSchema } from './schema.ts';

/** One run of helmfile: a state file or a folder of them, for one environment. */
export interface Build {
  readonly path: string;
  readonly environment: string;
  /** Tells this build from the others of the import, such as `staging`. */
  readonly name: string;
  readonly flags: readonly string[];
  /** Set if the user has named the environment. */
  readonly isAskedFor: boolean;
}

/** Returns the location of a block. With a `kind`, messages name it as they name a resource: `release/web`. */
function locate({ report, files }: ConvertContext, block: Block, kind?: string, name?: string): FieldLocation {
  return report.in({
    file: displayPath(files.tree, block.file),
    value: { kind, metadata: { name } },
    lineOf: (path) => lineIn(block, path),
    spelling: () => undefined,
    numbers: () => [],
  });
}

/** Refuses each file whose templates fetch secrets, and returns whether there is one. */
export function refuseFetching(files: readonly Block[], context: ConvertContext): boolean {
  const fetching = files.filter((file) => fetchesSecrets.test(textOf(file)));
  for (const file of fetching) {
    const start = file.lines.findIndex((line) => fetchesSecrets.test(line));
    locate(context, { ...file, start: Math.max(start, 0) }).refuse(fetchAdvice);
  }
  return fetching.length > 0;
}

/** A state file that is valid, with the repositories that it declares. */
interface ReadState extends BuiltState {
  readonly state: State;
  readonly repositories: readonly DeclaredRepository[];
}

function readState(built: BuiltState, context: ConvertContext): ReadState[] {
  const { file, sources, value } = built;
  for (const hooks of sources.flatMap((each) => topLevelFields(each, 'hooks')))
    locate(context, hooks).at('hooks').refuse(`are left out, since ${hookAdvice}`);
  const state = locate(context, sources[0]).read(stateSchema, value);
  if (!state) return [];
  const items = new NamedItems(sources, 'repositories');
  const repositories = (state.repositories ?? []).map((repository) => ({
    ...repository,
    caFile: repository.caFile && resolve(dirname(file), repository.caFile),
    location: locate(context, items.find(repository.name), 'repository', repository.name),
  }));
  return [{ ...built, state, repositories }];
}

/** helm has one list of repositories, so a file may use those of the others. */
function declaredIn(read: ReadState, all: readonly ReadState[], context: ConvertContext): DeclaredRelease[] {
  const { file, sources, state } = read;
  const releases = new NamedItems(sources, 'releases');
  const withDefaults = sources.find((each) => topLevelFields(each, 'helmDefaults').length > 0) ?? sources[0];
  const shared = {
    state,
    folder: dirname(file),
    defaultsLocation: locate(context, withDefaults).at('helmDefaults'),
    repositories: [...all, read].flatMap(({ repositories }) => repositories),
  };
  return state.releases.flatMap((given) => {
    const { name, namespace, kubeContext, installed, condition } = Object(given);
    const location = locate(context, releases.find(name, { namespace, kubeContext }), 'release', name);
    if (!isInstalled({ installed, condition }, state)) {
      const at = location.at(installed === false ? 'installed' : 'condition');
      at.note('ReleaseNotInstalled', 'The release is left out of the environments in which this is false.');
      return [];
    }
    const release = location.read(releaseSchema, given);
    return release ? { ...shared, release, location, rendered: new Map() } : [];
  });
}

async function renderTemplatesOf(releases: readonly DeclaredRelease[], helmfile: Helmfile, environment: string) {
  const lists = releases.map(async (declared) => (await templatesOf(declared)).map((file) => ({ ...declared, file })));
  const templates = (await Promise.all(lists)).flat();
  const results = await renderTemplates(helmfile, environment, templates);
  for (const [index, result] of results.entries()) templates[index]?.rendered.set(templates[index].file, result);
}

async function refuseBuild(error: unknown, build: Build, context: ConvertContext): Promise<undefined> {
  if (!(error instanceof HelmfileFailure || error instanceof OutsideMirror)) throw error;
  const file = error.file ?? build.path;
  const block = blockOfText(file, await readFile(file, 'utf8').catch(() => ''));
  const { part = 0, line = 1 } = (error instanceof HelmfileFailure && error.position) || {};
  const partStarts = [0, ...block.lines.flatMap((text, index) => (text === '---' && index > 0 ? index + 1 : []))];
  const start = (partStarts[part] ?? 0) + line - 1;
  const message = `helmfile cannot build the environment ${build.environment}: ${error.message}`;
  return locate(context, { ...block, start }).refuse(message);
}

/** Returns the releases that could be converted, or undefined if helmfile could not build them. */
export async function convertBuild(helmfile: Helmfile, build: Build, context: ConvertContext) {
  const { path, environment, flags } = build;
  const states = await buildStates(helmfile, path, [`--environment=${environment}`, ...flags]).catch((error) =>
    refuseBuild(error, build, context),
  );
  // A file passes its values on to those that it includes, so one fetched secret may be in any release.
  if (
    !states ||
    refuseFetching(
      states.flatMap((each) => [...each.sources, ...each.valuesFiles]),
      context,
    )
  )
    return undefined;
  const whole = locate(context, blockOfText(path, ''));
  if (states.length === 0 && build.isAskedFor) whole.refuse(`declares no environment ${environment}`);
  const valid = states.flatMap((state) => readState(state, context));
  const lists = valid.map((state) => declaredIn(state, valid, context)).filter((list) => list.length > 0);
  if (lists.length > 1)
    whole.warn(
      'OrderNotKept',
      'helmfile may install its files one after another, but the Addons keep only their needs.',
    );
  const releases = lists.flat();
  await renderTemplatesOf(releases, helmfile, environment);

  const converted: ConvertedRelease[] = [];
  for (const declared of releases) {
    const { leavesReleaseOut } = refuseHooks(declared);
    const before = context.report.problems.length;
    const release = await convertRelease(declared, { environment, buildName: build.name, env: context.env });
    if (!leavesReleaseOut && context.report.problems.length === before) converted.push(release);
  }
  return converted;
}
