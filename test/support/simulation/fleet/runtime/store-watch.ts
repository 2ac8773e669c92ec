const eventsKept = 40;

/** Passes the store's events to one process, and can delay, skip, repeat or rewind them. */
export class StoreWatch {
  #listener;
  #held;
  #past = [];

  constructor(listener) {
    this.#listener = listener;
  }

  get isHeld() {
    return this.#held !== undefined;
  }

  receive(event) {
    this.#past = [...this.#past.slice(-eventsKept), event];
    if (this.#held) this.#held.push(event);
    else this.#listener(event);
  }

  hold() {
    this.#held ??= [];
  }

  /** Delivers the held events that `arrange` returns, in that order. Returns how many were held. */
  release(arrange = (events) => events) {
    const held = this.#held ?? [];
    this.#held = undefined;
    for (const event of arrange(held)) this.#listener(event);
    return held.length;
  }

  /** Sends recent events once more. */
  replay(arrange) {
    if (!this.#held) for (const event of arrange(this.#past)) this.#listener(event);
    return this.#held ? 0 : this.#past.length;
  }
}
