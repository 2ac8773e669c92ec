import { changeKinds } from '../changes/index.ts';
import { documentConverters } from '../importers/index.ts';
import type { LoadedBundle } from '../load/bundle.ts';
import type { ApplyRequest } from '../operations/apply/apply.ts';
import { fromDirectory } from '../sources/directory/directory.ts';
import type { SourceFiles } from '../sources/source.ts';
import type { Invocation } from './invocation.ts';

export interface FileOptions {
  readonly filename?: string[];
  readonly recursive?: boolean;
  readonly set?: string;
  readonly prune?: boolean;
  readonly reason?: string;
}

export const sourceFilesOf = ({ io, options }: Invocation<FileOptions>): SourceFiles =>
  fromDirectory({ paths: options.filename ?? [], recursive: options.recursive, stdin: io.stdin, env: io.env });

/** The loader is imported here, since several commands run without files too. */
async function loadSource(source: SourceFiles): Promise<LoadedBundle> {
  const { load } = await import('../load/load.ts');
  return load(source, { kinds: changeKinds, converters: documentConverters });
}

/** Loads the files that `-f` names, and decrypts them with the user's own keys. */
export async function loadFiles(invocation: Invocation<FileOptions>): Promise<LoadedBundle> {
  const { decryptWithOwnKeys } = await import('../sources/sops/sops.ts');
  return loadSource({ ...sourceFilesOf(invocation), decrypt: decryptWithOwnKeys(invocation.io) });
}

/** Loads the files that `-f` names for a command that prints them, and so must not decrypt them. */
export const loadFilesToPrint = (invocation: Invocation<FileOptions>): Promise<LoadedBundle> =>
  loadSource(sourceFilesOf(invocation));

export async function applyRequestOf(invocation: Invocation<FileOptions>): Promise<ApplyRequest> {
  const { set, prune, reason } = invocation.options;
  return { bundle: await loadFiles(invocation), set, prune, reason };
}
