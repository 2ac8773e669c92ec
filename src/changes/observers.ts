/** Watches one change on one cluster, from one turn to the next. */
export interface Observer {
  stop(): void;
}

/** A driver's observers: one for each job that it has observed, until it forgets that job. */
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
