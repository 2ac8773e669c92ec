import { InvalidInput } from '../../../model/reporting/errors.ts';
import { counted } from '../../../model/reporting/wording.ts';
import type { Approval, ApprovalOutcome, ApprovalsReport } from '../../../operations/controls/approvals.ts';
import { hintAtDriving, withBackend } from '../../backends/backend.ts';
import type { Backend } from '../../backends/local.ts';
import { confirm } from '../../confirm.ts';
import { type ExitStatus, exitStatus, type Handler, type Invocation, ownOptions, variadic } from '../../invocation.ts';
import { print } from '../../output.ts';
import { type ControlOptions, controlChange } from './controls.ts';
import { dryRunNotice, outcomeText, printWarnings } from './controls-view.ts';

/** Reads `addon/web`, or `addon/web@4` for one revision. */
function parsePin(word: string): Approval {
  const [, change, revision] = /^([^@]+)(?:@([1-9]\d{0,14}))?$/.exec(word) ?? [];
  if (change === undefined) throw new InvalidInput(`"${word}" must be a change such as addon/web, or addon/web@4`);
  return { change, revision: revision === undefined ? undefined : Number(revision) };
}

const outcomesText = (outcomes: readonly ApprovalOutcome[]): string =>
  outcomes.map((outcome) => outcomeText(outcome.change, outcome)).join('');

const resultText = ({ approved, notApproved }: ApprovalsReport): string =>
  outcomesText(
    [...approved, ...notApproved].map((outcome) => ({ ...outcome, edits: undefined, earlierStages: undefined })),
  );

/** Lists the approvals, and then sends each for the revision that was listed. */
async function approveListed(
  invocation: Invocation<ControlOptions>,
  backend: Backend,
  wanted: Approval[],
): Promise<ExitStatus> {
  const { io, options } = invocation;
  if (wanted.length === 0) {
    const where = options.stage ? ` at stage ${options.stage}` : '';
    await print(invocation, { approved: [], notApproved: [] }, () => `Nothing awaits approval${where}.\n`);
    return exitStatus.fine;
  }
  const listed = await backend.approveSeveral({ approvals: wanted, dryRun: true });
  if (options.output === 'table') io.stdout.write(outcomesText(listed.approved));
  printWarnings(io, listed.approved);
  if (options.dryRun) {
    await print(invocation, listed, () => dryRunNotice(true));
    return exitStatus.fine;
  }
  await confirm(invocation, `Approve ${counted(listed.approved.length, 'revision')}?`, 'nothing was approved');
  const approvals = listed.approved.map(({ change, revision, scope, stage }) => ({ change, revision, scope, stage }));
  const report = await backend.approveSeveral({ approvals, reason: options.reason });
  await print(invocation, report, () => `\n${resultText(report)}`);
  await hintAtDriving(backend, io);
  return report.notApproved.length > 0 ? exitStatus.failed : exitStatus.fine;
}

export const approveHandler: Handler<ControlOptions> = async (invocation) => {
  const { all = false, yes: _, ...request } = ownOptions(invocation);
  const { stage, scope, revision, removals, cluster } = request;
  const named = variadic(invocation).map(parsePin);
  if (all === named.length > 0) throw new InvalidInput('approve takes either changes, such as addon/policy, or --all');
  const [only] = named.length === 1 ? named : [];
  if (!only && (removals || cluster !== undefined))
    throw new InvalidInput('removals are approved for one change at a time');
  if (revision !== undefined && (!only || only.revision !== undefined))
    throw new InvalidInput('--revision is for one change without @; to name several revisions, write addon/web@4');
  return withBackend(invocation, async (backend) => {
    if (only) {
      await controlChange(invocation, backend, 'approve', { ...request, ...only, revision: only.revision ?? revision });
      return exitStatus.fine;
    }
    const wanted = all
      ? (await backend.awaitedApprovals({ stage, scope })).items
      : named.map((each) => ({ ...each, stage, scope }));
    return approveListed(invocation, backend, wanted);
  });
};
