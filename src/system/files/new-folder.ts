import { mkdir, readdir, rm, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { InvalidInput } from '../../model/reporting/errors.ts';
import { plainCause } from './read-text.ts';

/** Throws InvalidInput unless the folder is missing or empty. */
export async function requireEmptyFolder(folder: string): Promise<void> {
  const names = await readdir(folder).catch((error) => {
    if (error.code === 'ENOENT') return [];
    throw new InvalidInput(`${folder} cannot be used as a folder: ${plainCause(error)}`);
  });
  if (names.length > 0)
    throw new InvalidInput(`${folder} is not empty; name a new folder, so that no file is replaced`);
}

/** Writes files, by their paths, into a folder that is missing or empty. If one fails, none is left. */
export async function fillFolder(folder: string, files: ReadonlyMap<string, string>): Promise<void> {
  await requireEmptyFolder(folder);
  try {
    for (const [path, text] of files) {
      await mkdir(dirname(join(folder, path)), { recursive: true });
      await writeFile(join(folder, path), text, { flag: 'wx' });
    }
  } catch (error) {
    const written = new Set([...files.keys()].map((path) => join(folder, path.split('/')[0] ?? path)));
    await Promise.allSettled([...written].map((path) => rm(path, { recursive: true, force: true })));
    throw new Error(`cannot write to ${folder}: ${plainCause(error)}`);
  }
}
