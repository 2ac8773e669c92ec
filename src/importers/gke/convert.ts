import { z } from 'zod';
import { expressionProblem } from '../../model/expressions/expression.ts';
import type { Selector } from '../../model/expressions/selector.ts';
import { listNames } from '../../model/reporting/wording.ts';
import { fleetLabel } from '../../model/resources/fleet.ts';
import type { SequenceSpec, StageSpec } from '../../model/resources/sequence.ts';
import { sameJson } from '../../model/values/digest.ts';
import { formatDuration, parseDuration } from '../../model/values/duration.ts';
import { labelValue } from '../../model/values/labels.ts';
import { isMapping } from '../../model/values/merge.ts';
import type { FieldLocation } from '../report.ts';

const durationHint = 'must be a duration such as 600s, 30m, 12h or 2d';

const stage = z.strictObject({
  'fleet-projects': z
    .array(
      z
        .string()
        .refine(
          (text) => projectOf(text) !== '' && labelValue.safeParse(projectOf(text)).success,
          'must be projects/PROJECT',
        ),
    )
    .min(1, 'needs at least one project'),
  'label-selector': z.string().optional(),
  'soak-duration': z
    .string({ error: durationHint })
    .regex(/^(?=.)(\d{1,4}d)?(\d{1,5}h)?(\d{1,7}m)?(\d{1,8}s)?$/, durationHint)
    .optional(),
});

const projectOf = (text: string): string => text.replace(/^projects\//, '');

interface GkeStage {
  readonly projects: string[];
  readonly selector: Selector;
  readonly soak?: string;
  readonly location: FieldLocation;
}

/** Google's manual has `stage` as an empty key beside the fields, and people also nest the fields under it. */
function readStage(item: unknown, at: FieldLocation): GkeStage | undefined {
  const { stage: nested, ...beside } = isMapping(item) ? item : { stage: undefined };
  if (!isMapping(item)) return at.refuse('must be a stage, with fleet-projects');
  if (nested && Object.keys(beside).length > 0)
    return at.refuse('has fields both under stage and beside it; indent them alike');
  const location = nested ? at.at('stage') : at;
  const fields = location.read(stage, nested ?? beside);
  const selector = fields && selectorOf(fields['label-selector']?.trim(), location.at('label-selector'));
  if (!fields || !selector) return undefined;
  const soak = fields['soak-duration'] && formatDuration(parseDuration(fields['soak-duration']));
  return { projects: [...new Set(fields['fleet-projects'].map(projectOf))].sort(), selector, soak, location };
}

const equality = /^resource\.labels(?:\.(\w+)|\[(["'])([-\w./]+)\2\])\s*==\s*(["'])([-\w.]*)\4$/;
const stringOrRoot = /"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|(?<![\w.])resource(?=\s*\.\s*labels\b)/g;

/**
 * Converts a label-selector. Plain equalities become matchLabels, which cannot fail on a cluster. The rest stays CEL.
 */
function selectorOf(expression: string | undefined, location: FieldLocation): Selector | undefined {
  if (!expression) return {};
  const pairs = expression.split('&&').map((term) => {
    const [, field, , key = field, , value] = equality.exec(term.trim()) ?? [];
    return [key, value];
  });
  const matchLabels = Object.fromEntries(pairs);
  if (pairs.every(([key]) => key) && Object.keys(matchLabels).length === pairs.length) return { matchLabels };
  const cel = expression.replaceAll(stringOrRoot, (found) => (found === 'resource' ? 'cluster' : found));
  const problem = expressionProblem(cel, 'selector');
  return problem ? location.refuse(problem.replace('cluster.name and cluster.labels', 'resource.labels')) : { cel };
}

/** Converts the stage file of `gcloud container fleet rolloutsequences create`. Each project becomes a Fleet's name. */
export function convertStages(location: FieldLocation): SequenceSpec | undefined {
  const { value } = location.document;
  if (!Array.isArray(value) || value.length === 0)
    return location.refuse('expected the list of stages that gcloud takes as --stage-config, each with fleet-projects');
  const read = value.map((item, index) => readStage(item, location.at(index)));
  const stages = read.filter((each) => each !== undefined);
  if (stages.length < read.length || !checkSelectors(stages)) return undefined;
  const projects = [...new Set(stages.flatMap((each) => each.projects))];
  if (projects.length > 1)
    location.note(
      'ProjectsAsFleets',
      `The stages select clusters by Fleet. Put each cluster into the Fleet named after its project: ${listNames(projects, projects.length)}.`,
    );
  location.note('LastStageCatchesAll', 'The last stage also takes every other cluster that a change selects.');
  return {
    stages: stages.map(({ projects: own, selector, soak }, index): StageSpec => {
      const byFleet = projects.length > 1 && {
        matchExpressions: [{ key: fleetLabel, operator: 'In' as const, values: own }],
      };
      const isLast = index === stages.length - 1;
      // GKE skips a stage without clusters, and so these allow that too.
      return {
        name: `stage-${index + 1}`,
        selector: isLast ? undefined : { ...selector, ...byFleet },
        soak,
        allowEmpty: isLast ? undefined : true,
      };
    }),
  };
}

/**
 * Checks GKE's rule that a fleet's last stage, and no earlier one, has no selector. Reports each stage that breaks it.
 */
function checkSelectors(stages: readonly GkeStage[]): boolean {
  let isValid = true;
  for (const [index, { projects, selector, location }] of stages.entries()) {
    const later = new Set(stages.slice(index + 1).flatMap((each) => each.projects));
    const catchesAll = sameJson(selector, {});
    const project = projects.find((each) => later.has(each) === catchesAll);
    if (project === undefined) continue;
    isValid = false;
    if (catchesAll) location.refuse(`takes all of ${project}, which a later stage names too; give it a label-selector`);
    else
      location
        .at('label-selector')
        .refuse(`leaves the other clusters of ${project} in no stage; add a later stage without a label-selector`);
  }
  return isValid;
}
