import type { z } from 'zod';
import { type ParsedDocument, problemInDocument } from '../load/documents.ts';
import type { Code } from '../model/reporting/codes.ts';
import type { Problem } from '../model/reporting/errors.ts';
import type { Finding } from '../model/reporting/reason.ts';
import type { FieldPath } from '../model/resources/resource.ts';
import { check } from '../model/validation/schema-errors.ts';

/** Collects an importer's problems and findings. An importer must report all that it leaves out or changes. */
export class ImportReport {
  readonly problems: Problem[] = [];
  readonly findings: Finding[] = [];
  /** The file, line and field of each finding that is about a field. */
  readonly places = new Map<Finding, Problem>();

  in(document: ParsedDocument): FieldLocation {
    return new FieldLocation(this, document, []);
  }
}

/** A field in another tool's document. Problems and findings that are reported here name that field. */
export class FieldLocation {
  readonly document: ParsedDocument;
  readonly path: FieldPath;
  readonly #report: ImportReport;

  constructor(report: ImportReport, document: ParsedDocument, path: FieldPath) {
    this.#report = report;
    this.document = document;
    this.path = path;
  }

  at(...path: FieldPath): FieldLocation {
    return new FieldLocation(this.#report, this.document, [...this.path, ...path]);
  }

  /** Returns the root of another document, in the same report. */
  in(document: ParsedDocument): FieldLocation {
    return this.#report.in(document);
  }

  /** Adds what another report has collected to this location's report. */
  adopt(other: ImportReport): void {
    this.#report.problems.push(...other.problems);
    this.#report.findings.push(...other.findings);
    for (const [finding, place] of other.places) this.#report.places.set(finding, place);
  }

  refuse(message: string): undefined {
    this.#report.problems.push(problemInDocument(this.document, { path: this.path, message }));
    return undefined;
  }

  note(code: Code, message: string, severity: Finding['severity'] = 'Info'): void {
    const place = problemInDocument(this.document, { path: this.path, message });
    const { object = this.document.file, field } = place;
    const finding = { severity, code, object, message: field ? `${field}: ${message}` : message };
    this.#report.findings.push(finding);
    this.#report.places.set(finding, place);
  }

  warn(code: Code, message: string): void {
    this.note(code, message, 'Warning');
  }

  /** Validates the value of this field. If it is invalid, this reports the mistakes and returns undefined. */
  read<Value>(schema: z.ZodType<Value>, value: unknown): Value | undefined {
    const checked = check(schema, value, (path) => this.document.spelling([...this.path, ...path]));
    for (const { path, message } of checked.mistakes ?? []) this.at(...path).refuse(message);
    return checked.value;
  }
}
