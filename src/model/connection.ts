import { z } from 'zod';
import type { FieldPath, Reference } from './resource.ts';
import { secretKeyRef, secretReference } from './secret.ts';

export const connection = z
  .strictObject({
    context: z.string().min(1).optional().describe('A context in the kubeconfig of the process that drives.'),
    secretRef: secretKeyRef.optional().describe("A self-contained kubeconfig in Sluice's store."),
  })
  .refine(({ context, secretRef }) => !context !== !secretRef, 'needs exactly one of context and secretRef');
export type Connection = z.infer<typeof connection>;

/** `path` leads to the mapping that has the connection. */
export const connectionReferences = (owner: { connection: Connection } | undefined, path: FieldPath): Reference[] =>
  secretReference(owner?.connection.secretRef, [...path, 'connection', 'secretRef']);
