import { digestOfJson } from '../../../model/values/digest.ts';
import { confirmReleaseMark } from '../../objects/read.ts';
import { appliedByLabel } from '../../objects/spec/marks.ts';
import type { ObservedObject } from '../../objects/spec/observed.ts';
import { ObjectWatch, type WatchContext } from '../../objects/watch.ts';
import type { ReconcilerContext } from '../context.ts';
import type { ReleaseObservation } from '../spec/observation.ts';
import type { ReleaseRequest } from '../spec/request.ts';
import { ReleaseWatch } from './watch.ts';

/** Watches the releases of one request, and the objects in their way. It starts no helm process, and has no timer. */
export class ReleaseObserver {
  readonly #releases: ReleaseWatch;
  readonly #obstacles: ObjectWatch;

  constructor(id: string, context: ReconcilerContext) {
    this.#releases = new ReleaseWatch(id, context);
    this.#obstacles = new ObjectWatch(`${id} obstacles`, appliedByLabel);
  }

  async observe(request: ReleaseRequest, context: WatchContext): Promise<ReleaseObservation> {
    return {
      releases: await this.#releases.observe(request, context),
      obstacles: await this.#observeObstacles(request, context),
    };
  }

  /** Call after a write, which the watches may not show yet. */
  invalidate(): void {
    this.#releases.invalidate();
    this.#obstacles.invalidate();
  }

  stop(): void {
    this.#releases.stop();
    this.#obstacles.stop();
  }

  async #observeObstacles({ checkpoint }: ReleaseRequest, context: WatchContext): Promise<ObservedObject[]> {
    const objects = checkpoint?.effort?.obstacles ?? [];
    const query = { ...context, objects, version: digestOfJson(objects), expectations: async () => [] };
    return Promise.all((await this.#obstacles.observe(query)).map((each) => confirmReleaseMark(each, context)));
  }
}
