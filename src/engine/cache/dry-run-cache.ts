import type { Resource, Stored } from '../../model/resources/resource.ts';
import type { KindDefinition } from '../kind/definition.ts';
import { Cache } from './cache.ts';

/** This is higher than any resourceVersion that a store gives, so the cache takes every write. */
const firstVersion = 10n ** 20n;

/** A cache that is written to directly and stored nowhere, for working out what would happen. */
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

  /** Returns `resource` with the metadata that a store would give it on creation. */
  asNew<Spec, Status>(resource: Resource<Spec>): Stored<Spec, Status> {
    const assigned = { uid: `draft-${++this.#version}`, resourceVersion: '', generation: 1, creationTimestamp: '' };
    return { ...resource, metadata: { ...resource.metadata, ...assigned } };
  }
}
