import { clusterStepActions, controllerActor, labelsOfEvent, labelsOfFilter } from '../../model/audit/labels.ts';
import { InvalidInput } from '../../model/reporting/errors.ts';
import type { AuditEvent } from '../../model/reporting/report.ts';
import { toTimestamp } from '../../model/resources/resource.ts';
import type { Labels } from '../../model/values/labels.ts';
import type { AuditLog, AuditPage, AuditQuery } from '../contract.ts';
import type { Database } from './database.ts';

/** All of this is derived from the table `audit`, and so is no part of the stored format. */
const indexSchema = `
  CREATE TABLE IF NOT EXISTS audit_labels (
    label TEXT NOT NULL, time INTEGER NOT NULL, id INTEGER NOT NULL, PRIMARY KEY (label, time, id)) WITHOUT ROWID;
  CREATE INDEX IF NOT EXISTS audit_labels_by_id ON audit_labels (id);
  CREATE UNIQUE INDEX IF NOT EXISTS audit_by_event_id ON audit (body ->> 'id') WHERE body ->> 'id' IS NOT NULL;
  CREATE TRIGGER IF NOT EXISTS audit_labels_are_pruned AFTER DELETE ON audit
    BEGIN DELETE FROM audit_labels WHERE id = old.id; END;`;

/** Every event has this label, so that a filter by time alone uses the index too. */
const anyEvent = '';

const pairsOf = (labels: Labels): string[] => Object.entries(labels).map((pair) => pair.join('='));

const unindexed = 'FROM audit WHERE id > (SELECT coalesce(max(id), 0) FROM audit_labels)';

/** Reads one label's range of the index from its newest end, and looks the other labels up for each event. */
export const pageSql = `
  SELECT first.time, first.id, body FROM audit_labels AS first CROSS JOIN audit ON audit.id = first.id
  WHERE first.label = ?1 AND first.time >= ?3 AND (first.time, first.id) < (?4, ?5)
    AND NOT EXISTS (SELECT 1 FROM json_each(?2) AS wanted WHERE NOT EXISTS (
      SELECT 1 FROM audit_labels WHERE label = wanted.value AND time = first.time AND id = first.id))
  ORDER BY first.time DESC, first.id DESC LIMIT ?6`;

/** The partitions are the RetentionGroups: people's events, the routine steps of clusters, and the rest. */
const pruneSql = `
  DELETE FROM audit WHERE body ->> 'time' < ?1 OR id IN (
    SELECT id FROM (
      SELECT id, row_number() OVER (
        PARTITION BY CASE WHEN body ->> 'actor' = ?3 THEN body ->> 'action' IN (SELECT value FROM json_each(?4)) END
        ORDER BY id DESC) AS place
      FROM audit)
    WHERE place > ?2)`;

export class SqliteAudit implements AuditLog {
  readonly #database: Database;

  constructor(database: Database) {
    this.#database = database;
    const hasIndex = database.first("SELECT 1 FROM sqlite_schema WHERE name = 'audit_labels'");
    if (hasIndex && !database.first(`SELECT 1 ${unindexed}`)) return;
    database.transaction(() => {
      database.exec(indexSchema);
      this.#indexNewEvents();
    });
  }

  append(event: AuditEvent): Promise<void> {
    // If only the first of these changes is made, the next append or the next process makes the second.
    return this.#database.write(() => {
      const sql = 'INSERT OR IGNORE INTO audit (object, body) VALUES (?, ?)';
      this.#database.run(sql, event.object, JSON.stringify(event));
      this.#indexNewEvents();
    });
  }

  async list(query: AuditQuery): Promise<AuditEvent[]> {
    return (await this.page(query)).items.reverse();
  }

  async page({ limit, cursor, ...filter }: AuditQuery & { cursor?: string }): Promise<AuditPage> {
    const { since = 0, until = Number.MAX_SAFE_INTEGER - 1 } = filter;
    const position = cursor === undefined ? undefined : positionOf(cursor);
    const end = position && position.time <= until ? position : { time: until + 1, id: 0 };
    const [first = anyEvent, ...others] = pairsOf(labelsOfFilter(filter));
    const rows = this.#database.all<Position & { body: string }>(
      pageSql,
      ...[first, JSON.stringify(others), since, end.time, end.id, limit + 1],
    );
    const last = rows.length > limit ? rows[limit - 1] : undefined;
    return { items: rows.slice(0, limit).map(({ body }) => JSON.parse(body)), next: last && `${last.time}-${last.id}` };
  }

  async prune({ keep, before }: { keep: number; before: number }): Promise<void> {
    this.#database.run(pruneSql, toTimestamp(before), keep, controllerActor, JSON.stringify(clusterStepActions));
  }

  /** Indexes the event that was just appended, and those that an older Sluice has appended. */
  #indexNewEvents(): void {
    for (const { id, body } of this.#database.all<{ id: number; body: string }>(`SELECT id, body ${unindexed}`)) {
      const event: AuditEvent = JSON.parse(body);
      const labels = JSON.stringify([anyEvent, ...pairsOf(labelsOfEvent(event))]);
      const sql = 'INSERT INTO audit_labels SELECT value, ?, ? FROM json_each(?)';
      this.#database.run(sql, Date.parse(event.time), id, labels);
    }
  }
}

/** Events are ordered by their time, and within one millisecond by the order in which they were appended. */
interface Position {
  readonly time: number;
  readonly id: number;
}

function positionOf(cursor: string): Position {
  const match = /^(\d{1,15})-(\d{1,15})$/.exec(cursor);
  if (!match) throw new InvalidInput('the cursor is not valid; start again from the first page of the audit log');
  return { time: Number(match[1]), id: Number(match[2]) };
}
