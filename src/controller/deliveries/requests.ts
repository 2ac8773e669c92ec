import type { DeliveryRequest } from '../../changes/driver.ts';
import type { Cache } from '../../engine/cache/cache.ts';
import type { ChangeView, DeliveryContext } from '../../engine/cache/change-view.ts';
import { editsOn } from '../../engine/edits/inputs.ts';
import { hasEnded } from '../../engine/state/rollout-history.ts';
import type { DeliveryTarget } from '../../model/resources/delivery.ts';
import { isA } from '../../model/resources/resource.ts';
import { rolloutType } from '../../model/resources/rollout.ts';
import type { SecretReader } from '../../model/resources/secret.ts';
import type { ContentStore, StoreEvent } from '../../store/contract.ts';
import { renderedFrom } from '../revisions/inputs/rendered-from.ts';
import { type ResolvedRevision, readResolved } from '../revisions/resolve.ts';
import { claimantsOf } from './claimants.ts';

/** Change ids have one slash and cluster names have none. */
export const deliveryKey = (change: string, cluster: string): string => `${change}/${cluster}`;

export function parseDeliveryKey(key: string): { change: string; cluster: string } {
  const slash = key.lastIndexOf('/');
  return { change: key.slice(0, slash), cluster: key.slice(slash + 1) };
}

/** Puts together what a driver is given. Frozen content is read once and shared by all clusters. */
export class DeliveryRequests {
  readonly #cache: Cache;
  readonly #content: ContentStore;
  readonly #secrets: SecretReader;
  readonly #frozen = new Map<string, Promise<ResolvedRevision>>();

  constructor(cache: Cache, { content, secrets }: { content: ContentStore; secrets: SecretReader }) {
    this.#cache = cache;
    this.#content = content;
    this.#secrets = secrets;
  }

  async build(
    view: ChangeView,
    context: DeliveryContext,
    target: DeliveryTarget,
    now: number,
  ): Promise<DeliveryRequest> {
    const { cluster, placement, facts, status, directive } = context;
    const { history, scope } = placement.scopeState;
    const contentOf = (revision: number | undefined) =>
      this.#read(revision === undefined ? undefined : history.rollout(revision)?.spec.content);
    // To a driver, no content means that the change is to be taken off the cluster.
    if (!history.knows(target.revision)) throw new Error(`revision ${target.revision} of ${view.id} has been deleted`);
    const isWithdrawal = target.intent === 'Withdraw';
    // A kill switch or a change of labels withdraws the very revision that the cluster has.
    const withdrawn = facts.disabled || facts.removal ? target.revision : status.lastGood;
    return {
      id: deliveryKey(view.id, cluster.member.name),
      change: view.id,
      spec: view.change?.spec,
      ...this.#inputsFor(view, context, target),
      target,
      edit: status.edits?.find(({ revision }) => revision === status.work?.edit)?.wanted,
      phase: scope.phases[target.pass]?.name ?? '',
      content: isWithdrawal ? undefined : await contentOf(target.revision),
      leaving: await contentOf(isWithdrawal ? withdrawn : target.undoes),
      finished: status.work?.progress === 'Finished' && status.wanted?.revision === target.revision,
      applied: await contentOf(status.applied),
      lastGood: status.lastGood,
      claimants: claimantsOf(this.#cache, view, cluster.member, (digest) => this.#read(digest)),
      now,
      precheck: directive.do === 'vet',
      stalls: scope.onFailure === 'Stall',
      onTrial: directive.do === 'drive' && directive.onTrial,
      held: directive.do !== 'drive' || directive.act !== 'Freely' || facts.obstacle !== undefined,
      wasAway: status.unavailableSince !== undefined || status.note?.reason === 'ConnectionLost',
      completed: view.deliveries.get(cluster.member.name)?.spec.completed,
      checkpoint: status.checkpoint,
    };
  }

  /**
   * Call once the world has the event. When a rollout ends or is removed, the content of its change's older revisions
   * leaves memory. Whatever a cluster still needs of that is read again.
   */
  receive(event: StoreEvent): void {
    if (!('resource' in event) || !isA(rolloutType, event.resource)) return;
    if (event.type === 'put' && !hasEnded(event.resource)) return;
    const view = this.#cache.view(event.resource.spec.change);
    for (const { spec } of [event.resource, ...view.rollouts.values()]) {
      if (spec.content && spec.content !== view.newest()?.spec.content) this.#frozen.delete(spec.content);
    }
  }

  /** What a cluster has been admitted to is rendered from pinned inputs. A preview or a check reads them as they are now. */
  #inputsFor(
    view: ChangeView,
    context: DeliveryContext,
    target: DeliveryTarget,
  ): Pick<DeliveryRequest, 'cluster' | 'secrets'> {
    const { cluster, placement, status, directive } = context;
    const { member } = cluster;
    const revision = placement.scopeState.history.rollout(target.revision);
    if (!revision || directive.do === 'preview' || directive.do === 'vet')
      return { cluster: member, secrets: this.#secrets };
    const edits = editsOn(status, placement.scopeState.editRollouts());
    return renderedFrom(view, member, { revision, edits }, this.#secrets);
  }

  async #read(digest: string | undefined): Promise<unknown> {
    if (digest === undefined) return undefined;
    const reading = this.#frozen.get(digest) ?? readResolved(this.#content, digest);
    this.#frozen.set(digest, reading);
    try {
      return (await reading).content;
    } catch (error) {
      this.#frozen.delete(digest);
      throw error;
    }
  }
}
