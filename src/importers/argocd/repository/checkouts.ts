// Argo CD reads charts, values and manifests from repositories, which it names by URL and revision. The importer fetches
// nothing, and so must know which of those are checked out on this machine.
import { dirname, join } from 'node:path';
import { execa } from 'execa';
import { absolutePath, isFolder } from '../../../load/files.ts';
import { InvalidInput } from '../../../model/reporting/errors.ts';
import type { FileTree } from '../../../sources/source.ts';
import type { ConvertContext } from '../../file-importer.ts';
import { repositoryKey } from '../../repository-url.ts';
import { hasMarkers, lookupsIn } from '../clusters/lookup.ts';
import type { Field } from '../field.ts';
import { exists } from './files.ts';

interface Checkout {
  readonly root: string;
  readonly urls: readonly string[];
  /** The branches, tags and commit for which the folder's files stand. */
  readonly revisions: readonly string[];
}

/** A repository and revision, as a source or a Git generator names them. */
export interface RepositoryRevision {
  readonly repoURL: string;
  readonly revision?: string;
}

/** Returns the top of the Git repository that a folder is in, or an empty string. */
async function topOf(tree: FileTree, folder: string): Promise<string> {
  if (await exists(tree, join(folder, '.git'))) return folder;
  return dirname(folder) === folder ? '' : topOf(tree, dirname(folder));
}

/** A team converts its files on a branch of their own, so the checkout also stands for the default branch. */
async function describeFolder(folder: string, { files, env, signal }: ConvertContext): Promise<Checkout> {
  const root = await topOf(files.tree, folder);
  const git = async (...args: string[]): Promise<string[]> => {
    if (!root) return [];
    const options = { env, extendEnv: false, cancelSignal: signal, reject: false, stdin: 'ignore' } as const;
    const { failed, stdout } = await execa('git', ['-C', folder, ...args], options);
    return failed ? [] : stdout.split('\n').filter(Boolean);
  };
  const [remotes, commit, current, defaults] = await Promise.all([
    git('remote', '--verbose'),
    git('rev-parse', 'HEAD'),
    git('for-each-ref', '--points-at', 'HEAD', '--format', '%(refname)'),
    git('for-each-ref', '--format', '%(symref)', 'refs/remotes/*/HEAD'),
  ]);
  const branches = [...current, ...(defaults.length > 0 ? defaults : ['main', 'master'])];
  return {
    root,
    urls: remotes.map((line) => repositoryKey(line.split(/\s/)[1] ?? '')),
    revisions: ['HEAD', ...commit, ...branches.map(shortName)],
  };
}

const shortName = (ref: string): string => ref.replace(/^refs\/(heads|tags|remotes\/[^/]+)\//, '');

async function namedCheckout(flag: string, context: ConvertContext): Promise<Checkout> {
  const [, url, revision, folder] = /^([^#=]+)(?:#([^=]+))?=(.+)$/.exec(flag) ?? [];
  if (!url || !folder) throw new InvalidInput('--checkout takes URL=FOLDER, or URL#REVISION=FOLDER');
  const root = absolutePath(context.files.tree, folder);
  if (!(await isFolder(context.files.tree, root))) throw new InvalidInput(`--checkout: ${folder} is not a folder`);
  const revisions = revision ? [revision] : (await describeFolder(root, context)).revisions;
  return { root, urls: [repositoryKey(url)], revisions };
}

export class Checkouts {
  readonly #all: readonly Checkout[];
  /** The top of the repository that has the first of the files. */
  readonly #home: string | undefined;

  private constructor(all: readonly Checkout[], home: string | undefined) {
    this.#all = all;
    this.#home = home;
  }

  /** Finds the checkouts that `--checkout` names, and those in which the files and the working directory lie. */
  static async find(flags: readonly string[], context: ConvertContext): Promise<Checkouts> {
    const { tree, paths } = context.files;
    const folders = new Set<string>();
    for (const path of [...paths, '.'].map((each) => absolutePath(tree, each)))
      folders.add((await isFolder(tree, path)) ? path : dirname(path));
    const all: Checkout[] = [];
    for (const flag of flags) all.push(await namedCheckout(flag, context));
    for (const folder of folders) all.push(await describeFolder(folder, context));
    return new Checkouts(all, all.find(({ root }) => root)?.root);
  }

  /** Returns the folder in which a revision of a repository is checked out, if it is. */
  rootOf({ repoURL, revision }: RepositoryRevision, field: Field): string | undefined {
    const isUnknown = (text?: string) => lookupsIn(text).some((lookup) => !field.group.valueOf(lookup));
    if (this.#home && hasMarkers(repoURL) && isUnknown(repoURL)) {
      field.warn('CheckoutAssumed', 'The repository comes from each cluster, and is taken to be this checkout.');
      return this.#home;
    }
    const url = repositoryKey(field.evaluated(repoURL));
    const candidates = this.#all.filter(({ urls }) => urls.includes(url));
    if (candidates.length === 0) return undefined;
    const wanted = shortName(field.evaluated(revision) || 'HEAD');
    const isWanted = (each: string): boolean =>
      each === wanted || (/^[0-9a-f]{7,}$/.test(wanted) && each.startsWith(wanted));
    return candidates.find(({ revisions }) => revisions.some(isWanted))?.root;
  }

  /** Works as `rootOf`, but refuses a repository that is not checked out. */
  requireRoot(repository: RepositoryRevision, field: Field): string {
    return this.rootOf(repository, field) ?? refuseMissingCheckout(repository, field);
  }
}

export function refuseMissingCheckout({ repoURL, revision }: RepositoryRevision, field: Field): never {
  const [url, at] = [repositoryKey(field.evaluated(repoURL)), field.evaluated(revision) || 'HEAD'];
  return field.refuse(`needs the files of ${url} at ${at}; check them out, and pass --checkout '${url}#${at}=FOLDER'`);
}
