// Approves several changes at once, each for the revision that the approver has seen.
import { z } from 'zod';
import type { Cache } from '../../engine/cache/cache.ts';
import type { Stage } from '../../engine/kind/scope.ts';
import { statusForReaders } from '../../engine/rollout/advance.ts';
import type { ScopeState } from '../../engine/state/scope-state.ts';
import { InvalidInput, messageOf, Refused, UserError } from '../../model/reporting/errors.ts';
import { suggest } from '../../model/reporting/wording.ts';
import type { Rollout } from '../../model/resources/rollout.ts';
import { requireRole } from '../runtime/access.ts';
import { type Runtime, readCache } from '../runtime/runtime.ts';
import type { DryRunRequest } from './control.ts';
import { rolloutOutcome } from './report.ts';
import { sendControl } from './send.ts';
import { previewControl } from './submit.ts';

const maxApprovals = 200;

const approval = z.strictObject({
  change: z.string(),
  revision: z.int().min(1).optional().describe('The revision that was shown. Only a dry run may leave it out.'),
  scope: z.string().optional(),
  stage: z.string().optional().describe('The default is the next stage that requires approval.'),
});
export type Approval = z.infer<typeof approval>;

export const awaitedApprovalsReport = z.object({ items: z.array(approval.required()) });

export const approvalsRequest = z.strictObject({ approvals: z.array(approval).min(1).max(maxApprovals) });

const approvalOutcome = rolloutOutcome.extend({ change: z.string(), stage: z.string() });
export type ApprovalOutcome = z.infer<typeof approvalOutcome>;

export const approvalsReport = z.object({
  dryRun: z.boolean().optional(),
  approved: z.array(approvalOutcome).describe('In a dry run, what would be approved.'),
  notApproved: z
    .array(approvalOutcome)
    .describe('What passed the check of all, and then failed or was refused when its turn came. `message` says why.'),
});
export type ApprovalsReport = z.infer<typeof approvalsReport>;

/** Returns the rollout for whose approval a stage waits, or for which a cluster that has joined the stage waits. */
function awaitingAt(scopeState: ScopeState, stage: Stage, now: number): Rollout | undefined {
  const { current } = scopeState.history;
  const read = current && statusForReaders(scopeState, current, now);
  if (read?.stages.some(({ name, state }) => name === stage.name && state === 'AwaitingApproval')) return current;
  const owed = scopeState.history.unapproved(stage);
  const step = scopeState.steps.find((each) => each.stage === stage);
  return owed && step && scopeState.tally(owed, step).of('pending').size > 0 ? owed : undefined;
}

export async function awaitedApprovals(
  runtime: Runtime,
  filter: Pick<Approval, 'stage' | 'scope'>,
): Promise<z.infer<typeof awaitedApprovalsReport>> {
  const cache = await readCache(runtime);
  const scopeStates = cache.views().flatMap((view) => view.allScopeStates());
  const known = {
    stage: scopeStates.flatMap(({ scope }) => scope.stages.map(({ name }) => name)),
    scope: scopeStates.map(({ scope }) => scope.name),
  };
  for (const field of ['stage', 'scope'] as const) {
    const name = filter[field];
    if (name !== undefined && !known[field].includes(name))
      throw new InvalidInput(`no change has a ${field} "${name}"; ${suggest(name, [...new Set(known[field])])}`);
  }
  const items = scopeStates.flatMap((scopeState) =>
    scopeState.scope.stages.flatMap((stage) => {
      const rollout = stage.approval ? awaitingAt(scopeState, stage, runtime.clock.now()) : undefined;
      if (!rollout) return [];
      const { change, revision, scope } = rollout.spec;
      return { change, revision, scope, stage: stage.name };
    }),
  );
  return {
    items: items.filter(({ stage, scope }) => (filter.stage ?? stage) === stage && (filter.scope ?? scope) === scope),
  };
}

async function previewOne(runtime: Runtime, cache: Cache, request: Approval): Promise<ApprovalOutcome[]> {
  const { change } = request;
  return (await previewControl(runtime, cache, 'approve', request)).map(({ stage, ...outcome }) => {
    // Without a stage, `approve` has fallen back on removals, which nobody should approve in passing.
    if (stage === undefined) throw new Refused(`no stage of ${change} is waiting for approval`);
    return { change, stage, ...outcome };
  });
}

const briefOf = (error: unknown): string => (error instanceof UserError && error.brief) || messageOf(error);

/** Previews every approval. If any is refused, the error names each one that is. */
async function previewAll(runtime: Runtime, approvals: readonly Approval[]): Promise<ApprovalOutcome[]> {
  const cache = await readCache(runtime);
  const outcomes = new Map<string, ApprovalOutcome>();
  const refusals: UserError[] = [];
  for (const request of approvals) {
    try {
      for (const each of await previewOne(runtime, cache, request))
        outcomes.set([each.change, each.scope, each.revision, each.stage].join(), each);
    } catch (error) {
      if (!(error instanceof UserError)) throw error;
      refusals.push(error);
    }
  }
  if (refusals.length === 0) return [...outcomes.values()];
  const message = `nothing was approved: ${refusals.map(briefOf).join('; ')}`;
  throw refusals.some((error) => error instanceof InvalidInput) ? new InvalidInput(message) : new Refused(message);
}

/**
 * Checks all approvals before it stores the first. No store writes two Rollouts as one, so a revision that arrives in
 * between can still refuse one of them. The report then says which.
 */
export async function approveSeveral(
  runtime: Runtime,
  { approvals, reason, dryRun }: z.infer<typeof approvalsRequest> & DryRunRequest & { readonly reason?: string },
): Promise<ApprovalsReport> {
  requireRole(runtime, 'operator');
  if (approvals.length > maxApprovals)
    throw new InvalidInput(`at most ${maxApprovals} approvals can be sent at once, and these are ${approvals.length}`);
  const unpinned = dryRun ? undefined : approvals.find(({ revision }) => revision === undefined);
  if (unpinned) throw new InvalidInput(`nothing was approved: the approval of ${unpinned.change} names no revision`);
  const previews = await previewAll(runtime, approvals);
  if (dryRun) return { dryRun, approved: previews, notApproved: [] };
  const report: ApprovalsReport = { approved: [], notApproved: [] };
  for (const preview of previews) {
    const { change, revision, scope, stage } = preview;
    try {
      const { rollouts } = await sendControl(runtime, 'approve', { change, revision, scope, stage, reason });
      report.approved.push({ ...preview, ...rollouts[0] });
    } catch (error) {
      if (!(error instanceof UserError) && report.approved.length === 0) throw error;
      const message =
        error instanceof UserError
          ? `Not approved: ${briefOf(error)}.`
          : 'The store failed, so this approval may not be stored. Check it, and send it again if need be.';
      report.notApproved.push({ change, revision, scope, stage, message });
    }
  }
  return report;
}
