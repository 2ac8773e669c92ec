// What controls answer. Only `hint` speaks of commands and flags, so that a page can show all the rest.
import { z } from 'zod';
import { stageState } from '../../model/resources/rollout.ts';

export const advice = {
  warnings: z.array(z.string()).optional().describe('What the operator may not expect.'),
  hint: z.string().optional().describe('A sentence with a command that may be wanted next.'),
};
export type Advice = z.infer<z.ZodObject<typeof advice>>;

export const maxNamedClusters = 10;

const rollbackTarget = z.object({
  outcome: z
    .enum(['Restored', 'Removed', 'PartlyUndone', 'CannotGoBack', 'Unchanged'])
    .describe('Restored is to `revision`. Removed takes the change or the edit off. The last two keep `revision`.'),
  revision: z.int().optional(),
  summary: z.string().optional().describe('What that revision delivers.'),
  next: z.int().optional().describe('A newer revision that their stage has passed, which they get afterwards.'),
  message: z.string(),
  count: z.int(),
  clusters: z.array(z.string()).describe(`The first ${maxNamedClusters} of them.`),
});
export type RollbackTarget = z.infer<typeof rollbackTarget>;

const earlierStage = z.object({
  name: z.string(),
  state: stageState,
  clusters: z.object({ total: z.int(), done: z.int(), failed: z.int(), skipped: z.int() }),
  message: z.string().describe('What became of its clusters, its soak and its gates.'),
});
export type EarlierStage = z.infer<typeof earlierStage>;

export const rolloutOutcome = z.object({
  revision: z.int(),
  scope: z.string(),
  stage: z.string().optional(),
  message: z.string().describe('What the control has done or, in a dry run, what it would do.'),
  ...advice,
  targets: z.array(rollbackTarget).optional().describe('Of a rollback: its clusters, grouped by where they go.'),
  edits: z
    .array(z.string())
    .optional()
    .describe('Of an approval: what the revision changes for the stage, for people.'),
  earlierStages: z.array(earlierStage).optional().describe('Of an approval: the stages before the approved one.'),
});
export type RolloutOutcome = z.infer<typeof rolloutOutcome>;

export const controlReport = z.object({
  change: z.string(),
  dryRun: z.boolean().optional(),
  rollouts: z.array(rolloutOutcome),
});
export type ControlReport = z.infer<typeof controlReport>;

export const fleetWideReport = z.object({ dryRun: z.boolean().optional(), message: z.string(), ...advice });
export type FleetWideReport = z.infer<typeof fleetWideReport>;
