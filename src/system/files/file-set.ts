import { mkdir, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { Parser } from 'tar';
import { canonicalJson } from '../../model/values/digest.ts';

/**
 * The files of a chart or folder, by relative path. Times, owners and modes are left out, so the same files have the
 * same digest on any machine.
 */
export type FileSet = ReadonlyMap<string, Buffer>;

/** This is Helm's own limit for an unpacked chart. */
export const maxFileSetBytes = 100 * 1024 * 1024;

export function encodeFileSet(files: FileSet): Buffer {
  const entries = [...files].map(([path, bytes]) => [path, bytes.toString('base64')]);
  return Buffer.from(canonicalJson(Object.fromEntries(entries)));
}

export function decodeFileSet(bytes: Buffer): FileSet {
  const files: Record<string, string> = JSON.parse(bytes.toString());
  return new Map(Object.entries(files).map(([path, base64]) => [checkedPath(path), Buffer.from(base64, 'base64')]));
}

function checkedPath(path: string): string {
  if (path.split(/[/\\]/).some((part) => part === '' || part === '..')) throw new Error(`"${path}" leaves its folder`);
  return path;
}

/** Returns a function that adds up sizes, and throws once their sum passes `maxFileSetBytes`. */
export function sizeGuard(): (bytes: number) => void {
  let total = 0;
  return (bytes) => {
    total += bytes;
    if (total > maxFileSetBytes) throw new Error(`it holds more than ${maxFileSetBytes / 1024 / 1024} MiB`);
  };
}

/**
 * Reads a .tgz whose files are all under one top folder, as a packaged chart's are. The paths leave that folder out.
 */
export function readArchive(archive: Buffer): Promise<FileSet> {
  return new Promise((resolve, reject) => {
    const files = new Map<string, Buffer>();
    const count = sizeGuard();
    const parser = new Parser({
      strict: true,
      filter: (_, entry) => 'type' in entry && entry.type === 'File',
      onReadEntry(entry) {
        try {
          count(entry.size);
          const path = checkedPath(entry.path.replace(/^(\.\/)?[^/]+\//, ''));
          const chunks: Buffer[] = [];
          entry.on('data', (chunk) => chunks.push(chunk)).on('end', () => files.set(path, Buffer.concat(chunks)));
        } catch (error) {
          reject(error);
          parser.abort(error as Error);
        }
      },
    });
    parser.on('error', (cause) => reject(new Error('it is not a whole .tgz archive', { cause })));
    parser.on('end', () => resolve(files));
    parser.end(archive);
  });
}

export async function writeFileSet(files: FileSet, root: string): Promise<void> {
  for (const [path, bytes] of files) {
    await mkdir(dirname(join(root, path)), { recursive: true });
    await writeFile(join(root, path), bytes);
  }
}
