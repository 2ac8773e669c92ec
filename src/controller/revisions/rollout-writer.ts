import pLimit from 'p-limit';
import type { ChangeKind } from '../../changes/kind.ts';
import type { ChangeView } from '../../engine/cache/change-view.ts';
import type { FleetMember } from '../../model/resources/cluster.ts';
import { type DeliverySpec, deliveryType } from '../../model/resources/delivery.ts';
import type { ResourceType } from '../../model/resources/resource.ts';
import { newResource } from '../../model/resources/resource.ts';
import type { RolloutSpec } from '../../model/resources/rollout.ts';
import { describeContent, labelOfChange, namedScope, rolloutName, rolloutType } from '../../model/resources/rollout.ts';
import { describeCommit, type SourceCommit } from '../../model/values/commit.ts';
import { sameJson } from '../../model/values/digest.ts';
import type { ContentStore, SecretStore } from '../../store/contract.ts';
import { retryOnConflict } from '../../store/retry.ts';
import type { CachedClient } from '../runtime/cached-client.ts';
import type { EventRecorder } from '../runtime/event-recorder.ts';

export interface RolloutWriterOptions {
  readonly cachedClient: CachedClient;
  readonly recorder: EventRecorder;
  readonly kind: ChangeKind;
  /** The commit that a Source is applying. The Rollouts that are created record it. */
  readonly commit?: SourceCommit;
}

/** Writes the Rollouts of one kind of change, and the pins of their inputs. The cache shows each write at once. */
export class RolloutWriter {
  readonly kind: ChangeKind;
  readonly content: ContentStore;
  readonly secrets: SecretStore;
  readonly #client: CachedClient;
  readonly #recorder: EventRecorder;
  readonly #commit: SourceCommit | undefined;

  constructor({ cachedClient, recorder, kind, commit }: RolloutWriterOptions) {
    this.kind = kind;
    this.content = cachedClient.store.content;
    this.secrets = cachedClient.store.secrets;
    this.#client = cachedClient;
    this.#recorder = recorder;
    this.#commit = commit;
  }

  /** Creates a Rollout, and records that in the audit log. Throws Conflict if another process has created it. */
  async create(spec: RolloutSpec): Promise<void> {
    const { change, revision, scope, commit = this.#commit } = spec;
    const summary = describeContent(spec);
    const metadata = { name: rolloutName(spec), labels: labelOfChange(change) };
    await this.#client.create(rolloutType, newResource(rolloutType, metadata, { ...spec, commit }));
    await this.#recorder.record({
      action: 'RevisionOpened',
      object: change,
      revision,
      scope: namedScope(scope),
      reason: commit ? `${summary}, from commit ${describeCommit(commit)}` : summary,
    });
  }

  /** Edits the current spec of a resource. Writes nothing if the resource is gone or the spec stays the same. */
  amend<Spec, Status>(type: ResourceType<Spec, Status>, name: string, edit: (spec: Spec) => Spec): Promise<void> {
    return retryOnConflict(async () => {
      await this.#client.settle();
      const stored = this.#client.cache.get(type, name);
      const spec = stored && edit(stored.spec);
      if (stored && spec && !sameJson(spec, stored.spec)) await this.#client.update(type, { ...stored, spec });
    });
  }

  /** Edits the change's Delivery on each registered cluster, or only the Deliveries that `only` accepts. */
  async amendDeliveries(
    view: ChangeView,
    edit: (spec: DeliverySpec, cluster: FleetMember) => DeliverySpec,
    only: (spec: DeliverySpec) => boolean = () => true,
  ): Promise<void> {
    const deliveries = [...view.deliveries.values()].filter(({ spec }) => only(spec));
    await pLimit(16).map(deliveries, async ({ metadata, spec: { cluster } }) => {
      const member = view.environment.clusters.get(cluster)?.member;
      if (member) await this.amend(deliveryType, metadata.name, (spec) => edit(spec, member));
    });
  }
}
