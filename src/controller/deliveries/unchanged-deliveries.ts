import type { Cache } from '../../engine/cache/cache.ts';
import type { ChangeView, DeliveryContext } from '../../engine/cache/change-view.ts';
import { editsOn, inputsOf } from '../../engine/edits/inputs.ts';
import { selects } from '../../model/expressions/selector.ts';
import { digestOfJson } from '../../model/values/digest.ts';
import { deliveryKey } from './requests.ts';

/**
 * Spares a finished cluster the requests of another look, as long as its driver would be asked the same and has not
 * woken the job. The engine gives every cluster of a change a turn for any new Rollout, such as the edit of a Secret
 * that only one cluster reads.
 */
export class LastLooks {
  readonly #cache: Cache;
  /** By job: a digest of what its driver was last asked. */
  readonly #questions = new Map<string, string>();

  constructor(cache: Cache) {
    this.#cache = cache;
  }

  /** Whether the last look still stands. If not, it is forgotten. */
  stands(view: ChangeView, context: DeliveryContext): boolean {
    const key = deliveryKey(view.id, context.cluster.member.name);
    const known = this.#questions.get(key);
    if (known === undefined) return false;
    if (context.facts.health === 'Healthy' && known === this.#questionOf(view, context)) return true;
    this.#questions.delete(key);
    return false;
  }

  /** Call before the look, so that a wake during it counts. Call `forget` unless it finds the cluster done. */
  begin(view: ChangeView, context: DeliveryContext): void {
    const question = this.#questionOf(view, context);
    if (question) this.#questions.set(deliveryKey(view.id, context.cluster.member.name), question);
  }

  forget(key: string): void {
    this.#questions.delete(key);
  }

  /** Undefined unless the cluster is finished, and only watched. */
  #questionOf(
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
      .flatMap((use) => use.secrets?.map((key) => inputs.secrets[key]) ?? []);
    // A driver also reads the specs and newest revisions of the other changes that may claim the cluster.
    const changes = this.#cache
      .viewsByAge()
      .map((each) =>
        [each.change?.metadata.uid, each.change?.metadata.generation, each.newest()?.spec.revision].join(),
      );
    return digestOfJson([directive.target, member, inputs.labels, secrets, changes]).slice(-16);
  }
}
