import type { Difference } from '../../../model/reporting/difference.ts';
import type { Finding } from '../../../model/reporting/reason.ts';
import type { SecretReader } from '../../../model/resources/secret.ts';
import type { RenderedObject } from '../../manifest.ts';
import type { ObjectPair } from '../../objects/diff/pair.ts';
import type { ClusterServices, ReleaseServices } from '../services.ts';
import type { ReleaseOwner } from '../spec/request.ts';
import type { ResolvedRelease } from '../spec/resolved.ts';
import type { ComparisonCache } from './cache.ts';

export interface ComparisonServices extends ReleaseServices {
  readonly cache: ComparisonCache;
}

/** A finding that may not hold if another change brings the CRD of `customKind`, such as `Widget.example.com`. */
export type ComparisonFinding = Finding & { readonly customKind?: string };

/** What was found out about one cluster on behalf of its group. */
export interface GroupDetail extends Pick<Difference, 'diff' | 'objects' | 'irreversible'> {
  /** Replaces the summary that was made without rendering. */
  readonly summary?: string;
  readonly findings: readonly ComparisonFinding[];
}

/** A release's objects and hooks as they are and as they would be, against which the rest of its group is checked. */
export interface RenderedRelease {
  readonly pairs: readonly ObjectPair[];
  /** The CRDs under the wanted chart's crds/. */
  readonly definitions: readonly RenderedObject[];
}

/** How a change's `OwnedObjects` would change on one cluster. */
export interface ObjectsChange {
  readonly summary: string;
  /** The cluster has none of the objects yet. */
  readonly creates: boolean;
  /** Is equal for clusters that would change alike, apart from their names. */
  readonly groupKey: string;
  detail(): Promise<GroupDetail>;
}

/** Asks what a revision would change on one cluster. */
export interface ReleaseComparison extends ReleaseOwner {
  /** The default is the Secrets as they are now. */
  readonly secrets?: SecretReader;
  /** The releases that the cluster is to have. */
  readonly wanted: readonly ResolvedRelease[];
  /** The version of Kubernetes that the cluster will have when it gets `wanted`, if that differs from today's. */
  readonly kubeVersion?: string;
  /** The releases that Sluice last gave the cluster. */
  readonly applied: readonly ResolvedRelease[];
  /** The cluster has the revision, and so changes only if a Secret, label or variable has. */
  readonly finished: boolean;
  /** Compares the change's `OwnedObjects`. It gets no services if the cluster's objects must not be read. */
  compareObjects?(services: ClusterServices | undefined): Promise<{ change?: ObjectsChange; findings: Finding[] }>;
}

export interface ReleaseDifferences {
  /** There is one for each group of clusters that would change alike. */
  readonly differences: (Omit<Difference, 'change'> & { creates: boolean })[];
  readonly findings: ComparisonFinding[];
}
