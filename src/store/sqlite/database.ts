import { closeSync, openSync } from 'node:fs';
import Libsql from 'libsql';
import { messageOf } from '../../model/reporting/errors.ts';

/** No booleans: binding one aborts the process. */
type Parameter = string | number | Buffer | null;

interface Write {
  /** Gives the function that reports its result. */
  run(): () => void;
  reject(error: unknown): void;
}

/** The disk did not take a write. */
class Unwritten extends Error {}

const fullDisk = 'the disk is full; make room there, and Sluice can go on';

const causes: Record<string, string> = {
  ENOSPC: fullDisk,
  SQLITE_FULL: fullDisk,
  // SQLite says "disk I/O error" where it finds no room for the files beside a database.
  SQLITE_IOERR_SHMSIZE: fullDisk,
  SQLITE_BUSY: 'another process has been writing to it for too long; try again, or end that process',
};

export const causeOf = (error: unknown): string => causes[Object(error).code] ?? messageOf(error);

/** The little that Sluice needs of a SQLite driver. */
export class Database {
  readonly #path: string;
  readonly #connection: Libsql.Database;
  readonly #statements = new Map<string, Libsql.Statement>();
  readonly #batch: Write[] = [];
  #isGathering = false;

  constructor(path: string, { busyTimeoutMs }: { busyTimeoutMs: number }) {
    if (path !== ':memory:') createPrivately(path);
    this.#path = path;
    this.#connection = new Libsql(path);
    this.exec(`PRAGMA busy_timeout = ${busyTimeoutMs}`);
  }

  exec(sql: string): void {
    this.#connection.exec(sql);
  }

  run(sql: string, ...parameters: Parameter[]): void {
    this.#join();
    this.#writing(() => this.#prepare(sql).run(parameters));
  }

  all<Row>(sql: string, ...parameters: Parameter[]): Row[] {
    return this.#prepare(sql).all(parameters) as Row[];
  }

  first<Row>(sql: string, ...parameters: Parameter[]): Row | undefined {
    return this.#prepare(sql).get(parameters) as Row | undefined;
  }

  /** Takes the write lock first, so that what `body` reads cannot change before it writes. */
  transaction<Result>(body: () => Result): Result {
    if (this.#join()) return body();
    this.#begin();
    try {
      const result = body();
      this.#commit();
      return result;
    } catch (error) {
      this.#rollBack();
      throw error;
    }
  }

  /**
   * A transaction that is shared by all who ask in one turn of the event loop, since the wait for the disk is most of
   * what a write costs. `body` makes at most one change, and last, so that if it throws it has changed nothing.
   */
  async write<Result>(body: () => Result): Promise<Result> {
    if (this.#isGathering) return this.transaction(body);
    if (this.#batch.length === 0) setImmediate(() => this.#commitBatch());
    return new Promise((resolve, reject) => {
      this.#batch.push({
        reject,
        run() {
          const result = body();
          return () => resolve(result);
        },
      });
    });
  }

  #commitBatch(): void {
    const batch = this.#batch.splice(0);
    if (batch.length === 0) return;
    const attempt = ({ run, reject }: Write): (() => void) => {
      try {
        return run();
      } catch (error) {
        if (!this.#connection.inTransaction) throw error;
        return () => reject(error);
      }
    };
    try {
      for (const settle of this.transaction(() => batch.map(attempt))) settle();
    } catch (error) {
      for (const { reject } of batch) reject(error);
    }
  }

  /** One transaction, from the first write of `work` to its end. Only a write that fails undoes those before it. */
  async gather<Result>(work: () => Promise<Result>): Promise<Result> {
    this.#isGathering = true;
    try {
      return await work();
    } catch (error) {
      if (error instanceof Unwritten) this.#rollBack();
      throw error;
    } finally {
      this.#isGathering = false;
      if (this.#connection.inTransaction) this.#commit();
    }
  }

  close(): void {
    this.#commitBatch();
    this.#statements.clear();
    this.#connection.close();
  }

  #join(): boolean {
    if (this.#isGathering && !this.#connection.inTransaction) this.#begin();
    return this.#isGathering;
  }

  #begin(): void {
    this.#writing(() => this.exec('BEGIN IMMEDIATE'));
  }

  #commit(): void {
    this.#writing(() => this.exec('COMMIT'));
  }

  /** SQLite rolls back by itself on some errors, such as a full disk. */
  #rollBack(): void {
    if (this.#connection.inTransaction) this.exec('ROLLBACK');
  }

  #writing(write: () => unknown): void {
    try {
      write();
    } catch (cause) {
      throw new Unwritten(`cannot write to ${this.#path}: ${causeOf(cause)}`, { cause });
    }
  }

  #prepare(sql: string): Libsql.Statement {
    const statement = this.#statements.get(sql) ?? this.#connection.prepare(sql);
    this.#statements.set(sql, statement);
    return statement;
  }
}

/**
 * SQLite gives its side files the mode of the database. An existing file is never opened here, because closing
 * any descriptor of a file drops all the POSIX locks that this process holds on it.
 */
function createPrivately(path: string): void {
  try {
    closeSync(openSync(path, 'wx', 0o600));
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== 'EEXIST') throw error;
  }
}
