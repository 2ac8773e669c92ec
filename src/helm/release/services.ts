import type { KubeSession } from '../../kube/connections.ts';
import type { HelmClient } from '../program/client.ts';
import type { ReconcilerContext } from './context.ts';
import type { RiskyObjectRenderer } from './render/risky-objects.ts';

/** What the parts of the reconciler are given for one call. */
export interface ReleaseServices {
  readonly context: ReconcilerContext;
  readonly helm: HelmClient;
  readonly riskyObjects: RiskyObjectRenderer;
  readonly signal: AbortSignal;
}

export type ClusterServices = ReleaseServices & KubeSession;

export interface ActionServices extends ClusterServices {
  /** Is told of each object that the action does not delete because it owns data. */
  onKept(description: string): void;
}
