import { ManifestWatch } from '../../../changes/addon/driver/observer.ts';
import type { AddonObservation, AddonRequest, ObservedObject } from '../../../changes/addon/spec/types.ts';
import type { DriverContext } from '../../../changes/driver.ts';
import type { Observer } from '../../../changes/observers.ts';
import { digestOfJson } from '../../../model/values/digest.ts';
import { confirmReleaseMark } from '../../objects/read.ts';
import { addonLabel } from '../../objects/spec/marks.ts';
import { ObjectWatch, type WatchContext } from '../../objects/watch.ts';
import { ReleaseWatch } from './watch.ts';

/** Watches one addon on one cluster. It starts no helm process, and has no timer. */
export class AddonObserver implements Observer {
  readonly #context: DriverContext;
  readonly #releases: ReleaseWatch;
  readonly #manifests: ManifestWatch;
  readonly #obstacles: ObjectWatch;

  constructor(id: string, context: DriverContext) {
    this.#context = context;
    this.#releases = new ReleaseWatch(id, context);
    this.#manifests = new ManifestWatch(id);
    this.#obstacles = new ObjectWatch(`${id} obstacles`, addonLabel);
  }

  async observe(request: AddonRequest, wake: () => void, signal: AbortSignal): Promise<AddonObservation> {
    const watching = { kube: await this.#context.connections.of(request.cluster), wake, signal };
    return {
      releases: await this.#releases.observe(request, watching),
      manifests: await this.#manifests.observe(request, watching),
      obstacles: await this.#observeObstacles(request, watching),
    };
  }

  /** After a write, which the watches may not show yet. */
  invalidate(): void {
    for (const watch of [this.#releases, this.#manifests, this.#obstacles]) watch.invalidate();
  }

  stop(): void {
    for (const watch of [this.#releases, this.#manifests, this.#obstacles]) watch.stop();
  }

  async #observeObstacles({ checkpoint }: AddonRequest, watching: WatchContext): Promise<ObservedObject[]> {
    const objects = checkpoint?.effort?.obstacles ?? [];
    const seen = await this.#obstacles.observe({
      ...watching,
      objects,
      version: digestOfJson(objects),
      expectations: async () => [],
    });
    return Promise.all(seen.map((each) => confirmReleaseMark(each, watching)));
  }
}
