import { randomUUID } from 'node:crypto';
import { gunzipSync, gzipSync } from 'node:zlib';
import type { StoredSecret } from '../../model/resources/secret.ts';
import { digestOf, sameJson } from '../../model/values/digest.ts';
import type { Clock } from '../../system/time/clock.ts';
import { Conflict, MissingContent, type SecretStore, type SweptContentStore } from '../contract.ts';
import { ignoreConflict } from '../retry.ts';
import { afterPut } from '../secrets.ts';
import type { Database } from './database.ts';
import type { Rows } from './rows.ts';

/** The time of the last put is kept in a table of its own, because SQLite rewrites a whole row to change one column. */
export function contentTable(database: Database, clock: Clock): SweptContentStore {
  return {
    async put(bytes) {
      const digest = digestOf(bytes);
      // The time is recorded first, so that no sweep removes the content after the check below has found it.
      database.run('INSERT OR REPLACE INTO content_puts VALUES (?, ?)', digest, clock.now());
      if (!database.first('SELECT 1 FROM content WHERE digest = ?', digest)) {
        database.run('INSERT OR IGNORE INTO content VALUES (?, ?)', digest, gzipSync(bytes));
      }
      return digest;
    },
    async get(digest) {
      const [row] = database.all<{ gzipped: ArrayBuffer }>('SELECT gzipped FROM content WHERE digest = ?', digest);
      if (!row) throw new MissingContent(digest);
      const bytes = gunzipSync(row.gzipped);
      if (digestOf(bytes) !== digest) throw new Error(`content ${digest} is damaged`);
      return bytes;
    },
    async sweep({ keep, before }) {
      database.transaction(() => {
        const old = database.all<{ digest: string }>('SELECT digest FROM content_puts WHERE time < ?', before);
        for (const { digest } of old.filter((each) => !keep.has(each.digest))) {
          database.run('DELETE FROM content WHERE digest = ?', digest);
          database.run('DELETE FROM content_puts WHERE digest = ?', digest);
        }
      });
    },
  };
}

export const secretKind = 'Secret';

export function secretRows(rows: Rows): SecretStore {
  return {
    get: async (name) => rows.get<StoredSecret>(secretKind, name),
    list: async () =>
      rows.list<StoredSecret>(secretKind).map(({ name, data, set }) => ({ name, keys: Object.keys(data), set })),
    async put(secret) {
      await rows.write<StoredSecret>(secretKind, secret.name, (current) => ({ body: afterPut(current, secret) }));
    },
    async replace({ name, data }, version) {
      const writing = rows.write<StoredSecret>(secretKind, name, (current) => {
        if (current?.version !== version) throw new Conflict(`Secret ${name} has changed`);
        return { body: sameJson(current.data, data) ? current : { ...current, data, version: randomUUID() } };
      });
      return (await writing.catch(ignoreConflict)) !== undefined;
    },
    async delete(name) {
      await rows.write(secretKind, name, () => ({ body: { name }, removed: true }));
    },
  };
}
