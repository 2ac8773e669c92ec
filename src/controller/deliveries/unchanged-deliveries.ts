import type { Cache } from '../../engine/cache/cache.ts';
import type { ChangeView } from '../../engine/cache/change-view.ts';
import type { DeliveryContext } from '../../engine/delivery/context.ts';
import { editsOn, inputsOf, versionsReadBy } from '../../engine/edits/inputs.ts';
import { selects } from '../../model/expressions/selector.ts';
import { digestOfJson } from '../../model/values/digest.ts';
import { deliveryKey } from '../runtime/delivery-key.ts';

/**
 * Spares a finished cluster another observation, as long as its driver would get the same request and no watch has
 * woken the Delivery. That matters because any new Rollout queues every cluster of its change, even the edit of a
 * Secret that only one cluster reads.
 */
export class UnchangedDeliveries {
  readonly #cache: Cache;
  /** For each Delivery, a digest of the request that its driver was last given. */
  readonly #requestDigests = new Map<string, string>();

  constructor(cache: Cache) {
    this.#cache = cache;
  }

  /** Returns whether the last observation still holds. If it does not, it is forgotten. */
  isUnchanged(view: ChangeView, context: DeliveryContext): boolean {
    const key = deliveryKey(view.id, context.cluster.member.name);
    const known = this.#requestDigests.get(key);
    if (known === undefined) return false;
    if (context.facts.health === 'Healthy' && known === this.#digestOfRequest(view, context)) return true;
    this.#requestDigests.delete(key);
    return false;
  }

  /**
   * Call this before observing, so that a wake meanwhile counts. Call `forget` unless the cluster is found to be done.
   */
  begin(view: ChangeView, context: DeliveryContext): void {
    const digest = this.#digestOfRequest(view, context);
    if (digest) this.#requestDigests.set(deliveryKey(view.id, context.cluster.member.name), digest);
  }

  forget(key: string): void {
    this.#requestDigests.delete(key);
  }

  /** Returns undefined unless the cluster is finished, and is only being watched. */
  #digestOfRequest(
    view: ChangeView,
    { cluster: { member }, placement, status, directive }: DeliveryContext,
  ): string | undefined {
    const isWatched =
      directive.do === 'drive' && directive.act === 'Never' && !directive.onTrial && !directive.soakEnds;
    const revision = isWatched && placement.scopeState.history.rollout(directive.target.revision);
    if (!revision || status.work?.progress !== 'Finished') return undefined;
    const { spec } = view.deliveries.get(member.name) ?? {};
    const inputs = inputsOf({ cluster: member, spec }, revision, editsOn(status, placement.scopeState.editRollouts()));
    const secrets = (revision.spec.uses ?? [])
      .filter(({ selector = {} }) => selects(selector, inputs))
      .flatMap((use) => versionsReadBy(use, inputs));
    // A driver also reads the specs and newest revisions of the other changes that may claim the cluster.
    const changes = this.#cache
      .viewsByAge()
      .map((each) =>
        [each.change?.metadata.uid, each.change?.metadata.generation, each.newest()?.spec.revision].join(),
      );
    return digestOfJson([directive.target, member, inputs.labels, inputs.vars, secrets, changes]).slice(-16);
  }
}
