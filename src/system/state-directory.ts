import { mkdirSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';

/** The state holds secrets and by default lies in the user's repository, so a new one is private and ignored. */
export function makeStateDirectory(directory: string): void {
  const isNew = mkdirSync(directory, { recursive: true, mode: 0o700 }) !== undefined;
  try {
    if (isNew) writeFileSync(join(directory, '.gitignore'), '*\n');
  } catch (error) {
    // The next attempt would not take it for new.
    rmSync(directory, { recursive: true });
    throw error;
  }
}

const scratchPrefix = 'scratch-';

/** This process's folder for the files of programs that it runs. It is made when first used. */
export const scratchIn = (directory: string): string => join(directory, `${scratchPrefix}${process.pid}`);

/** Removes this process's scratch folder and those that killed processes left, which may hold secret values. */
export function sweepScratch(directory: string): void {
  for (const name of readdirSync(directory)) {
    const pid = name.startsWith(scratchPrefix) ? Number(name.slice(scratchPrefix.length)) : undefined;
    if (pid && (pid === process.pid || !isAlive(pid))) rmSync(join(directory, name), { recursive: true, force: true });
  }
}

function isAlive(pid: number): boolean {
  try {
    return process.kill(pid, 0);
  } catch (error) {
    return (error as NodeJS.ErrnoException).code !== 'ESRCH';
  }
}
