import { hasStatus, type KubeClient } from '../../kube/client/client.ts';
import { Informer, type WatchSource } from '../../kube/watch/informer.ts';
import { type ApiResource, type KubeObject, pathOf } from '../../model/kubernetes/objects.ts';
import { messageOf } from '../../model/reporting/errors.ts';

const retryMs = 500;

/** A controller that the sandbox plays. It reconciles everything whenever anything that it has read changes. */
export abstract class SimulatedController {
  protected readonly client: KubeClient;
  readonly #name: string;
  readonly #informers = new Map<string, Informer>();
  #isDue = false;
  #isWorking = false;

  constructor(name: string, client: KubeClient) {
    this.#name = name;
    this.client = client;
  }

  protected abstract reconcile(): Promise<void>;

  /** One turn at a time, and one more if anything has changed meanwhile. */
  async work(): Promise<void> {
    this.#isDue = true;
    if (this.#isWorking) return;
    this.#isWorking = true;
    while (this.#isDue) {
      this.#isDue = false;
      await this.reconcile().catch((error) => this.retry(error));
    }
    this.#isWorking = false;
  }

  protected retry(error: unknown): void {
    if (!hasStatus(error, 404, 409)) process.stderr.write(`${this.#name}: ${messageOf(error)}\n`);
    setTimeout(() => void this.work(), retryMs).unref();
  }

  /** Starts the watch when it is first needed. */
  protected async watched<Item extends KubeObject>(
    resource: ApiResource,
    source: Omit<WatchSource, 'path'> = {},
  ): Promise<Item[]> {
    const path = pathOf(resource);
    const informer = this.#informers.get(path) ?? new Informer(this.client, { path, ...source }, () => this.work());
    this.#informers.set(path, informer);
    await informer.ready();
    return informer.items() as Item[];
  }

  /** For a kind whose CRD has gone. */
  protected unwatch(resource: ApiResource): void {
    this.#informers.get(pathOf(resource))?.stop();
    this.#informers.delete(pathOf(resource));
  }
}
