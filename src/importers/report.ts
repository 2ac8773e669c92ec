import type { z } from 'zod';
import { type Entry, problemIn } from '../load/documents.ts';
import type { Code } from '../model/reporting/codes.ts';
import type { Problem } from '../model/reporting/errors.ts';
import type { Finding } from '../model/reporting/reason.ts';
import { formatPath } from '../model/reporting/wording.ts';
import type { FieldPath } from '../model/resources/resource.ts';
import { check } from '../model/validation/schema-errors.ts';

/** What an importer has to say. Nothing that it leaves out or changes goes unmentioned. */
export class Report {
  readonly problems: Problem[] = [];
  readonly findings: Finding[] = [];

  in(entry: Entry): Place {
    return new Place(this, entry, []);
  }
}

/** A field of a foreign document. */
export class Place {
  readonly entry: Entry;
  readonly path: FieldPath;
  readonly #report: Report;

  constructor(report: Report, entry: Entry, path: FieldPath) {
    this.#report = report;
    this.entry = entry;
    this.path = path;
  }

  at(...path: FieldPath): Place {
    return new Place(this.#report, this.entry, [...this.path, ...path]);
  }

  /** The top of another document. */
  in(entry: Entry): Place {
    return this.#report.in(entry);
  }

  refuse(message: string): undefined {
    this.#report.problems.push(problemIn(this.entry, { path: this.path, message }));
    return undefined;
  }

  note(code: Code, message: string, severity: Finding['severity'] = 'Info'): void {
    const { object = this.entry.file } = problemIn(this.entry, { path: this.path, message });
    const field = formatPath(this.path);
    this.#report.findings.push({ severity, code, object, message: field ? `${field}: ${message}` : message });
  }

  warn(code: Code, message: string): void {
    this.note(code, message, 'Warning');
  }

  /** `value` is what stands here. Undefined once its mistakes are reported. */
  read<Value>(schema: z.ZodType<Value>, value: unknown): Value | undefined {
    const checked = check(schema, value, (path) => this.entry.spelling([...this.path, ...path]));
    for (const { path, message } of checked.mistakes ?? []) this.at(...path).refuse(message);
    return checked.value;
  }
}
