import type { ChangeSpec, ChangeStatus } from '../../model/resources/change.ts';
import type { ResourceType } from '../../model/resources/resource.ts';
import { digestOfJson } from '../../model/values/digest.ts';
import type { LayoutContext, Scope } from './scope.ts';

/** All that the engine knows of a kind of change. Both functions are pure. */
export interface KindDefinition<Spec extends ChangeSpec = ChangeSpec> {
  readonly type: ResourceType<Spec, ChangeStatus>;
  /** The first half of a ChangeId. */
  readonly prefix: string;
  /** The fields that say what is delivered, as the user wrote them. An edit to these makes a new revision. */
  payload(spec: Spec): unknown;
  /** It is given the change as it is now, so that edits to how it travels apply to the rollout under way. */
  layout(spec: Spec, context: LayoutContext): Scope[];
}

const withdrawalFingerprint = 'withdrawal';

export function fingerprintOf(kind: KindDefinition, change: { metadata: object; spec: ChangeSpec }): string {
  if ('deletionTimestamp' in change.metadata) return withdrawalFingerprint;
  return digestOfJson({ to: change.spec.clusterSelector, what: kind.payload(change.spec) });
}
