import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { beforeEach, expect, onTestFinished, test } from 'vitest';
import { pauseType } from '../../../src/model/resources/pause.ts';
import { newResource } from '../../../src/model/resources/resource.ts';
import { formatVersion } from '../../../src/store/format.ts';
import { Database } from '../../../src/store/sqlite/database.ts';
import { SqliteStore } from '../../../src/store/sqlite/store.ts';
import { systemClock } from '../../../src/system/time/clock.ts';
import { storeContract } from '../../support/store/store-contract.ts';

let directory;
beforeEach(() => {
  directory = mkdtempSync(join(tmpdir(), 'sluice-store-'));
  onTestFinished(() => rmSync(directory, { recursive: true }));
});

storeContract(async ({ clock = systemClock } = {}) => {
  const store = SqliteStore.open(directory, clock);
  onTestFinished(() => store.close());
  return store;
});

test('a database of a newer format is refused untouched', () => {
  const path = join(directory, 'state.db');
  const newer = new Database(path, { busyTimeoutMs: 0 });
  newer.exec(`CREATE TABLE future (id); PRAGMA user_version = ${formatVersion + 1}`);
  newer.close();
  const before = readFileSync(path);
  expect(() => SqliteStore.open(directory, systemClock)).toThrow(`has format ${formatVersion + 1}`);
  expect(readFileSync(path)).toEqual(before);
});

test('writes that share a commit succeed and fail each for itself', async () => {
  const store = SqliteStore.open(directory, systemClock);
  const create = (name) => store.create(pauseType, newResource(pauseType, { name }, {}));
  const outcomes = Promise.allSettled([create('a'), create('a'), create('b')]);
  await store.close();
  expect((await outcomes).map(({ status }) => status)).toEqual(['fulfilled', 'rejected', 'fulfilled']);
  const reopened = SqliteStore.open(directory, systemClock);
  onTestFinished(() => reopened.close());
  expect((await reopened.list(pauseType)).map(({ metadata }) => metadata.name)).toEqual(['a', 'b']);
});

test('writes that are gathered are all undone when one finds no room, and by no other error', async () => {
  const database = new Database(join(directory, 'state.db'), { busyTimeoutMs: 0 });
  onTestFinished(() => database.close());
  database.exec('CREATE TABLE notes (text); PRAGMA max_page_count = 4');
  const insert = (text) => database.write(() => database.run('INSERT INTO notes VALUES (?)', text));
  const after = (first, next) =>
    database.atomically(async () => {
      await insert(first);
      await next();
    });
  await expect(after('undone', () => insert('x'.repeat(100_000)))).rejects.toThrow(/state\.db: the disk is full/);
  await expect(after('kept', () => JSON.parse('{'))).rejects.toThrow(SyntaxError);
  await after('one', () => insert('two'));
  expect(database.all('SELECT text FROM notes').map(({ text }) => text)).toEqual(['kept', 'one', 'two']);
});

test('a write that cannot get the lock names the file, and what to do', async () => {
  const path = join(directory, 'state.db');
  const [holder, other] = [new Database(path, { busyTimeoutMs: 0 }), new Database(path, { busyTimeoutMs: 0 })];
  for (const each of [holder, other]) onTestFinished(() => each.close());
  holder.exec('BEGIN IMMEDIATE');
  await expect(other.write(() => {})).rejects.toThrow(`cannot write to ${path}: another process has been writing`);
});
