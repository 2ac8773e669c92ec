import { randomUUID } from 'node:crypto';
import { gunzipSync, gzipSync } from 'node:zlib';
import type { Stored } from '../../model/resources/resource.ts';
import { withoutSecretData } from '../../model/resources/secret.ts';
import { InlineSecretSplitter } from '../../model/secrets/inline-secret.ts';
import { digestOfJson } from '../../model/values/digest.ts';
import type { Mapping } from '../../model/values/merge.ts';
import { type AddonWithManifests, moveInlineSecrets } from '../inline-secrets.ts';
import type { Database } from './database.ts';
import type { Row } from './rows.ts';

/** Returns the fingerprint of an Addon as formats 1 and 2 compute it. */
export function format2Fingerprint({
  clusterSelector,
  helmCharts,
  manifests,
}: AddonWithManifests & { helmCharts?: Mapping[] }) {
  const what = {
    helmCharts: helmCharts?.map(({ credentials: _, plainHTTP: __, ...chart }) => chart),
    manifests: manifests?.map((entry) => entry.inline ?? Object(entry).secretRef ?? entry.stored?.content),
  };
  return digestOfJson({ to: clusterSelector, what });
}

function readContent(database: Database, digest: string): Buffer | undefined {
  const [row] = database.all<{ gzipped: ArrayBuffer }>('SELECT gzipped FROM content WHERE digest = ?', digest);
  return row && gunzipSync(row.gzipped);
}

/** Format 2 keeps the data of inline Secrets in the secret store, and nowhere else. Call it in a transaction. */
export function migrateToFormat2(database: Database, now: number): void {
  const splitter = new InlineSecretSplitter((digest) => readContent(database, digest));
  const rows = database.all<Row>("SELECT * FROM resources WHERE kind IN ('Addon', 'Rollout')");
  const before = rows.filter(({ removed }) => !removed).map(({ body }): Stored => JSON.parse(body));
  const after = moveInlineSecrets(before, splitter, format2Fingerprint);
  const setBody = (kind: string, name: string, body: unknown): void =>
    database.run('UPDATE resources SET body = ? WHERE kind = ? AND name = ?', JSON.stringify(body), kind, name);

  for (const [index, resource] of after.entries()) {
    if (resource !== before[index]) setBody(resource.kind, resource.metadata.name, resource);
  }
  // The row of a deleted resource keeps its last body.
  for (const { kind, name, body } of rows.filter(({ removed }) => removed)) {
    setBody(kind, name, withoutSecretData(JSON.parse(body)));
  }
  for (const secret of splitter.secrets) {
    const sql = `INSERT OR REPLACE INTO resources SELECT 'Secret', ?, max(version) + 1, 0, ? FROM resources`;
    database.run(sql, secret.name, JSON.stringify({ ...secret, version: randomUUID() }));
  }
  for (const [digest, bytes] of splitter.content) {
    database.run('INSERT OR REPLACE INTO content VALUES (?, ?)', digest, gzipSync(bytes));
    database.run('INSERT OR REPLACE INTO content_puts VALUES (?, ?)', digest, now);
  }
  for (const digest of contentWithSecrets(database)) {
    database.run('DELETE FROM content WHERE digest = ?', digest);
    database.run('DELETE FROM content_puts WHERE digest = ?', digest);
  }
}

/** Besides what has just been replaced, this finds the content of pruned revisions, which has not been swept yet. */
function contentWithSecrets(database: Database): string[] {
  const splitter = new InlineSecretSplitter((digest) => readContent(database, digest));
  const digests = database.all<{ digest: string }>('SELECT digest FROM content').map(({ digest }) => digest);
  return digests.filter((digest) => {
    const value = splitter.readJson(digest);
    const manifests = Array.isArray(value) ? value : Object(value).content?.manifests;
    return splitter.split(manifests) !== manifests;
  });
}
