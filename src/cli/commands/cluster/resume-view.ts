import type { ResumedStep, ResumptionReport } from '../../../operations/plan/resumption.ts';
import { type Paint, plain } from '../../output.ts';
import { differenceTexts } from '../plan/text.ts';

function stepLine({ change, intent, from, to, summary, message }: ResumedStep): string {
  const destination = to === 0 ? 'what it had before Sluice' : `revision ${to} (${summary})`;
  const origin = from === undefined || from === to ? '' : ` from revision ${from}`;
  const move = {
    Deliver: `goes${origin} to ${destination}`,
    Restore: `goes back to ${destination}`,
    Withdraw: 'is withdrawn',
  };
  return plain(`  ${change} ${move[intent]}. ${message ?? ''}`).trimEnd();
}

export function resumptionText({ cluster, steps, differences }: ResumptionReport, paint: Paint): string {
  if (steps.length + differences.length === 0) return `Nothing will change on ${cluster} for now.\n`;
  const lines = [
    paint('bold', `Once ${cluster} is resumed:`),
    ...steps.map(stepLine),
    '',
    ...differenceTexts(differences, paint),
  ];
  return `${lines.join('\n')}\n`;
}
