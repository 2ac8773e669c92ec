// What a Git repository and an OCI repository have in common, for the Source that reads them.
import semver from 'semver';
import type { Secret } from '../model/resources/secret.ts';
import type { Commit } from '../model/values/commit.ts';
import { encodeLogin, type RegistryLogin } from '../system/network/docker-config.ts';
import type { FileTree } from './source.ts';

const mebibyte = 1024 * 1024;

/** docs/reference/limits.md states each of these limits. */
export const sourceLimits = {
  downloadBytes: 50 * mebibyte,
  checkoutBytes: 100 * mebibyte,
  files: 50_000,
  /** For each request to the host, the download among them. */
  timeoutMs: 2 * 60_000,
  /** For loading, decrypting and validating the files, and for fetching and rendering their charts. */
  applyMs: 15 * 60_000,
};
export type SourceLimits = typeof sourceLimits;

export interface RemoteOptions {
  /** An empty, private folder, which the caller removes. */
  readonly folder: string;
  /** The Secret that `secretRef` names. */
  readonly login?: Secret;
  /** Sluice's environment. Only its PATH, proxy and trusted certificates are used. */
  readonly env: NodeJS.ProcessEnv;
  readonly limits: SourceLimits;
  readonly signal: AbortSignal;
}

/** What a Source's branch, tag or range points to. Each method throws an Error whose message can be shown. */
export interface RemoteHead {
  /** The hash of the commit, or the digest of the artifact. */
  readonly id: string;
  download(): Promise<Download>;
}

export interface Download {
  /** A push during the download can make this newer than the head that was found. */
  readonly commit: Commit;
  /** Throws unless one of the Secret's public keys has signed what was downloaded. */
  verify(keys: Secret): Promise<void>;
  checkOut(): Promise<FileTree>;
}

export const tooLargeToDownload = ({ downloadBytes }: SourceLimits): Error =>
  new Error(`the download is larger than ${downloadBytes / mebibyte} MiB`);

/** Returns a function to call with the size of each file. It throws once the files are too many, or too large. */
export function checkoutGuard({ files, checkoutBytes }: SourceLimits): (bytes: number) => void {
  let [count, total] = [0, 0];
  return (bytes) => {
    total += bytes;
    if (++count > files) throw new Error(`it has more than ${files} files`);
    if (total > checkoutBytes) throw new Error(`its files are larger than ${checkoutBytes / mebibyte} MiB in all`);
  };
}

export function highestTag(tags: readonly string[], range: string, versionOf = (tag: string) => tag): string {
  const [highest] = tags
    .filter((tag) => semver.satisfies(versionOf(tag), range))
    .sort((a, b) => semver.compareBuild(versionOf(b), versionOf(a)));
  if (highest === undefined) throw new Error(`no tag is a version in the range ${range}`);
  return highest;
}

/** A file, or `echo`, often leaves a newline after a username or password. */
export const trimmedLogin = ({ username, password }: RegistryLogin): RegistryLogin => ({
  username: username?.trim(),
  password: password?.replace(/\r?\n$/, ''),
});

export const basicAuthorization = (username: string, password: string): string =>
  `Basic ${encodeLogin(trimmedLogin({ username, password }))}`;
