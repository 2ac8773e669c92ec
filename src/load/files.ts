import { readdir, readFile, stat } from 'node:fs/promises';
import { dirname, join, resolve } from 'node:path';
import { getSystemErrorMap } from 'node:util';
import { messageOf } from '../model/reporting/errors.ts';
import { decodeText } from '../system/text.ts';

const maxFileBytes = 64 * 1024 * 1024;

export interface InputFile {
  /** As the user wrote it, for messages. */
  readonly name: string;
  /** What paths in it are relative to. */
  readonly folder: string;
  /** It was found in a folder, and not named itself. */
  readonly found: boolean;
  read(limit?: number): Promise<string>;
}

export interface Inputs {
  /** Files, folders, or `-`. */
  readonly paths: readonly string[];
  readonly recursive?: boolean;
  readonly stdin: AsyncIterable<Uint8Array>;
  /** Without it, files can neither read a variable nor have Kustomize run. */
  readonly env?: NodeJS.ProcessEnv;
}

/** "no such file or directory", without the code, the call and the absolute path that Node adds. */
export const plainCause = (error: unknown): string =>
  getSystemErrorMap().get((error as NodeJS.ErrnoException).errno ?? 0)?.[1] ?? messageOf(error);

const tooLarge = (limit: number): Error => new Error(`it is larger than ${limit / 1024 / 1024} MiB`);

export async function readText(path: string, limit = maxFileBytes): Promise<string> {
  if ((await stat(path)).size > limit) throw tooLarge(limit);
  return decodeText(await readFile(path));
}

export async function readStream(stream: AsyncIterable<Uint8Array>, limit = maxFileBytes): Promise<string> {
  const chunks: Uint8Array[] = [];
  let size = 0;
  for await (const chunk of stream) {
    size += chunk.length;
    if (size > limit) throw tooLarge(limit);
    chunks.push(chunk);
  }
  return decodeText(Buffer.concat(chunks));
}

const fileAt = (name: string, found: boolean): InputFile => ({
  name,
  folder: dirname(name),
  found,
  read: (limit) => readText(name, limit),
});

/** A file that is named twice is read once. One that is missing fails when it is read. */
export async function listInputs({ paths, recursive = false, stdin }: Inputs): Promise<InputFile[]> {
  const files = new Map<string, InputFile>();
  for (const path of paths) {
    if (path === '-') {
      files.set(path, { name: 'standard input', folder: '.', found: false, read: (limit) => readStream(stdin, limit) });
    } else {
      const isFolder = (await stat(path).catch(() => undefined))?.isDirectory();
      for (const file of isFolder ? await filesIn(path, recursive) : [fileAt(path, false)])
        files.set(resolve(file.name), file);
    }
  }
  return [...files.values()];
}

/** Leaves out hidden files and, below the top, the folders of charts. */
async function filesIn(folder: string, recursive: boolean, isTop = true): Promise<InputFile[]> {
  const entries = (await readdir(folder, { withFileTypes: true })).filter(({ name }) => !name.startsWith('.'));
  if (!isTop && entries.some(({ name }) => name === 'Chart.yaml')) return [];
  const files: InputFile[] = [];
  for (const entry of entries.sort((a, b) => a.name.localeCompare(b.name))) {
    const path = join(folder, entry.name);
    if (entry.isDirectory()) files.push(...(recursive ? await filesIn(path, recursive, false) : []));
    else if (/\.(ya?ml|json)$/i.test(entry.name)) files.push(fileAt(path, true));
  }
  return files;
}
