import type { Remark } from './message.tsx';

interface Condition {
  code: string;
  severity: string;
  details: string;
  documentationLink?: string;
}

/** Of a rollout or a cluster, if its kind of change reports any. */
export const conditionsOf = ({ conditions = [] }: { state: string; conditions?: Condition[] }): Remark[] =>
  conditions.map(({ details, ...condition }) => ({ ...condition, message: details }));
