// What would differ on clusters, as `plan` and `diff` report it.
import { z } from 'zod';

const fromTo = <Value extends z.ZodType>(value: Value) => z.object({ from: value.optional(), to: value.optional() });

const addedAndRemoved = z.object({ added: z.array(z.string()), removed: z.array(z.string()) });

const definitionDifference = z.object({
  kind: z.string().describe('The kind that the CRD defines, such as Widget.example.com.'),
  versions: addedAndRemoved,
  fields: addedAndRemoved
    .extend({ changed: z.array(z.string()) })
    .describe('Each is a version and a path, such as "v1 spec.size". The fields within one are not listed.'),
});
export type DefinitionDifference = z.infer<typeof definitionDifference>;

const imageDifference = fromTo(z.string());
export type ImageDifference = z.infer<typeof imageDifference>;

const objectDifference = z.object({
  apiVersion: z.string(),
  kind: z.string(),
  namespace: z.string().optional(),
  name: z.string(),
  action: z
    .enum(['Create', 'Update', 'TakeOver', 'Delete', 'Leave'])
    .describe('With TakeOver it exists, and has another owner or none. With Leave it stays, and is no longer managed.'),
  hook: z
    .array(z.string())
    .optional()
    .describe('The events of a Helm hook. The action then says whether the chart gains, changes or loses the hook.'),
  diff: z
    .string()
    .optional()
    .describe('The changed lines of an object that is updated or taken over, without those that are folded.'),
  folded: z.int().optional().describe("How many version labels, checksums and CRDs' descriptions change."),
  restarts: z.boolean().optional().describe('Its pods are replaced.'),
  replicas: fromTo(z.int()).optional(),
  images: z.array(imageDifference).optional(),
  definition: definitionDifference.optional(),
});
export type ObjectDifference = z.infer<typeof objectDifference>;

export const difference = z.object({
  change: z.string(),
  clusters: z.array(z.string()).describe('They would all change alike.'),
  summary: z.string(),
  diff: z.string().optional().describe('A unified diff for the first of them, with secrets masked and nothing folded.'),
  objects: z.array(objectDifference).optional().describe('The objects and hooks of that diff.'),
  irreversible: z.array(z.string()).optional().describe('What a rollback would not undo.'),
});
export type Difference = z.infer<typeof difference>;
