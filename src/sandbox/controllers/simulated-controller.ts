import { hasStatus, type KubeClient } from '../../kube/client/client.ts';
import { Informer, type WatchSource } from '../../kube/watch/informer.ts';
import { type ApiResource, type KubeObject, pathOf } from '../../model/kubernetes/objects.ts';
import { messageOf } from '../../model/reporting/errors.ts';

const retryMs = 500;

/** A simulated controller reconciles everything whenever any object that it watches changes. */
export abstract class SimulatedController {
  protected readonly client: KubeClient;
  readonly #name: string;
  readonly #informers = new Map<string, Informer>();
  #isDue = false;
  #isReconciling = false;

  constructor(name: string, client: KubeClient) {
    this.#name = name;
    this.client = client;
  }

  protected abstract reconcile(): Promise<void>;

  /** Reconciles now. If a reconcile is already running, one more follows it. */
  async requestReconcile(): Promise<void> {
    this.#isDue = true;
    if (this.#isReconciling) return;
    this.#isReconciling = true;
    while (this.#isDue) {
      this.#isDue = false;
      await this.reconcile().catch((error) => this.retryLater(error));
    }
    this.#isReconciling = false;
  }

  protected retryLater(error: unknown): void {
    if (!hasStatus(error, 404, 409)) process.stderr.write(`${this.#name}: ${messageOf(error)}\n`);
    setTimeout(() => void this.requestReconcile(), retryMs).unref();
  }

  /** Returns the objects of a resource from its watch, which the first call starts. */
  protected async watchAndList<Item extends KubeObject>(
    resource: ApiResource,
    source: Omit<WatchSource, 'path'> = {},
  ): Promise<Item[]> {
    const path = pathOf(resource);
    const informer =
      this.#informers.get(path) ?? new Informer(this.client, { path, ...source }, () => this.requestReconcile());
    this.#informers.set(path, informer);
    await informer.ready();
    return informer.items() as Item[];
  }

  /** Stops the watch of a resource whose CRD has been deleted. */
  protected unwatch(resource: ApiResource): void {
    this.#informers.get(pathOf(resource))?.stop();
    this.#informers.delete(pathOf(resource));
  }
}
