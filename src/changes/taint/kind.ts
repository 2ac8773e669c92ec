import { wholeFleet } from '../../engine/kind/whole-fleet.ts';
import type { ChangeKind } from '../kind.ts';
import { type TaintPolicySpec, taintContentOf, taintPolicyType } from './spec/schema.ts';
import { typicalSoaksMs } from './spec/settings.ts';

export const taintKind: ChangeKind<TaintPolicySpec> = {
  type: taintPolicyType,
  prefix: 'taint',
  payload: taintContentOf,
  layout: (spec, context) => {
    // Moving pods off nodes disturbs them as a node upgrade does, so the same exclusions hold it back.
    const impact = spec.taints.some(({ effect }) => effect === 'NoExecute') ? 'NodeUpgrade' : 'Workloads';
    const phases = [{ name: 'deliver', soaksMs: typicalSoaksMs(spec) }];
    return [{ ...wholeFleet(spec, context), phases, impact, locksNodes: true }];
  },
  loadDriver: async (context) => new (await import('./driver/driver.ts')).TaintDriver(context),
};
