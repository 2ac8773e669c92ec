// The files of a source as Flux sees them: without the ignored ones, or put together by an ArtifactGenerator.
import { dirname, join, relative } from 'node:path';
import ignore from 'ignore';
import { readTreeText } from '../../../load/files.ts';
import type { FileTree } from '../../../sources/source.ts';

/** Paths are relative to the artifact's root, which is `.`. */
export interface Artifact {
  /** Returns the absolute path of the user's file, or undefined if the artifact has no such file. */
  file(path: string): Promise<string | undefined>;
  /** Returns the names in a folder, or undefined if there is no such folder. Some of them may be ignored. */
  names(path: string): Promise<string[] | undefined>;
  /** Returns the absolute path of the user's folder that this one is a view of, if there is a single one. */
  folder(path: string): string | undefined;
}

export const isOutside = (path: string): boolean => /^(\.\.(\/|$)|\/)/.test(path);

/** Returns a path as Flux reads it within an artifact, where neither `/` nor `..` leads outside. */
export const withinRoot = (path: string): string => relative('/', join('/', path)) || '.';

/** Says whether a path is ignored, or returns undefined if the rule is not about that path. */
type Rule = (path: string) => boolean | undefined;

/** Unlike Git, Flux lets a later `!` bring back a file whose folder is ignored. So each line is a rule of its own. */
export function ignoreRules(lines: readonly string[], folder = '.'): Rule[] {
  return lines
    .filter((line) => line.trim() !== '' && !line.startsWith('#'))
    .map((line) => {
      const pattern = ignore({ ignorecase: false, allowRelativePaths: true }).add(line.replace(/^!/, ''));
      return (path) => (pattern.ignores(relative(folder, path)) ? !line.startsWith('!') : undefined);
    });
}

export const isIgnored = (rules: readonly Rule[], path: string): boolean =>
  rules.reduce((verdict, rule) => rule(path) ?? verdict, false);

/** Of what Flux ignores in a source that has no rules, these could be taken for manifests. */
const defaultRules = ignoreRules(
  '.github/ .circleci/ .travis.yml .gitlab-ci.yml appveyor.yml .drone.yml cloudbuild.yaml codeship-services.yml codeship-steps.yml .goreleaser.yml .sops.yaml .flux.yaml'.split(
    ' ',
  ),
);

/** Returns the artifact that source-controller makes of a folder. `ignoreField` is the source's `spec.ignore`. */
export function folderArtifact(tree: FileTree, root: string, ignoreField = ''): Artifact {
  const lastRules = ignoreRules(ignoreField.split(/\r?\n/));
  const rulesByFolder = new Map<string, Rule[]>();
  async function rulesIn(folder: string): Promise<Rule[]> {
    const known = rulesByFolder.get(folder);
    if (known) return known;
    const text = await readTreeText(tree, join(root, folder, '.sourceignore')).catch(() => '');
    const above = folder === '.' ? [] : await rulesIn(dirname(folder));
    const rules = [...above, ...ignoreRules(text.split(/\r?\n/), folder)];
    rulesByFolder.set(folder, rules);
    return rules;
  }
  return {
    async file(path) {
      if (isOutside(path)) return undefined;
      const stats = await tree.stat(join(root, path)).catch(() => undefined);
      if (stats?.type !== 'file') return undefined;
      const rules = [...(await rulesIn(dirname(path))), ...lastRules];
      return isIgnored(rules.length > 0 ? rules : defaultRules, path) ? undefined : join(root, path);
    },
    async names(path) {
      const entries = isOutside(path) ? undefined : await tree.list(join(root, path)).catch(() => undefined);
      return entries?.map(({ name }) => name).filter((name) => name !== '.git');
    },
    folder: (path) => join(root, path),
  };
}

/** A file or folder of another artifact, and where it appears. */
export interface Mount {
  readonly source: Artifact;
  readonly from: string;
  readonly to: string;
  /** Is given the path of a file below `from`. */
  accepts?(path: string): boolean;
}

/** Returns an artifact that is made of parts of others. A later part wins. */
export function combinedArtifact(mounts: readonly Mount[]): Artifact {
  const covering = (path: string) =>
    mounts.map((mount) => ({ ...mount, below: relative(mount.to, path) })).filter(({ below }) => !isOutside(below));
  const mountedIn = (path: string): string[] =>
    mounts
      .map(({ to }) => relative(path, to))
      .flatMap((below) => (below === '' || isOutside(below) ? [] : below.split('/', 1)));
  return {
    async file(path) {
      for (const { source, from, below, accepts } of covering(path).reverse()) {
        const file = accepts?.(below) === false ? undefined : await source.file(join(from, below));
        if (file) return file;
      }
      return undefined;
    },
    async names(path) {
      const lists = await Promise.all(covering(path).map(({ source, from, below }) => source.names(join(from, below))));
      const names = new Set([...lists.flatMap((list) => list ?? []), ...mountedIn(path)]);
      return names.size > 0 ? [...names] : undefined;
    },
    folder(path) {
      const [only, ...others] = covering(path);
      const isWhole = only && !only.accepts && others.length + mountedIn(path).length === 0;
      return isWhole ? only.source.folder(join(only.from, only.below)) : undefined;
    },
  };
}
