import { z } from 'zod';

/** One resource of another tool that manages objects which an addon wants. */
export const foreignClaim = z.object({
  tool: z.enum(['Flux', 'Argo CD', 'Sveltos']),
  kind: z.string(),
  name: z.string(),
  context: z.string().optional().describe("The cluster's kubeconfig context, if Sluice reaches it by one."),
  removeMarks: z
    .array(z.array(z.string()))
    .describe("The arguments of each kubectl command that takes the tool's marks off the objects."),
});
export type ForeignClaim = z.infer<typeof foreignClaim>;
