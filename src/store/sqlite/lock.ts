import type { HeldLock } from '../contract.ts';
import { Database } from './database.ts';

/** Opens the database and runs `sql`. Returns undefined if the database is locked. */
function openAndRun(path: string, sql: string, waitMs: number): Database | undefined {
  const file = new Database(path, { busyTimeoutMs: waitMs });
  try {
    file.exec(sql);
    return file;
  } catch (error) {
    file.close();
    if ((error as { code?: string }).code === 'SQLITE_BUSY') return undefined;
    throw error;
  }
}

/**
 * Takes the leader's lock, or returns undefined if another process has it. The lock is an exclusive transaction on an
 * empty database at `path`. That is a file lock of the operating system, so it is released however its process ends,
 * and no process id has to be checked.
 */
export function tryLock(path: string, { waitMs }: { waitMs: number }): HeldLock | undefined {
  const file = openAndRun(path, 'PRAGMA journal_mode = OFF; BEGIN EXCLUSIVE', waitMs);
  if (!file) return undefined;
  const ended = new AbortController();
  return {
    lost: ended.signal,
    throwIfLost: () => ended.signal.throwIfAborted(),
    async release() {
      if (ended.signal.aborted) return;
      ended.abort();
      file.exec('COMMIT');
      file.close();
    },
  };
}

/**
 * Returns whether a process has the lock. This only reads, so two processes that ask at once do not block each other.
 */
export function isLocked(path: string): boolean {
  const file = openAndRun(path, 'CREATE TEMP TABLE probe AS SELECT 1 FROM main.sqlite_schema', 0);
  file?.close();
  return file === undefined;
}
