/** Holds callbacks back while it is closed, and keeps their order. */
export class Gate {
  #held;

  get isClosed() {
    return this.#held !== undefined;
  }

  close() {
    this.#held ??= [];
  }

  open() {
    const held = this.#held ?? [];
    this.#held = undefined;
    for (const callback of held) this.pass(callback);
  }

  pass(callback) {
    if (this.#held) this.#held.push(callback);
    else callback();
  }
}
