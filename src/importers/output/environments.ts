import type { Selector } from '../../model/expressions/selector.ts';
import type { SequenceSpec } from '../../model/resources/sequence.ts';
import { guessEnvironment } from '../../model/values/environment.ts';
import type { Environment } from '../converted.ts';
import { unionOfSelectors } from '../selectors.ts';
import { distinctBy, groupsInOrder } from './groups.ts';
import { UniqueNames, validName } from './names.ts';

/** Selects the clusters of an environment whose files do not name them. */
export const environmentLabel = 'environment';

export const selectorOfEnvironment = ({ name, selector }: Environment): Selector =>
  selector ?? { matchLabels: { [environmentLabel]: validName(name) } };

const rankOf = ({ name }: Environment): number => ['Dev', 'Int', 'Ope'].indexOf(guessEnvironment(name));

/** Compares environments so that development comes first, and production last. */
export const byPromotionOrder = (a: Environment, b: Environment): number => rankOf(a) - rankOf(b);

/** Returns each environment once, in the order in which a change should reach them. */
export const distinctEnvironments = (environments: readonly Environment[]): Environment[] =>
  distinctBy(environments, ({ name }) => name).sort(byPromotionOrder);

/** More environments than this are most likely single clusters, which then share a stage with those of their kind. */
const maxStages = 6;

/** Returns a stage for each of the environments, which must be in order, or nothing if there would be only one. */
export function proposeSequence(environments: readonly Environment[]): SequenceSpec | undefined {
  const isGrouped = environments.length > maxStages;
  const groups = groupsInOrder(environments, (each) => (isGrouped ? rankOf(each) : each.name));
  if (groups.length < 2) return undefined;
  const names = new UniqueNames();
  const stages = groups.map((group, index) => ({
    name: names.take(isGrouped ? guessEnvironment(group[0].name) : group[0].name),
    ...(index < groups.length - 1 && { selector: unionOfSelectors(group.map(selectorOfEnvironment)) }),
  }));
  return { stages };
}
