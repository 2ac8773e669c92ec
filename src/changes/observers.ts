/** Watches one change on one cluster, from one reconciliation to the next. */
export interface Observer {
  stop(): void;
}

/** Holds a driver's observers: one for each request id that it has observed, until it forgets that id. */
export class Observers<Own extends Observer> {
  readonly #create: (requestId: string) => Own;
  readonly #byRequest = new Map<string, Own>();

  constructor(create: (requestId: string) => Own) {
    this.#create = create;
  }

  of(requestId: string): Own {
    const observer = this.#byRequest.get(requestId) ?? this.#create(requestId);
    this.#byRequest.set(requestId, observer);
    return observer;
  }

  forget(requestId: string): void {
    this.#byRequest.get(requestId)?.stop();
    this.#byRequest.delete(requestId);
  }
}
