import type { Loaded } from '../../load/load.ts';
import type { Secret, StoredSecret } from '../../model/resources/secret.ts';
import { digestOf, sameJson } from '../../model/values/digest.ts';
import type { ContentStore, Store } from '../../store/contract.ts';

/** The store's content and secrets as they would be after an apply. Reading and putting leave the store alone. */
export class Staging {
  readonly #store: Store;
  readonly #loaded: Pick<Loaded, 'secrets'>;
  readonly #content: Map<string, Buffer>;

  constructor(store: Store, loaded: Pick<Loaded, 'content' | 'secrets'>) {
    this.#store = store;
    this.#loaded = loaded;
    this.#content = new Map(loaded.content);
  }

  readonly content: ContentStore = {
    get: async (digest) => this.#content.get(digest) ?? this.#store.content.get(digest),
    put: async (bytes) => {
      const digest = digestOf(bytes);
      this.#content.set(digest, Buffer.from(bytes));
      return digest;
    },
  };

  readonly secrets = {
    get: async (name: string): Promise<StoredSecret | undefined> => {
      const staged = this.#loaded.secrets.find((secret) => secret.name === name);
      const stored = await this.#store.secrets.get(name);
      return staged && !sameJson(staged.data, stored?.data) ? { ...staged, version: 'staged' } : stored;
    },
  };

  async commitContent(): Promise<void> {
    for (const bytes of this.#content.values()) await this.#store.content.put(bytes);
  }
}

/** What storing a secret would do, as `apply` and `plan` both report it. */
export async function secretResult(store: Store, { name, data }: Secret) {
  const before = await store.secrets.get(name);
  const result = before ? (sameJson(before.data, data) ? 'unchanged' : 'configured') : 'created';
  return { kind: 'Secret', name, result } as const;
}
