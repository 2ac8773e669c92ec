import type { Reason } from '../../../model/reporting/reason.ts';
import type { Disruption } from '../../../model/resources/delivery.ts';
import type { MeshAction, MeshCheckpoint, MeshObservation, MeshRequest, Route } from '../spec/types.ts';
import type { Injection } from './istio/injection.ts';

/** All that one decision is made from. */
export interface Scene extends MeshObservation {
  readonly request: MeshRequest;
  readonly route: Route;
  readonly injection: Injection;
  readonly checkpoint: MeshCheckpoint;
  readonly timeoutMs: number;
  readonly now: number;
}

type Outcome =
  | { readonly do: 'act'; readonly action: MeshAction; readonly why: Reason; readonly creates?: boolean }
  | { readonly do: 'wait'; readonly why: Reason; readonly soak?: string }
  /** `Passing` trouble is given the timeout to clear. `Overdue` trouble has had it. */
  | { readonly do: 'trouble'; readonly why: Reason; readonly is: 'Passing' | 'Definite' | 'Overdue' }
  | { readonly do: 'done'; readonly objection?: Reason; readonly remark?: Reason };

export type Step = Outcome & {
  /** What changes in the checkpoint. */
  readonly notes?: Partial<MeshCheckpoint>;
  readonly disruption?: Disruption;
  /** It completes what has been begun, and so goes on through a pause. */
  readonly finishes?: boolean;
  /** Gates must have passed since then. */
  readonly gatedSince?: number;
  readonly wakeAt?: number;
};

export const isGoingBack = ({ target }: MeshRequest): boolean => target.intent !== 'Deliver';

export const reversed = ({ from, to }: Route): Route => ({ from: to, to: from });
