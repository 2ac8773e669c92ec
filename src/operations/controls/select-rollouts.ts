// Picks the rollouts that a control goes to. A scope has one current revision, and may have edits under way beside it.
import type { ChangeView } from '../../engine/cache/change-view.ts';
import type { ScopeState } from '../../engine/state/scope-state.ts';
import { InvalidInput, Refused } from '../../model/reporting/errors.ts';
import { listNames, suggest } from '../../model/reporting/wording.ts';
import type { Rollout } from '../../model/resources/rollout.ts';
import type { ControlInput, ControlRequest } from './control.ts';

/**
 * Returns the scope's current rollout, or an earlier one that the request names and that a late cluster needs approved.
 */
function rolloutIn({ scope, history }: ScopeState, control: string, { revision }: ControlRequest): Rollout | undefined {
  const owed = control === 'approve' ? scope.stages.map((stage) => history.unapproved(stage)) : [];
  return owed.find((each) => each && each.spec.revision === revision) ?? history.current;
}

const awaitsApproval = ({ rollout }: ControlInput): number =>
  Number(rollout.status?.stages.some(({ state }) => state === 'AwaitingApproval') === true);

/** Sorts the rollouts of one scope that the control could go to, the likeliest first. */
function inOrder(inputs: ControlInput[], control: string, { revision, to }: ControlRequest): ControlInput[] {
  const newestFirst = inputs.toSorted((a, b) => b.rollout.spec.revision - a.rollout.spec.revision);
  if (revision !== undefined) return newestFirst;
  if (control === 'approve') return newestFirst.toSorted((a, b) => awaitsApproval(b) - awaitsApproval(a));
  if (control !== 'rollback') return newestFirst;
  // A rollback that is refused must not go on to take something else back.
  const hasEffect = ({ scopeState, rollout }: ControlInput): boolean =>
    !scopeState.edit || (to === undefined && scopeState.targetedClusters(rollout.spec.revision).size > 0);
  return newestFirst.filter(hasEffect).slice(0, 1);
}

/** Lists, for each scope that the request names, the rollouts to offer the control to, in order. */
export function selectRollouts(
  view: ChangeView,
  control: string,
  request: ControlRequest,
  now: number,
): ControlInput[][] {
  const scopes = view.scopeStates().map(({ scope }) => scope.name);
  if (request.scope !== undefined && !scopes.includes(request.scope)) {
    throw new InvalidInput(`${view.id} has no rollout for fleet "${request.scope}"; ${suggest(request.scope, scopes)}`);
  }
  const all = view
    .scopeStates()
    .filter(({ scope }) => (request.scope ?? scope.name) === scope.name)
    .map((base) =>
      [base, ...base.edits].flatMap((scopeState) => {
        const rollout = rolloutIn(scopeState, control, request);
        return rollout ? [{ request, view, scopeState, rollout, now }] : [];
      }),
    );
  if (all.flat().length === 0)
    throw new Refused(`${view.id} has no rollout yet`, { hint: `; to see why: sluice status ${view.id}` });
  // Where revisions queue, scopes can be at different ones.
  const named = all.map((inputs) =>
    inputs.filter(({ rollout }) => [undefined, rollout.spec.revision].includes(request.revision)),
  );
  if (named.flat().length === 0) {
    const present = (all.find((inputs) => inputs.length > 0) ?? []).map(({ rollout }) => String(rollout.spec.revision));
    const hint =
      control === 'rollback' ? '; to go back past the newest revision, name the one to return to with --to' : '';
    throw new Refused(`${view.id} is at revision ${listNames(present, present.length)}, not ${request.revision}`, {
      hint,
    });
  }
  return named.map((inputs) => inOrder(inputs, control, request));
}
