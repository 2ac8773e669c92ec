import type { MaintenancePolicySpec } from '../../model/resources/maintenance-policy.ts';
import { Schedule } from '../schedule.ts';
import { toAks } from './aks.ts';
import { toCron } from './cron.ts';
import { toGke } from './gke.ts';
import { toKarpenter } from './karpenter.ts';
import { Inexpressible, type Projection } from './projection.ts';
import { toSveltos } from './sveltos.ts';

const projectors = { gke: toGke, aks: toAks, sveltos: toSveltos, karpenter: toKarpenter, cron: toCron };

export type Target = keyof typeof projectors;
export type ProjectionTo<To extends Target> = Projection<ReturnType<(typeof projectors)[To]>['form']>;

/** The policy as `target` would have it from `now` on. Its findings name all that is lost on the way. */
export function project<To extends Target>(spec: MaintenancePolicySpec, target: To, now: number): ProjectionTo<To> {
  try {
    return projectors[target](new Schedule(spec), now);
  } catch (error) {
    if (!(error instanceof Inexpressible)) throw error;
    const message = `The policy has no form for ${target}: ${error.message}.`;
    return { findings: [{ severity: 'Blocker', code: 'Inexpressible', message }] };
  }
}
