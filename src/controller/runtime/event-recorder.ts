import type { AuditEntry, AuditEvent } from '../../model/reporting/report.ts';
import { toTimestamp } from '../../model/resources/resource.ts';
import type { AuditLog } from '../../store/contract.ts';
import type { Clock } from '../../system/time/clock.ts';

/** Appends events to the audit log in the name of one actor. */
export class EventRecorder {
  readonly #log: AuditLog;
  readonly #clock: Clock;
  readonly #actor: string;
  readonly #listener: ((event: AuditEvent) => void) | undefined;

  constructor(log: AuditLog, clock: Clock, actor: string, listener?: (event: AuditEvent) => void) {
    this.#log = log;
    this.#clock = clock;
    this.#actor = actor;
    this.#listener = listener;
  }

  async record(...entries: AuditEntry[]): Promise<void> {
    for (const entry of entries) {
      const event = { time: toTimestamp(this.#clock.now()), actor: this.#actor, ...entry };
      await this.#log.append(event);
      this.#listener?.(event);
    }
  }
}
