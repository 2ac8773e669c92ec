import { calendarFindings } from '../src/calendar/finding-codes.ts';
import { addonFindings } from '../src/changes/addon/spec/finding-codes.ts';
import { addonReasons } from '../src/changes/addon/spec/reason-codes.ts';
import { meshFindings } from '../src/changes/mesh/spec/finding-codes.ts';
import { meshReasons } from '../src/changes/mesh/spec/reason-codes.ts';
import { taintFindings } from '../src/changes/taint/spec/finding-codes.ts';
import { taintReasons } from '../src/changes/taint/spec/reason-codes.ts';
import { upgradeFindings } from '../src/changes/upgrade/spec/finding-codes.ts';
import { upgradeReasons } from '../src/changes/upgrade/spec/reason-codes.ts';
import { engineReasons } from '../src/engine/reason-codes.ts';
import { argocdFindings } from '../src/importers/argocd/finding-codes.ts';
import { importFindings } from '../src/importers/finding-codes.ts';
import { fluxFindings } from '../src/importers/flux/finding-codes.ts';
import { helmfileFindings } from '../src/importers/helmfile/finding-codes.ts';
import { importOutputFindings } from '../src/importers/output/finding-codes.ts';
import { sveltosFindings } from '../src/importers/sveltos/finding-codes.ts';
import type { CodeSection } from '../src/model/reporting/codes.ts';
import { inputFindings } from '../src/model/validation/finding-codes.ts';
import { drainReasons } from '../src/nodes/drain/reason-codes.ts';
import { schedulingFindings } from '../src/nodes/scheduling/finding-codes.ts';
import { notifierReasons } from '../src/notifications/reason-codes.ts';
import { onboardingFindings } from '../src/onboarding/finding-codes.ts';
import { operationFindings } from '../src/operations/runtime/finding-codes.ts';
import { sourceReasons } from '../src/operations/sources/reason-codes.ts';
import { code, page, table } from './markdown.ts';

export const reasonSections: CodeSection[] = [
  engineReasons,
  addonReasons,
  upgradeReasons,
  meshReasons,
  taintReasons,
  drainReasons,
  sourceReasons,
  notifierReasons,
].flat();

export const findingSections: CodeSection[] = [
  inputFindings,
  operationFindings,
  onboardingFindings,
  calendarFindings,
  addonFindings,
  upgradeFindings,
  meshFindings,
  taintFindings,
  schedulingFindings,
  importOutputFindings,
  helmfileFindings,
  importFindings,
  fluxFindings,
  argocdFindings,
  sveltosFindings,
].flat();

const blocksOf = (sections: CodeSection[], lastColumn: string): string[] =>
  sections.flatMap(({ title, note = '', rows }) => [
    `## ${title}`,
    note,
    table(
      ['Code', 'Meaning', lastColumn],
      rows.map(([codes, meaning, last = '']) => [codes.map(code).join(', '), meaning, last]),
    ),
  ]);

export const codePages = (): Map<string, string> =>
  new Map([
    [
      'reasons.md',
      page([
        '# Reason codes',
        'Every wait and failure has a stable `reason`, a `message` that says what would end it and, where a time is known, `until`. In a Kubernetes condition with nothing to explain, the reason is the state. Accept codes that you do not know.',
        ...blocksOf(reasonSections, 'Ended by'),
      ]),
    ],
    [
      'findings.md',
      page([
        '# Finding codes',
        'A finding has a `severity`, a stable `code` and a `message`, and may name a `cluster` and an `object`. A [reason code](reasons.md) can also appear as a finding. Accept codes that you do not know.',
        ...blocksOf(findingSections, 'Severity'),
      ]),
    ],
  ]);
