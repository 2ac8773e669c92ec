import type { Database } from './database.ts';

export interface Row {
  kind: string;
  name: string;
  version: number;
  removed: 0 | 1;
  body: string;
}

const pollMs = 100;

/**
 * Stores JSON documents by kind and name. Every write takes the next number of one sequence, and a removed document
 * leaves its row behind. So any process can ask what changed since a number with one indexed query.
 */
export class Rows {
  readonly #database: Database;
  readonly #watchers = new Set<() => void>();
  #hasUnreportedWrites = false;

  constructor(database: Database) {
    this.#database = database;
  }

  get<Body>(kind: string, name: string): Body | undefined {
    const sql = 'SELECT body FROM resources WHERE kind = ? AND name = ? AND NOT removed';
    const row = this.#database.first<Row>(sql, kind, name);
    return row && JSON.parse(row.body);
  }

  list<Body>(kind: string): Body[] {
    const sql = 'SELECT body FROM resources WHERE kind = ? AND NOT removed ORDER BY name';
    return this.#database.all<Row>(sql, kind).map((row) => JSON.parse(row.body));
  }

  /**
   * Replaces one document atomically with what `change` returns. If that is `current`, nothing is written. Resolves
   * when the write is on the disk and the watchers have been told.
   */
  async write<Body>(
    kind: string,
    name: string,
    change: (current: Body | undefined, version: string) => { body: Body; removed?: boolean },
  ): Promise<Body> {
    const written = await this.#database.write(() => {
      const version = this.#latestVersion() + 1;
      const current = this.get<Body>(kind, name);
      const { body, removed } = change(current, String(version));
      if (body !== current || removed) {
        const sql = 'INSERT OR REPLACE INTO resources VALUES (?, ?, ?, ?, ?)';
        this.#database.run(sql, kind, name, version, removed ? 1 : 0, JSON.stringify(body));
        this.#hasUnreportedWrites = true;
      }
      return body;
    });
    if (this.#hasUnreportedWrites) {
      this.#hasUnreportedWrites = false;
      for (const catchUp of this.#watchers) catchUp();
    }
    return written;
  }

  /** Reports the rows that exist, and then every change: at once if this process made it, otherwise within `pollMs`. */
  watch(listener: (row: Row) => void, signal: AbortSignal): void {
    if (signal.aborted) return;
    let seen = 0;
    const read = (): Row[] => {
      const rows = this.#database.all<Row>('SELECT * FROM resources WHERE version > ? ORDER BY version', seen);
      seen = rows.at(-1)?.version ?? seen;
      return rows;
    };
    const catchUp = (): void => read().forEach(listener);
    read()
      .filter((row) => !row.removed)
      .forEach(listener);
    const timer = setInterval(catchUp, pollMs);
    this.#watchers.add(catchUp);
    signal.addEventListener('abort', () => {
      clearInterval(timer);
      this.#watchers.delete(catchUp);
    });
  }

  #latestVersion(): number {
    return this.#database.first<{ latest: number | null }>('SELECT max(version) AS latest FROM resources')?.latest ?? 0;
  }
}
