import type { Resource, Stored } from '../../model/resources/resource.ts';
import type { KindDefinition } from '../kind/definition.ts';
import { Cache } from './cache.ts';

/** Above any version that a store gives. */
const firstVersion = 10n ** 20n;

/** A world that is written to directly and kept nowhere, for asking what would happen. */
export class DryRunCache {
  readonly cache: Cache;
  #version = firstVersion;

  constructor(kinds: readonly KindDefinition[], resources: readonly Stored[]) {
    this.cache = new Cache(kinds, { trustStored: true });
    for (const resource of resources) this.save(resource);
  }

  save<Spec, Status>(resource: Stored<Spec, Status>): void {
    this.cache.put({ ...resource, metadata: { ...resource.metadata, resourceVersion: String(++this.#version) } });
  }

  /** `resource` as a store would hold it once created. */
  asNew<Spec, Status>(resource: Resource<Spec>): Stored<Spec, Status> {
    const assigned = { uid: `draft-${++this.#version}`, resourceVersion: '', generation: 1, creationTimestamp: '' };
    return { ...resource, metadata: { ...resource.metadata, ...assigned } };
  }
}
