import { z } from 'zod';
import { selector } from '../expressions/selector.ts';

const requirement = z.strictObject({
  release: z.string().optional().describe('Without a release, the ranges are for the whole change.'),
  chart: z.string().optional(),
  selector: selector.optional(),
  ranges: z.array(z.string()).describe('All of them must hold.'),
});
export type KubernetesRequirement = z.infer<typeof requirement>;

/** What a revision has to do with the version of Kubernetes. The engine orders changes on each cluster by this. */
export const kubernetesTerms = z.strictObject({
  requires: z
    .array(requirement)
    .optional()
    .describe('The versions that it runs on. For each release, the last entry that selects a cluster applies.'),
  upgrade: z
    .strictObject({
      goal: z.string().optional().describe('Without a goal, each cluster gets the step of its own minor version.'),
      steps: z.array(z.string()).describe('The patch that is used for each minor version.'),
    })
    .optional()
    .describe('The version that it upgrades control planes to. Where locations differ, this is the oldest.'),
});
export type KubernetesTerms = z.infer<typeof kubernetesTerms>;

/** How far an upgrade of Kubernetes has come on one cluster. */
export const upgradePath = z.object({
  version: z.string().describe("The control plane's version."),
  steps: z.array(z.string()).describe('The versions that the control plane has yet to reach, in order.'),
  isAtStep: z.boolean().optional().describe('The next action upgrades the control plane to the first of them.'),
});
export type UpgradePath = z.infer<typeof upgradePath>;
