// What holds on to the old revision by name, and would not follow when the migration rewrites the labels.

import type { LabelSelector } from '../../../../../model/kubernetes/schemas.ts';
import type { Labels } from '../../../../../model/resources/resource.ts';
import { stepsOf, valuesAt } from '../../../spec/rules/paths.ts';
import { revisionLabel, revisionOf } from '../../istio/injection.ts';
import { isRunByIstiod, nameOf } from '../../istio/workloads.ts';
import type { Survey } from '../context.ts';
import type { Place, Sighting } from '../findings.ts';
import { ownLabel } from './labels.ts';

const mayBeTag = ({ knowsRevisions, question }: Survey): boolean => !knowsRevisions && question.from === undefined;

interface Selecting extends Place {
  readonly selector: LabelSelector;
}

function* selectorsIn(survey: Survey): Iterable<Selecting> {
  const { services, budgets } = survey.mesh;
  const path = ['spec', 'selector'];
  for (const workload of survey.workloads) {
    const selector = workload.controller?.spec.selector;
    if (selector && survey.isMeshed(workload) && !isRunByIstiod(workload))
      yield { object: workload.object, path, selector };
  }
  for (const each of services)
    yield { object: nameOf('Service', each), path, selector: { matchLabels: each.spec.selector } };
  for (const each of budgets)
    yield { object: nameOf('PodDisruptionBudget', each), path, selector: each.spec.selector ?? {} };
  const labelMaps = [
    'spec.selector',
    'spec.selector.matchLabels',
    'spec.workloadSelector.labels',
    'spec.workloadSelector.matchLabels',
  ].map(stepsOf);
  for (const each of survey.usersConfiguration())
    for (const { path, value } of labelMaps.flatMap((steps) => valuesAt(each, steps)))
      yield { object: nameOf(each.kind, each), path, selector: { matchLabels: Object(value) as Labels } };
}

export function* revisionInSelector(survey: Survey): Iterable<Sighting> {
  for (const {
    selector: { matchLabels = {}, matchExpressions = [] },
    ...place
  } of selectorsIn(survey)) {
    if (matchLabels.app === 'istiod' || matchLabels.istio === 'pilot') continue;
    const lists = matchExpressions
      .filter(({ key, operator }) => key === revisionLabel && operator === 'In')
      .map(({ values = [] }) => values);
    const name = [[matchLabels[revisionLabel]], ...lists]
      .filter((names) => !names.some((each) => each !== undefined && each === survey.question.to))
      .flat()
      .find((each) => survey.leaves(each));
    if (name === undefined) continue;
    yield {
      ...place,
      problem: `It selects on ${revisionLabel}=${name}, which the migration rewrites.`,
      fix: "Select on other labels. A workload's selector cannot be edited, so replace the workload.",
      isMild: mayBeTag(survey),
    };
  }
}

export const pinnedConfiguration = (survey: Survey): Sighting[] =>
  survey
    .usersConfiguration()
    .filter((each) => survey.leaves(revisionOf(each)))
    .map((each) => ({
      ...ownLabel(each.kind, each),
      problem: `Only the revision ${revisionOf(each)} reads this resource, so moved proxies would lose it.`,
      fix: 'Remove the label, so that every revision reads it.',
      isMild: mayBeTag(survey),
    }));
