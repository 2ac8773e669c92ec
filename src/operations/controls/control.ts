import type { ChangeView } from '../../engine/cache/change-view.ts';
import { contextForRollout, type DeliveryContext } from '../../engine/delivery/context.ts';
import type { Stage } from '../../engine/kind/scope.ts';
import { statusForReaders } from '../../engine/rollout/advance.ts';
import { isInFlight } from '../../engine/state/delivery-facts.ts';
import type { ScopeState } from '../../engine/state/scope-state.ts';
import { InvalidInput, Refused } from '../../model/reporting/errors.ts';
import { suggest } from '../../model/reporting/wording.ts';
import type { ChangeId } from '../../model/resources/change.ts';
import type { DeliverySpec } from '../../model/resources/delivery.ts';
import { inScope, type Rollout, type RolloutControls, type RolloutState } from '../../model/resources/rollout.ts';

export interface ControlRequest {
  readonly change: ChangeId;
  /** This matters only for a change with several scopes. Without it, a control goes to each scope that can take it. */
  readonly scope?: string;
  readonly stage?: string;
  readonly cluster?: string;
  /**
   * The control goes to this revision, and is refused if that is not under way. So nobody approves what they have not
   * seen.
   */
  readonly revision?: number;
  readonly to?: number;
  readonly force?: boolean;
  /** The approval is for the removals that relabelling has caused, and not for a stage. */
  readonly removals?: boolean;
  readonly ignoreExclusions?: boolean;
  readonly soak?: string;
  readonly from?: string;
  readonly reason?: string;
}

/** With `dryRun`, a request is decided as usual and nothing is written. */
export interface DryRunRequest {
  readonly dryRun?: boolean;
}

/** A request, and the rollout to which it is being sent. */
export interface ControlInput {
  readonly request: ControlRequest;
  readonly view: ChangeView;
  readonly scopeState: ScopeState;
  readonly rollout: Rollout;
  readonly now: number;
}

/** What a control writes. The controller does the rest, whenever it runs. */
export interface Effect {
  /** What the control would do, to be read before it is sent. Like `message`, it names no command and no flag. */
  readonly preview: string;
  /** What the control has done. */
  readonly message: string;
  /** A sentence with a command that the user may want next. */
  readonly hint?: string;
  /** What the audit log should say beside the user's reason. */
  readonly audited?: string;
  readonly stage?: string;
  readonly rollout?: RolloutControls;
  /** What to write to the Delivery of each cluster. */
  readonly deliveries?: ReadonlyMap<string, DeliveryControls>;
}

type DeliveryControls = Pick<DeliverySpec, 'skip' | 'retries' | 'redeliver' | 'approveRemoval' | 'completed'>;

/**
 * Writes controls into a Delivery's spec. An edit has its own skip and retries, so that they release no other rollout.
 */
export function withControls(spec: DeliverySpec, { edit }: ScopeState, controls: DeliveryControls): DeliverySpec {
  if (!edit) return { ...spec, ...controls };
  const { revision } = edit.spec;
  const before = spec.edits?.find((each) => each.revision === revision);
  const { skip, retries } = { ...before, ...controls };
  return { ...spec, edits: [...(spec.edits ?? []).filter((each) => each !== before), { revision, skip, retries }] };
}

/** Decides what a control writes. It is pure, and throws Refused if the rollout's state does not allow the control. */
export type Control = (input: ControlInput) => Effect;

export const rolloutTitleOf = ({ rollout: { spec } }: ControlInput): string =>
  `revision ${spec.revision} of ${spec.change}${inScope(spec.scope)}`;

export const stateForReaders = ({ scopeState, rollout, now }: ControlInput): RolloutState =>
  statusForReaders(scopeState, rollout, now).state;

export function requireState(input: ControlInput, verb: string, allowed: readonly RolloutState[]): void {
  const state = stateForReaders(input);
  if (allowed.includes(state)) return;
  const working = input.scopeState.clustersIn(...input.scopeState.scope.stages).where(isInFlight);
  const hint =
    working.size > 0
      ? `. To stop the work still in progress on ${working.names()}: sluice cluster pause ${working.oneName()}`
      : '';
  throw new Refused(`cannot ${verb} ${rolloutTitleOf(input)}: it is ${state}`, { hint });
}

export function stageNamed({ scopeState: { scope, change } }: ControlInput, name: string): Stage {
  const stage = scope.stages.find((each) => each.name === name);
  if (stage) return stage;
  throw new InvalidInput(
    `${change} has no stage "${name}"; ${suggest(
      name,
      scope.stages.map((each) => each.name),
    )}`,
  );
}

/** Returns the rollout's clusters that --cluster or --stage name, or else all of them. */
export function selectedClusters(input: ControlInput): DeliveryContext[] {
  const { request, scopeState, view, rollout, now } = input;
  const stages = request.stage === undefined ? scopeState.scope.stages : [stageNamed(input, request.stage)];
  const concerned = [...scopeState.targetedClusters(rollout.spec.revision, stages)];
  const names = concerned.filter((name) => request.cluster === undefined || name === request.cluster);
  if (request.cluster !== undefined && names.length === 0) {
    throw new Refused(
      `${rolloutTitleOf(input)} does not go to cluster ${request.cluster}${request.stage ? ` in stage ${request.stage}` : ''}`,
    );
  }
  return view.deliveryContexts(names, now).map((context) => contextForRollout(scopeState, context, now));
}

export const nameOf = ({ cluster }: DeliveryContext): string => cluster.member.name;
