import type { Finding } from '../../../model/reporting/reason.ts';
import type { Difference } from '../../../model/reporting/report.ts';
import type { SecretReader } from '../../../model/resources/secret.ts';
import type { ClusterServices } from '../services.ts';
import type { ReleaseOwner } from '../spec/request.ts';
import type { ResolvedRelease } from '../spec/resolved.ts';

/** How a change's `OwnedObjects` would change on one cluster. */
export interface ObjectsChange {
  readonly summary: string;
  /** The cluster has none of the objects yet. */
  readonly creates: boolean;
  /** Is equal for clusters that would change alike, apart from their names. */
  readonly groupKey: string;
  diff(): Promise<string>;
}

/** Asks what a revision would change on one cluster. */
export interface ReleaseComparison extends ReleaseOwner {
  /** The default is the Secrets as they are now. */
  readonly secrets?: SecretReader;
  /** The releases that the cluster is to have. */
  readonly wanted: readonly ResolvedRelease[];
  /** The releases that Sluice last gave the cluster. */
  readonly applied: readonly ResolvedRelease[];
  /** The cluster has the revision, and so changes only if a Secret, label or variable has. */
  readonly finished: boolean;
  /** Compares the change's `OwnedObjects`. It gets no services if the cluster must not be contacted. */
  compareObjects?(services: ClusterServices | undefined): Promise<{ change?: ObjectsChange; findings: Finding[] }>;
}

export interface ReleaseDifferences {
  /** There is one for each group of clusters that would change alike. */
  readonly differences: (Omit<Difference, 'change'> & { creates: boolean })[];
  readonly findings: Finding[];
}
