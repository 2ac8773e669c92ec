import { describeStep, type ResumedStep } from '../../../operations/plan/resumed-steps.ts';
import type { ResumptionReport } from '../../../operations/plan/resumption.ts';
import { type Paint, plain } from '../../output.ts';
import { differenceTexts } from '../plan/text.ts';

const stepLine = (step: ResumedStep): string => plain(`  ${describeStep(step)} ${step.message ?? ''}`).trimEnd();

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
