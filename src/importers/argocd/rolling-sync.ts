import type { SequenceSpec, StageSpec } from '../../model/resources/sequence.ts';
import { groupBy } from '../../model/values/maps.ts';
import { UniqueNames } from '../output/names.ts';
import type { ConvertedApplication } from './application.ts';
import { joined, not, oneOf, selectorOf, sharedBy, without } from './clusters/conditions.ts';
import type { ClusterGroup } from './clusters/group.ts';
import type { Field } from './field.ts';
import { isAllowed } from './generators/generated.ts';
import type { Step } from './schema.ts';
import { entryIn } from './templates/values.ts';

/** Steps select by an Application's labels, which its template may take from its cluster's. */
function isInStep({ matchExpressions = [] }: Step, { application }: ConvertedApplication, field: Field): boolean {
  return matchExpressions.every(({ key, operator, values = [] }) => {
    const label = entryIn(application.metadata.labels, key);
    return isAllowed(
      typeof label === 'string' ? label : undefined,
      operator === 'In' ? oneOf(values) : not(oneOf(values)),
      field,
    );
  });
}

/** Argo CD rounds a percentage down, to at least one, and Sluice rounds it up. With zero, a person syncs. */
function paceOf({ maxUpdate }: Step, count: number, field: Field): Pick<StageSpec, 'approval' | 'maxConcurrency'> {
  const number = Number.parseInt(String(maxUpdate), 10);
  if (number === 0) return { approval: true };
  if (typeof maxUpdate !== 'string') return { maxConcurrency: maxUpdate };
  if (number >= 100) return {};
  const exact = (number * count) / 100;
  const rounded = Math.max(1, Math.floor(exact));
  if (count > 0 && Math.ceil(exact) !== rounded) {
    field.warn(
      'StepsDiffer',
      'Argo CD rounds a percentage down and Sluice up, so this became the number that it gives today.',
    );
    return { maxConcurrency: rounded };
  }
  field.warn(
    'StepsDiffer',
    'Argo CD rounds a percentage down and Sluice up, so Sluice may update one more cluster at once.',
  );
  return { maxConcurrency: `${number}%` };
}

/** Returns the Sequence for the Applications of one addon. `field` is the list of steps. */
export async function sequenceOf(
  steps: readonly Step[],
  applications: readonly ConvertedApplication[],
  field: Field,
): Promise<SequenceSpec> {
  const parts: { index: number; group: ClusterGroup }[] = [];
  for (const each of applications) {
    const place = (part: Field) => ({
      index: [...steps, {}].findIndex((step) => isInStep(step, each, part)),
      group: part.group,
    });
    parts.push(...(await field.for(each.group).forEachPart(place)));
  }
  // The Addon's selector has these conditions already.
  const shared = sharedBy(joined(applications.map(({ group }) => group.conditions)));
  const used = [...groupBy(parts, ({ index }) => index)].sort(([a], [b]) => a - b);
  const names = new UniqueNames();
  const stages = used.map(([index, own], position): StageSpec => {
    const step = steps[index];
    if (!step) {
      field.note(
        'StepsDiffer',
        'Argo CD does not sync an Application that is in no step, so its cluster waits for approval in the stage manual.',
      );
      return { name: names.take('manual'), approval: true, allowEmpty: true };
    }
    const words =
      step.matchExpressions?.flatMap(({ operator, values = [] }) => (operator === 'In' ? values : [])) ?? [];
    const sets = joined(own.map(({ group }) => group.conditions)).map((each) => without(each, shared));
    const count = own.reduce((sum, { group }) => sum + group.known.length, 0);
    return {
      name: names.take(words.join('-') || `step-${index + 1}`),
      selector: position < used.length - 1 ? selectorOf(...sets) : undefined,
      ...paceOf(step, count, field.at(index, 'maxUpdate')),
      // Argo CD passes over a step that has no Application.
      allowEmpty: true,
    };
  });
  return { stages };
}
