import { effect } from '../../../model/kubernetes/schemas.ts';
import { resolveAmount } from '../../../model/values/amount.ts';
import { parseDuration } from '../../../model/values/duration.ts';
import type { TaintPolicySpec } from './schema.ts';

/** A batch is limited because the checkpoint names its nodes, and must stay small. */
export const maxBatchSize = 200;

export const stepSoakOf = ({ stepSoak = '1m' }: TaintPolicySpec): number => parseDuration(stepSoak);

export const batchSizeOf = ({ batchSize = '25%' }: TaintPolicySpec, nodes: number): number =>
  Math.min(resolveAmount(batchSize, nodes, Math.ceil), maxBatchSize);

/** Estimates the soaks of a cluster that has not been read. A batch of a fixed size is taken to be one of three. */
export function typicalSoaksMs(spec: TaintPolicySpec): number {
  const batches = typeof spec.batchSize === 'number' ? 3 : Math.ceil(100 / batchSizeOf(spec, 100));
  const harshest = Math.max(...spec.taints.map((each) => effect.options.indexOf(each.effect)));
  const drains = effect.options[harshest] === 'NoExecute' ? 1 : 0;
  return batches * (harshest + 1 + drains) * stepSoakOf(spec);
}
