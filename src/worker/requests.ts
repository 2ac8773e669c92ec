import type { DeliveryRequest } from '../changes/driver.ts';
import { type ResolvedRevision, readResolved } from '../changes/resolved-revision.ts';
import type { SecretReader } from '../model/resources/secret.ts';
import type { ContentStore } from '../store/contract.ts';
import type { RequestData } from './contract.ts';
import { pinnedReader } from './pinned-reader.ts';

/** Turns the plain data of an assignment into a driver's request. A revision's content is read once, for all clusters. */
export class RequestLoader {
  readonly #content: ContentStore;
  readonly #secrets: SecretReader;
  readonly #revisions = new Map<string, Promise<ResolvedRevision>>();

  constructor({ content, secrets }: { content: ContentStore; secrets: SecretReader }) {
    this.#content = content;
    this.#secrets = secrets;
  }

  async load({ digests, pins, claimants, releaseClaimants, ...fields }: RequestData): Promise<DeliveryRequest> {
    return {
      ...fields,
      secrets: pins ? pinnedReader(this.#secrets, pins) : this.#secrets,
      content: fields.target.intent === 'Withdraw' ? undefined : await this.#read(digests.content),
      leaving: await this.#read(digests.leaving),
      applied: await this.#read(digests.applied),
      claimants: claimants.map(({ upcomingDigest, ...each }) => ({
        ...each,
        upcoming: () => this.#read(upcomingDigest),
      })),
      releaseClaimants: releaseClaimants.map(({ upcomingDigest, ...each }) => ({
        ...each,
        upcomingReleases: async () => Object(await this.#read(upcomingDigest)).releases ?? [],
      })),
    };
  }

  /** Drops a revision's content from memory. It is read again if a cluster still needs it. */
  evict(digest: string): void {
    this.#revisions.delete(digest);
  }

  async #read(digest: string | undefined): Promise<unknown> {
    if (digest === undefined) return undefined;
    const reading = this.#revisions.get(digest) ?? readResolved(this.#content, digest);
    this.#revisions.set(digest, reading);
    try {
      return (await reading).content;
    } catch (error) {
      this.#revisions.delete(digest);
      throw error;
    }
  }
}
