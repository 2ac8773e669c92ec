import { randomUUID } from 'node:crypto';
import { gunzipSync, gzipSync } from 'node:zlib';
import { digestOf, sameJson } from '../../model/digest.ts';
import type { StoredSecret } from '../../model/secret.ts';
import type { AuditLog, ContentStore, SecretStore } from '../contract.ts';
import type { Database } from './database.ts';
import type { Rows } from './rows.ts';

export function contentTable(database: Database): ContentStore {
  return {
    async put(bytes) {
      const digest = digestOf(bytes);
      if (!database.first('SELECT 1 FROM content WHERE digest = ?', digest)) {
        database.run('INSERT OR IGNORE INTO content VALUES (?, ?)', digest, gzipSync(bytes));
      }
      return digest;
    },
    async get(digest) {
      const [row] = database.all<{ gzipped: ArrayBuffer }>('SELECT gzipped FROM content WHERE digest = ?', digest);
      const bytes = row && gunzipSync(row.gzipped);
      if (!bytes || digestOf(bytes) !== digest)
        throw new Error(`content ${digest} is missing from the store or damaged`);
      return bytes;
    },
  };
}

export const secretKind = 'Secret';

export function secretRows(rows: Rows): SecretStore {
  return {
    get: async (name) => rows.get<StoredSecret>(secretKind, name),
    list: async () => rows.list<StoredSecret>(secretKind).map(({ name, data }) => ({ name, keys: Object.keys(data) })),
    async put({ name, data }) {
      rows.write<StoredSecret>(secretKind, name, (current) => ({
        body: current && sameJson(current.data, data) ? current : { name, data, version: randomUUID() },
      }));
    },
    async delete(name) {
      rows.write(secretKind, name, () => ({ body: { name }, removed: true }));
    },
  };
}

export function auditTable(database: Database): AuditLog {
  return {
    async append(event) {
      database.run('INSERT INTO audit (object, body) VALUES (?, ?)', event.object, JSON.stringify(event));
    },
    async list({ object, limit }) {
      const sql = 'SELECT body FROM audit WHERE ?1 IS NULL OR object = ?1 ORDER BY id DESC LIMIT ?2';
      const newestFirst = database.all<{ body: string }>(sql, object ?? null, limit);
      return newestFirst.map((row) => JSON.parse(row.body)).reverse();
    },
  };
}
