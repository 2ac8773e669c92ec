import { messageOf } from '../../model/reporting/errors.ts';
import type { GitLocation } from '../../model/resources/source-location.ts';
import { commitOf } from '../../model/values/commit.ts';
import { type CheckoutEntry, checkoutTree } from '../checkout.ts';
import { checkoutGuard, type Download, highestTag, type RemoteHead, type RemoteOptions } from '../remote.ts';
import type { FileTree } from '../source.ts';
import { type Git, isolatedGit } from './git.ts';
import { verifySignature } from './signatures.ts';
import { explainTransportError, transportFor } from './transport.ts';

/** What to ask the host for, and the commit that it pointed to when the host was asked. */
interface Target {
  readonly ref: string;
  readonly id: string;
  readonly tag?: string;
}

/** Asks the host which commit the location names. A download gets only that commit, without its history. */
export async function findGitHead(location: GitLocation, options: RemoteOptions): Promise<RemoteHead> {
  const git = isolatedGit(options);
  const transport = await transportFor(new URL(location.url), options);
  const remote = (command: string[], refs: string[]): Promise<string> =>
    git([...command, '--', location.url, ...refs], transport).catch((error) => {
      throw new Error(explainTransportError(messageOf(error)));
    });
  const target = await findTarget(location, (command, refs) => remote(['ls-remote', ...command], refs));

  async function download(): Promise<Download> {
    const format = target.id.length === 64 ? 'sha256' : 'sha1';
    await git(['init', '--quiet', '--bare', '--template=', `--object-format=${format}`]);
    await remote(['fetch', '--quiet', '--depth=1', '--no-tags', '--no-recurse-submodules'], [target.ref]);
    const [id = '', author, subject] = (await git(['log', '-1', '--format=%H%n%an%n%s', 'FETCH_HEAD'])).split('\n');
    return {
      commit: commitOf(id, author, subject),
      verify: (keys) => verifySignature({ commit: id, tag: target.tag }, keys, options),
      checkOut: () => checkOut(git, id, options),
    };
  }
  return { id: target.id, download };
}

async function findTarget(
  { branch, tag, semver, commit }: GitLocation,
  listRemote: (flags: string[], patterns: string[]) => Promise<string>,
): Promise<Target> {
  if (commit) return { ref: commit, id: commit };
  if (tag || semver) {
    const refs = parseRefs(await listRemote(['--tags'], []));
    const names = [...refs.keys()].map((ref) => ref.slice('refs/tags/'.length));
    const name = tag ?? highestTag(names, semver ?? '');
    const ref = `refs/tags/${name}`;
    // An annotated tag is listed twice. The entry that ends in ^{} has its commit.
    const id = refs.get(`${ref}^{}`) ?? refs.get(ref);
    if (!id) throw new Error(`the repository has no tag "${name}"`);
    return { ref, id, tag: name };
  }
  const ref = branch ? `refs/heads/${branch}` : 'HEAD';
  const id = parseRefs(await listRemote(branch ? ['--heads'] : [], [ref])).get(ref);
  if (id) return { ref, id };
  throw new Error(
    branch ? `the repository has no branch "${branch}"` : 'the repository has no commit on its default branch',
  );
}

const parseRefs = (output: string): Map<string, string> =>
  new Map([...output.matchAll(/^(\w+)\t(.+)$/gm)].map(([, id = '', ref = '']) => [ref, id]));

const linkMode = '120000';

/** Reads the files as they were committed. `git archive` would leave out those that .gitattributes tells it to. */
async function checkOut(git: Git, commit: string, options: RemoteOptions): Promise<FileTree> {
  const listing = await git(['ls-tree', '-r', '-l', '-z', commit]);
  const listed = [...listing.matchAll(/(\d+) (\w+) (\w+) +(\d+|-)\t([^\0]*)\0/g)].map(
    ([, mode, type, id, size, path = '']) => ({ mode, type, id, size: Number(size) || 0, path }),
  );
  const count = checkoutGuard(options.limits);
  for (const { size } of listed) count(size);
  const entries = new Map<string, CheckoutEntry>();
  for (const { path } of listed.filter(({ type }) => type !== 'blob')) entries.set(path, { type: 'submodule' });

  // With an empty format, git prints a line break, the blob, and another line break.
  const blobs = listed.filter(({ type }) => type === 'blob');
  const input = blobs.map(({ id }) => `${id}\n`).join('');
  const output = Buffer.from(await git(['cat-file', '--batch=', '--buffer'], { input, isBinary: true }), 'latin1');
  let offset = 0;
  for (const { mode, size, path } of blobs) {
    const bytes = output.subarray(offset + 1, offset + 1 + size);
    entries.set(path, mode === linkMode ? { type: 'link', target: bytes.toString() } : { type: 'file', bytes });
    offset += size + 2;
  }
  if (offset !== output.length) throw new Error('git did not give the files that it has listed');
  return checkoutTree(entries, options);
}
