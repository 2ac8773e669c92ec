// Returns a path in the fixture of a state directory that format 1's Sluice wrote. Revision 1 of addon/logins has the
// password "hunter2-first", and revision 2, which is that of files/, has "hunter2-second". addon/gone had
// "hunter2-gone", and has been deleted.
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { gunzipSync } from 'node:zlib';
import { Database } from '../../../src/store/sqlite/database.ts';
import { packageRoot } from '../../../src/system/process/package.ts';

export const format1 = (name) => join(packageRoot, 'test/fixtures/states/format-1', name);

export const writeFormat1State = (space) =>
  space.write('.sluice/state.db', gunzipSync(readFileSync(format1('state.db.gz'))));

/** Opens the file without migrating it. */
export function inDatabase(path, use) {
  const database = new Database(path, { busyTimeoutMs: 0 });
  try {
    return use(database);
  } finally {
    database.close();
  }
}

/** Returns every byte of the database and its log, with the content unpacked. */
export function everythingIn(path) {
  const files = [path, `${path}-wal`].filter(existsSync).map((each) => readFileSync(each, 'latin1'));
  const content = inDatabase(path, (database) => database.all('SELECT gzipped FROM content'));
  return [...files, ...content.map(({ gzipped }) => gunzipSync(gzipped))].join('\n');
}

/** Returns the text of a dump, with its content unpacked. */
export const everythingInDump = (text) =>
  [text, ...Object.values(JSON.parse(text).content).map((each) => gunzipSync(Buffer.from(each, 'base64')))].join('\n');
