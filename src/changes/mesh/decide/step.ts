import type { Reason } from '../../../model/reporting/reason.ts';
import type { Disruption } from '../../../model/resources/delivery.ts';
import type { MeshAction, MeshCheckpoint, MeshObservation, MeshRequest, MigrationRoute } from '../spec/types.ts';
import type { Injection } from './istio/injection.ts';

/** Everything that one decision is made from. */
export interface MigrationContext extends MeshObservation {
  readonly request: MeshRequest;
  readonly route: MigrationRoute;
  readonly injection: Injection;
  readonly checkpoint: MeshCheckpoint;
  readonly timeoutMs: number;
  readonly now: number;
}

type StepOutcome =
  | { readonly do: 'act'; readonly action: MeshAction; readonly why: Reason; readonly creates?: boolean }
  | { readonly do: 'wait'; readonly why: Reason; readonly soak?: string }
  /** `Passing` trouble is given the timeout to clear. `Overdue` trouble has had that time. */
  | { readonly do: 'trouble'; readonly why: Reason; readonly is: 'Passing' | 'Definite' | 'Overdue' }
  | { readonly do: 'done'; readonly objection?: Reason; readonly remark?: Reason };

export type MigrationStep = StepOutcome & {
  /** The fields of the checkpoint that change. */
  readonly update?: Partial<MeshCheckpoint>;
  readonly disruption?: Disruption;
  /** The action completes what has been begun, and so goes on through a pause. */
  readonly mustFinish?: boolean;
  /** Gates must have passed since this time. */
  readonly gatedSince?: number;
  readonly wakeAt?: number;
};

export const isRollingBack = ({ target }: MeshRequest): boolean => target.intent !== 'Deliver';

export const reversedRoute = ({ from, to }: MigrationRoute): MigrationRoute => ({ from: to, to: from });
