import type { Rollout } from '../api/types.ts';
import type { Remark } from './message.tsx';

/** Of a rollout or a cluster, if its kind of change reports any. */
export const conditionsOf = ({ conditions = [] }: Pick<Rollout, 'conditions'>): Remark[] =>
  conditions.map(({ details, ...condition }) => ({ ...condition, message: details }));
