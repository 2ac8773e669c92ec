// `helmfile build` runs prepare and cleanup hooks, pulls OCI and Git charts, and runs helm for some releases. So it is
// run in a mirror, in which each state file ends with one more part that turns all of that off.
import { existsSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { sep } from 'node:path';
import { isMapping, type Mapping } from '../../../model/values/merge.ts';
import { parseAllYaml, toYaml } from '../../../yaml/index.ts';
import type { Block } from './outline.ts';
import type { Helmfile } from './program.ts';
import { readFilesBeside, readSources } from './sources.ts';

/** What `helmfile build` printed for one state file. */
export interface BuiltState {
  readonly file: string;
  /** The text of that file and of its bases. */
  readonly sources: readonly [Block, ...Block[]];
  /** The text of the files of its state values. */
  readonly valuesFiles: readonly Block[];
  readonly value: Mapping;
}

/** A state file that helmfile reaches by an absolute path or from its cache, where Sluice cannot turn its hooks off. */
export class OutsideMirror extends Error {
  readonly file: string;

  constructor(file: string) {
    super('its hooks could run, since it is included by an absolute path or a URL; include it by a relative path');
    this.file = file;
  }
}

const ownName = 'sluice-import';

/** `build` prepares no chart, and runs no hook, for a release that has a transformer. */
export const unprepared = { transformers: [ownName] };

/** Each list here replaces that of the earlier parts. The name of the empty template tells which file was built. */
const lastPart = (index: number, more: Mapping): Mapping => ({
  templates: { [ownName]: unprepared, [`${ownName}-${index}`]: {} },
  hooks: [{ name: ownName }],
  ...more,
});

/** For a file in a folder of several, helmfile prints its working directory before the absolute path. */
function existingEndOf(printed: string): string {
  const steps = printed.split(sep);
  return steps.map((_, index) => sep + steps.slice(index + 1).join(sep)).find(existsSync) ?? printed;
}

/** Lists the state files that helmfile visits. `print-env` runs no hook. */
async function visitedFiles(helmfile: Helmfile, args: readonly string[]): Promise<string[]> {
  const printed = await helmfile.run(['print-env', ...args]);
  return [...new Set(parseAllYaml(printed).map((each) => existingEndOf(String(Object(each).filePath))))];
}

function indexOf({ templates }: Mapping): number {
  const name = Object.keys(Object(templates)).find((each) => each.startsWith(`${ownName}-`));
  return Number(name?.slice(ownName.length + 1));
}

const stringsIn = (list: unknown): string[] =>
  Array.isArray(list) ? list.filter((each) => typeof each === 'string') : [];

function withoutOwnTransformer(release: Mapping): Mapping {
  const transformers = [release.transformers ?? []].flat().filter((each) => each !== ownName);
  return { ...release, transformers: transformers.length > 0 ? transformers : undefined };
}

/** Builds a state file, or a folder of them, with all that it includes. Throws HelmfileFailure or OutsideMirror. */
export async function buildStates(helmfile: Helmfile, path: string, flags: readonly string[]): Promise<BuiltState[]> {
  const { mirror } = helmfile;
  const argsFor = (file: string): string[] => [`--file=${file}`, '--sequential-helmfiles', ...flags];
  const args = argsFor(mirror.pathOf(path));
  const files = await visitedFiles(helmfile, argsFor(path));
  if (files.length === 0) return [];
  const endFilesWith = async (more: (index: number) => Mapping): Promise<void> => {
    for (const [index, file] of files.entries())
      await mirror.write(file, `${await readFile(file, 'utf8')}\n---\n${toYaml(lastPart(index, more(index)))}`);
  };
  const build = async (): Promise<Mapping[]> =>
    parseAllYaml(mirror.withOriginalPaths(await helmfile.run(['build', ...args]))).filter(isMapping);

  // A first build, without the releases, tells each file's own defaultInherit, which the second must keep.
  await endFilesWith(() => ({ releases: [{ name: ownName, chart: ownName, ...unprepared }] }));
  const mirrored = new Set(files.map((file) => mirror.pathOf(file)));
  const outside = (await visitedFiles(helmfile, args)).find((file) => !mirrored.has(file));
  if (outside) throw new OutsideMirror(mirror.withOriginalPaths(outside));
  const inherited = new Map((await build()).map((state) => [indexOf(state), stringsIn(state.defaultInherit)]));
  await endFilesWith((index) => ({ defaultInherit: [...(inherited.get(index) ?? []), ownName] }));

  return Promise.all(
    (await build()).map(async (state) => {
      const file = files[indexOf(state)] ?? path;
      const releases = [state.releases ?? []].flat().filter(isMapping).map(withoutOwnTransformer);
      const lists = [state, ...Object.values(Object(state.environments)), ...[state.helmfiles ?? []].flat()];
      const valuesFiles = await readFilesBeside(
        file,
        lists.flatMap((each) => stringsIn(Object(each).values)),
      );
      return {
        file,
        sources: await readSources(file, stringsIn(state.bases)),
        valuesFiles,
        value: { ...state, releases },
      };
    }),
  );
}
