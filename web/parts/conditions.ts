import type { Rollout } from '../api/types.ts';
import type { Remark } from './message.tsx';

/** Of a rollout or a cluster, if its kind of change reports any. Details that are `said` nearby are left out. */
export const conditionsOf = ({ conditions = [] }: Pick<Rollout, 'conditions'>, said?: string): Remark[] =>
  conditions.map(({ details, ...condition }) => ({ ...condition, message: details === said ? '' : details }));
