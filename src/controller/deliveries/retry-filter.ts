import type { DeliveryStatus } from '../../model/resources/delivery.ts';

/** The stalls that a driver's error causes, after which the same write is tried again. */
const errors = ['DriverError', 'MissingPermission', 'ConnectionLost'];

const stallOf = ({ work, note }: DeliveryStatus): string => `${work?.start} ${note?.reason}`;

/** A write that keeps failing takes a cluster from Stalled to Underway and back at every retry, which is no news. */
export class Retries {
  /** For each job that is trying again, the stall that it came from. */
  readonly #stalls = new Map<string, string>();

  /** Call with every status that is stored. */
  isRepeat(request: string, before: DeliveryStatus, after: DeliveryStatus): boolean {
    const [from, to] = [before.work?.progress, after.work?.progress];
    const isSameWork = before.work?.start === after.work?.start;
    if (isSameWork && from === 'Stalled' && to === 'Underway' && errors.includes(before.note?.reason ?? '')) {
      this.#stalls.set(request, stallOf(before));
      return true;
    }
    const stall = this.#stalls.get(request);
    // Another step of the work has been reached, so the retry has succeeded.
    if (to !== 'Underway' || before.note?.message !== after.note?.message) this.#stalls.delete(request);
    return to === 'Stalled' && stall === stallOf(after);
  }
}
