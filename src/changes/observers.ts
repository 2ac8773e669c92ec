/** Watches one change on one cluster, from one turn to the next. */
export interface Observer {
  stop(): void;
}

/** A driver's observers: one for each job that it has observed, until it forgets that job. */
export class Observers<Own extends Observer> {
  readonly #create: (jobId: string) => Own;
  readonly #byJob = new Map<string, Own>();

  constructor(create: (jobId: string) => Own) {
    this.#create = create;
  }

  of(jobId: string): Own {
    const observer = this.#byJob.get(jobId) ?? this.#create(jobId);
    this.#byJob.set(jobId, observer);
    return observer;
  }

  forget(jobId: string): void {
    this.#byJob.get(jobId)?.stop();
    this.#byJob.delete(jobId);
  }
}
