import type { Change, ChangeSpec, ChangeStatus } from '../../model/resources/change.ts';
import type { ResourceType } from '../../model/resources/resource.ts';
import { digestOfJson } from '../../model/values/digest.ts';
import type { StatusReporter } from '../status/reporter.ts';
import type { PromotionPolicy } from './policies.ts';
import type { LayoutContext, Scope } from './scope.ts';

/** All that the engine knows of a kind of change. Its functions are pure. */
export interface KindDefinition<Spec extends ChangeSpec = ChangeSpec> {
  readonly type: ResourceType<Spec, ChangeStatus>;
  /** The part of a ChangeId before the slash, such as `addon`. */
  readonly prefix: string;
  /** Returns the fields that say what is delivered, as the user wrote them. An edit of these makes a new revision. */
  payload(spec: Spec): unknown;
  /**
   * Returns the change's scopes. It is given the spec as it is now, so that an edit of a rollout setting, such as
   * `sequence` or `onFailure`, applies to the rollout under way.
   */
  layout(spec: Spec, context: LayoutContext): Scope[];
  /** Chooses what `after` requires of this change. The default is `AnyRevision`. */
  promotion?(change: Change<Spec>): PromotionPolicy;
  readonly reporter?: StatusReporter;
}

const withdrawalFingerprint = 'withdrawal';

/** Returns a digest of what a change delivers and to whom. A change needs a new revision when this differs. */
export function fingerprintOf(kind: KindDefinition, change: { metadata: object; spec: ChangeSpec }): string {
  if ('deletionTimestamp' in change.metadata) return withdrawalFingerprint;
  return digestOfJson({ to: change.spec.clusterSelector, what: kind.payload(change.spec) });
}
