/** An error that the simulation caused. Any other that reaches the controller fails the run. */
export class Fault extends Error {}

/** Faults that lie in wait for a later write to the store, a cluster or a provider, or for an observation. */
export class Traps {
  #set = [];

  /** `spring(proceed, subject)` runs in place of the one that comes after `after` others. */
  set(place, after, spring) {
    this.#set.push({ place, after, spring });
  }

  clear() {
    this.#set = [];
  }

  async pass(place, proceed, subject) {
    const here = this.#set.filter((each) => each.place === place);
    const [trap] = here.filter((each) => each.after-- <= 0);
    if (!trap) return proceed();
    this.#set.splice(this.#set.indexOf(trap), 1);
    return trap.spring(proceed, subject);
  }
}
