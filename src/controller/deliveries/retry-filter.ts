import type { DeliveryStatus } from '../../model/resources/delivery.ts';

/** The reasons of the stalls that a driver's error causes, after which the same write is tried again. */
const errors = ['DriverError', 'MissingPermission', 'ConnectionLost'];

const stallOf = ({ work, note }: DeliveryStatus): string => `${work?.start} ${note?.reason}`;

/**
 * Keeps retries out of the audit log. A write that keeps failing takes a cluster from Stalled to Underway and back each
 * time.
 */
export class RetryFilter {
  /** For each Delivery that is trying again, the stall that it came from. */
  readonly #stalls = new Map<string, string>();

  /** Returns whether a change of status only repeats an earlier one. Call it for every status that is stored. */
  isRepeat(key: string, before: DeliveryStatus, after: DeliveryStatus): boolean {
    const [from, to] = [before.work?.progress, after.work?.progress];
    const isSameWork = before.work?.start === after.work?.start;
    if (isSameWork && from === 'Stalled' && to === 'Underway' && errors.includes(before.note?.reason ?? '')) {
      this.#stalls.set(key, stallOf(before));
      return true;
    }
    const stall = this.#stalls.get(key);
    // Another step of the work has been reached, so the retry has succeeded.
    if (to !== 'Underway' || before.note?.message !== after.note?.message) this.#stalls.delete(key);
    return to === 'Stalled' && stall === stallOf(after);
  }
}
