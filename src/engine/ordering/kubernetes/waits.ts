// What a change waits for because of the order with Kubernetes, and how that is said.
import { because, type Reason } from '../../../model/reporting/reason.ts';
import type { ChangeId } from '../../../model/resources/change.ts';
import type { DeliveryTarget } from '../../../model/resources/delivery.ts';
import { withoutV } from '../../../model/values/version.ts';
import { type Exclusion, isAboutRanges, type OrderConflict } from './order.ts';

export type KubernetesWait =
  /** The upgrade waits for a change, whose installed revision excludes the next version. */
  | { readonly for: 'Change'; readonly installed: Exclusion }
  /** The revision waits for an upgrade to a version that it allows. */
  | { readonly for: 'Upgrade'; readonly coming: Exclusion; readonly upgrade: ChangeId; readonly allowed: string }
  /** The revision excludes the cluster's version, and no upgrade is coming that would help. */
  | { readonly for: 'AnotherVersion'; readonly coming: Exclusion }
  | { readonly for: 'Fix'; readonly conflict: OrderConflict; readonly upgrade: ChangeId };

/** A cluster has these facts while it lacks a revision whose start depends on its version of Kubernetes. */
export interface KubernetesFacts {
  readonly waits: readonly { readonly revision: number; readonly wait: KubernetesWait }[];
  /** For an upgrade under way, this says whether its next action is a step of the control plane. */
  readonly isAtStep?: boolean;
}

/** Returns a clause such as: chart cni-1.0.0 of addon/cni needs Kubernetes "<1.34.0-0", which excludes 1.34.3. */
export function describeExclusion({ change, limit, version }: Exclusion, which: 'installed' | 'new'): string {
  const subject = limit.chart ? `chart ${limit.chart}` : 'revision';
  return `the ${which} ${subject} of ${change} needs Kubernetes "${limit.range}", which excludes ${withoutV(version)}`;
}

function describeConflict(conflict: OrderConflict, upgrade: ChangeId): string {
  switch (conflict.cause) {
    case 'NothingComing':
      return `${describeExclusion(conflict.installed, 'installed')}, and no other revision is on its way to this cluster. Apply a revision of ${conflict.installed.change} that allows that version.`;
    case 'NoOverlap':
      return `${describeExclusion(conflict.installed, 'installed')}, and ${describeExclusion(conflict.coming, 'new')}. First roll out a revision of ${conflict.installed.change} that allows both versions.`;
    case 'ComingExcludes':
      return `${describeExclusion(conflict.coming, 'new')}. Apply a revision of ${conflict.coming.change} that allows that version.`;
    case 'UpgradeWaits':
      return `${describeExclusion(conflict.coming, 'new')}, but dependsOn or after makes ${upgrade} wait for ${conflict.coming.change}. Remove that entry.`;
    case 'ChangeWaits':
      return `${describeExclusion(conflict.installed, 'installed')}, but dependsOn or after makes ${conflict.installed.change} wait for ${conflict.waitsFor}${conflict.waitsFor === upgrade ? '' : ', which needs the upgrade first'}. Remove that entry.`;
  }
}

export function explainWait(wait: KubernetesWait): Reason {
  switch (wait.for) {
    case 'Change':
      return because(
        'AwaitingCompatibleRevision',
        `Waiting for the new revision of ${wait.installed.change} to be done and healthy on this cluster, because ${describeExclusion(wait.installed, 'installed')}.`,
      );
    case 'Upgrade':
      return because(
        'AwaitingKubernetes',
        `Waiting for ${wait.upgrade} to upgrade this cluster to ${withoutV(wait.allowed)}, because ${describeExclusion(wait.coming, 'new')}.`,
      );
    case 'AnotherVersion':
      return because(
        'KubernetesIncompatible',
        `Not started, because ${describeExclusion(wait.coming, 'new')}, and no upgrade to a version in that range is on its way to this cluster. Upgrade the cluster, or apply a revision that allows its version.`,
      );
    case 'Fix':
      return because(
        isAboutRanges(wait.conflict) ? 'ChartIncompatible' : 'KubernetesOrderConflict',
        `${wait.upgrade} cannot go on: ${describeConflict(wait.conflict, wait.upgrade)}`,
      );
  }
}

/** Returns why the cluster must not begin or resume `target` yet. A rollback and a withdrawal never wait for this. */
export function holdOnKubernetes(
  { kubernetes }: { readonly kubernetes?: KubernetesFacts },
  { revision, intent }: Pick<DeliveryTarget, 'revision' | 'intent'>,
): Reason | undefined {
  const found = intent === 'Deliver' ? kubernetes?.waits.find((each) => each.revision === revision) : undefined;
  return found && explainWait(found.wait);
}
