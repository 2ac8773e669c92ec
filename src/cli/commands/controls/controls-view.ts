import { counted, joinLines, listNames } from '../../../model/reporting/wording.ts';
import { inScope } from '../../../model/resources/rollout.ts';
import type { Advice, ControlReport, RollbackTarget, RolloutOutcome } from '../../../operations/controls/report.ts';
import type { Io } from '../../invocation.ts';
import { painterFor, plain, table } from '../../output.ts';

export const withHint = ({ message, hint }: Advice & { message: string }): string =>
  plain(hint ? `${message} ${hint}` : message);

export const dryRunNotice = (dryRun: boolean | undefined): string => (dryRun ? 'Dry run: nothing was stored.\n' : '');

export function printWarnings({ stderr, env }: Io, reports: readonly Advice[]): void {
  const label = painterFor(stderr, env)('yellow', 'warning:');
  for (const warning of new Set(reports.flatMap(({ warnings = [] }) => warnings)))
    stderr.write(`${label} ${plain(warning)}\n`);
}

function targetLines({ message, count, clusters }: RollbackTarget): string[] {
  return [`  ${plain(message)}`, `    ${counted(count, 'cluster')}: ${listNames(clusters, count, Infinity)}`];
}

export function outcomeText(change: string, outcome: RolloutOutcome): string {
  const { revision, scope, targets = [], edits = [], earlierStages = [] } = outcome;
  return (
    joinLines([
      `${change} revision ${revision}${inScope(scope)}: ${withHint(outcome)}`,
      ...targets.flatMap(targetLines),
      ...edits.map((line) => `  ${plain(line)}`),
    ]) + table(earlierStages.map(({ name, state, message }) => [`  ${name}`, state, plain(message)]))
  );
}

export const controlText = ({ change, dryRun, rollouts }: ControlReport): string =>
  rollouts.map((outcome) => outcomeText(change, outcome)).join('') + dryRunNotice(dryRun);
