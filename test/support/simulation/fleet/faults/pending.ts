/** Marks an error that the simulation caused. Any other error that reaches the controller fails the run. */
export class Fault extends Error {
  constructor(message) {
    super(`simulated fault: ${message}`);
  }
}

/** An error that comes from another process has only its message. */
export const isFault = (error) => error.message.includes('simulated fault: ');

/** Holds faults that wait for a later observation, or a later write to the store, a cluster or a provider. */
export class PendingFaults {
  #set = [];

  /** Lets `after` calls at `place` pass, and runs `inject(proceed, subject, process)` in place of the next. */
  set(place, after, inject) {
    this.#set.push({ place, after, inject });
  }

  clear() {
    this.#set = [];
  }

  async pass(place, proceed, subject, process) {
    const here = this.#set.filter((each) => each.place === place);
    const [trap] = here.filter((each) => each.after-- <= 0);
    if (!trap) return proceed();
    this.#set.splice(this.#set.indexOf(trap), 1);
    return trap.inject(proceed, subject, process);
  }
}
