import { mkdirSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { mkdir, mkdtemp, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { isAlive } from '../process/is-alive.ts';

/**
 * Creates the state directory if it is missing. It holds secrets, and by default lies in the user's repository, so a
 * new one is private and ignored by Git.
 */
export function makeStateDirectory(directory: string): void {
  const isNew = mkdirSync(directory, { recursive: true, mode: 0o700 }) !== undefined;
  try {
    if (isNew) writeFileSync(join(directory, '.gitignore'), '*\n');
  } catch (error) {
    // If the directory stayed, the next attempt would find it and never write the .gitignore.
    rmSync(directory, { recursive: true });
    throw error;
  }
}

const scratchPrefix = 'scratch-';

/**
 * Returns this process's folder for the files of the programs that it runs. Whoever first uses the folder creates it.
 */
export const scratchIn = (directory: string): string => join(directory, `${scratchPrefix}${process.pid}`);

/** Runs `work` with a new private folder in `scratch`, and removes that folder afterwards. */
export async function inScratchFolder<Result>(
  scratch: string,
  prefix: string,
  work: (folder: string) => Promise<Result>,
): Promise<Result> {
  await mkdir(scratch, { recursive: true, mode: 0o700 });
  const folder = await mkdtemp(join(scratch, `${prefix}-`));
  try {
    return await work(folder);
  } finally {
    await rm(folder, { recursive: true, force: true });
  }
}

/** Removes this process's scratch folder and those that killed processes left, which may hold secret values. */
export function sweepScratch(directory: string): void {
  for (const name of readdirSync(directory)) {
    const pid = name.startsWith(scratchPrefix) ? Number(name.slice(scratchPrefix.length)) : undefined;
    if (pid && (pid === process.pid || !isAlive(pid))) rmSync(join(directory, name), { recursive: true, force: true });
  }
}
