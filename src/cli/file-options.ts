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

/** Loads the files that `-f` names. The loader is imported here, since several commands run without files too. */
export async function loadFiles(invocation: Invocation<FileOptions>): Promise<LoadedBundle> {
  const { load } = await import('../load/load.ts');
  return load(sourceFilesOf(invocation), { kinds: changeKinds, converters: documentConverters });
}

export async function applyRequestOf(invocation: Invocation<FileOptions>): Promise<ApplyRequest> {
  const { set, prune, reason } = invocation.options;
  return { bundle: await loadFiles(invocation), set, prune, reason };
}
