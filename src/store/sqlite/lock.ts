import type { DriverLock } from '../contract.ts';
import { Database } from './database.ts';

/** The open database, or undefined if `sql` found it locked. */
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
 * An exclusive transaction on an empty database at `path`. That is a file lock of the operating system, so it
 * goes with its process however that ends, and no process id is ever guessed at.
 */
export function tryLock(path: string, { waitMs }: { waitMs: number }): DriverLock | undefined {
  const file = openAndRun(path, 'PRAGMA journal_mode = OFF; BEGIN EXCLUSIVE', waitMs);
  if (!file) return undefined;
  const ended = new AbortController();
  return {
    lost: ended.signal,
    async release() {
      if (ended.signal.aborted) return;
      ended.abort();
      file.exec('COMMIT');
      file.close();
    },
  };
}

/** Only reads, so two processes that ask at once do not take each other for the holder. */
export function isLocked(path: string): boolean {
  const file = openAndRun(path, 'CREATE TEMP TABLE probe AS SELECT 1 FROM main.sqlite_schema', 0);
  file?.close();
  return file === undefined;
}
