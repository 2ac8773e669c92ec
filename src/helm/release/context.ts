import type { Connections } from '../../kube/connections.ts';
import type { Stored } from '../../model/resources/resource.ts';
import type { Secret, SecretReader, StoredSecret } from '../../model/resources/secret.ts';
import type { FileSet } from '../../system/files/file-set.ts';
import type { Clock } from '../../system/time/clock.ts';
import type { HelmLimits } from '../program/limits.ts';
import type { GitChart } from './spec/git-chart.ts';

/** Keeps charts under their digests. */
export interface ChartStore {
  put(bytes: Uint8Array): Promise<string>;
  get(digest: string): Promise<Buffer>;
}

export type ReadGitChart = (chart: GitChart, login: Secret | undefined, signal: AbortSignal) => Promise<FileSet>;

/** What the reconciler needs from the process that it runs in. */
export interface ReconcilerContext {
  readonly content: ChartStore;
  readonly secrets: SecretReader;
  readonly connections: Connections;
  readonly clock: Clock;
  /** A private folder for the files that helm reads. */
  readonly scratch: string;
  readonly env: NodeJS.ProcessEnv;
  readonly helmLimits?: HelmLimits;
  readonly readGitChart?: ReadGitChart;
  /** If true, no cluster or chart repository may be contacted. */
  readonly offline?: boolean;
  /** With `offline`, `compare` may still ask a cluster for its version and its APIs. */
  readonly readsCatalog?: boolean;
  /** `compare` renders every group of alike clusters, however many there are. */
  readonly comparesEveryGroup?: boolean;
  /**
   * Set for a plan by someone who may only read. `secrets` then gives stand-ins, a chart is fetched only from a
   * repository that a stored resource names, and the contents of a cluster's objects are not shown.
   */
  readonly sealed?: {
    readonly stored: readonly Stored[];
    /** Gives the real logins of those repositories. */
    readonly secrets: { get(name: string): Promise<StoredSecret | undefined> };
  };
}
