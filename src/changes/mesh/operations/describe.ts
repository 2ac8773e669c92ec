import { z } from 'zod';
import { InvalidInput } from '../../../model/reporting/errors.ts';
import { type RolloutReport, reportedCondition, type StatusReport } from '../../../model/reporting/report.ts';
import { unit } from '../../../model/resources/delivery.ts';
import { rolloutState } from '../../../model/resources/rollout.ts';

const conditions = z.array(reportedCondition);

export const meshDescription = z.object({
  fleets: z.array(
    z.object({
      change: z.string(),
      fleet: z.string(),
      revision: z.int(),
      summary: z.string(),
      state: rolloutState,
      conditions,
      clusters: z.array(z.object({ name: z.string(), stage: z.string(), conditions, units: z.array(unit) })),
    }),
  ),
});
export type MeshDescription = z.infer<typeof meshDescription>;

/** Sums up one fleet's rollout. A status lists each cluster once for each phase, with the same conditions. */
function fleetOf({ change, scope, revision, summary, state, conditions = [], stages }: RolloutReport) {
  const clusters = stages
    .filter(({ pass }) => pass === stages.at(-1)?.pass)
    .flatMap((stage) =>
      stage.clusters.map(({ name, conditions = [], units }) => ({ name, stage: stage.name, conditions, units })),
    );
  return { change, fleet: scope, revision, summary, state, conditions, clusters };
}

/** Returns the migrations in a status report, fleet by fleet. */
export function describeMesh({ rollouts }: StatusReport): MeshDescription {
  return { fleets: rollouts.filter(({ change }) => change.startsWith('mesh/')).map(fleetOf) };
}

/** Returns a migration's id, given either `istio` or `mesh/istio`. */
export function migrationId(name: string): string {
  if (name.includes('/') && !name.startsWith('mesh/')) throw new InvalidInput(`${name} is not a mesh migration`);
  return name.startsWith('mesh/') ? name : `mesh/${name}`;
}
