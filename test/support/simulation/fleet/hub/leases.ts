import { isDeepStrictEqual } from 'node:util';
import { ApiError } from '../../../../../src/kube/client/client.ts';
import { Conflict } from '../../../../../src/store/contract.ts';

/** Stands in for an API server's Leases: versions, preconditions, and the JSON patches of RFC 6902. */
export class Leases {
  #items = new Map();
  #version = 0;

  find(name) {
    return structuredClone(this.#items.get(name));
  }

  list() {
    return [...this.#items.values()];
  }

  create(lease) {
    if (this.#items.has(lease.metadata.name)) throw new Conflict('already exists');
    return this.#store(structuredClone(lease));
  }

  patch(read, edits) {
    const lease = this.#current(read);
    for (const { op, path, value } of edits) {
      const steps = path.split('/').slice(1);
      const [field, parent] = [steps.pop(), steps.reduce((each, step) => each[step], lease)];
      const fails = op === 'test' ? !isDeepStrictEqual(parent[field], value) : op === 'remove' && !(field in parent);
      if (fails) throw new ApiError(422, 'the server rejected our request due to an error in our request');
      if (op === 'add') parent[field] = structuredClone(value);
      if (op === 'remove') delete parent[field];
    }
    return this.#store(lease);
  }

  delete(read) {
    this.#items.delete(this.#current(read).metadata.name);
  }

  #current({ metadata: { name, resourceVersion } }) {
    const lease = this.find(name);
    if (!lease) throw new Conflict('not found');
    if (resourceVersion && resourceVersion !== lease.metadata.resourceVersion) throw new Conflict('has been modified');
    return lease;
  }

  #store(lease) {
    lease.metadata.resourceVersion = String(++this.#version);
    this.#items.set(lease.metadata.name, lease);
    return lease;
  }
}
