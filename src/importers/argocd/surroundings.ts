import type { FileTree } from '../../sources/source.ts';
import type { ClusterRegistry } from './clusters/registry.ts';
import type { Checkouts } from './repository/checkouts.ts';
import type { RepositoryLogins } from './repository/logins.ts';

/** What the conversion of an Application needs besides the Application. */
export interface Surroundings {
  readonly tree: FileTree;
  readonly env: NodeJS.ProcessEnv;
  readonly signal: AbortSignal;
  readonly clusters: ClusterRegistry;
  readonly checkouts: Checkouts;
  readonly logins: RepositoryLogins;
  /** Whether an Application that installs Argo CD is converted too. */
  readonly includesArgoCD: boolean;
}
