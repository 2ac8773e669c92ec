import { expect, test } from 'vitest';
import { pageSql, SqliteAudit } from '../../../src/store/sqlite/audit.ts';
import { Database } from '../../../src/store/sqlite/database.ts';
import { migrate } from '../../../src/store/sqlite/schema.ts';
import { expectNightFiltered, night } from '../../support/store/audit-contract.ts';

function emptyDatabase() {
  const database = new Database(':memory:', { busyTimeoutMs: 0 });
  migrate(database, { now: 0, hasLeader: () => false });
  return database;
}

test('the events that an older Sluice has stored are filtered too, also those from after the upgrade', async () => {
  const database = emptyDatabase();
  const appendAsBefore = (event) =>
    database.run('INSERT INTO audit (object, body) VALUES (?, ?)', event.object, JSON.stringify(event));
  night.slice(0, 5).forEach(appendAsBefore);
  const audit = new SqliteAudit(database);
  expect(await audit.list({ cluster: 'ope-1', limit: 9 })).toHaveLength(4);
  appendAsBefore(night[5]);
  await audit.append(night[6]);
  appendAsBefore(night[7]);
  await expectNightFiltered(new SqliteAudit(database));

  await audit.prune({ keep: 0, before: 0 });
  expect(database.all('SELECT * FROM audit_labels')).toEqual([]);
});

test('a page is read from a range of the index, with no scan or sort of the log', () => {
  const database = emptyDatabase();
  new SqliteAudit(database);
  const steps = database.all(`EXPLAIN QUERY PLAN ${pageSql}`, '', '[]', 0, 0, 0, 1).map(({ detail }) => detail);
  expect(steps[0]).toMatch(/^SEARCH first USING PRIMARY KEY \(label=\? AND time>\? AND .*<.*\)/);
  expect(steps.filter((step) => /^SCAN (?!wanted)|TEMP B-TREE/.test(step))).toEqual([]);
});
