import { z } from 'zod';
import type { FieldPath, Reference } from './resource.ts';
import { secretKeyRef, secretReference } from './secret.ts';

const fields = z.strictObject({
  context: z.string().min(1).optional().describe("A context in the controller's kubeconfig."),
  secretRef: secretKeyRef
    .optional()
    .describe('A Secret with a kubeconfig that embeds its credentials. Its current or only context is used.'),
  proxyURL: z
    .string()
    .regex(
      /^https?:\/\/([\w.-]+|\[[\da-fA-F:]+\])(:\d{1,5})?\/?$/,
      'must be an HTTP proxy such as http://proxy.internal:3128, without a login, which would be stored in the clear',
    )
    .optional()
    .describe('An HTTP proxy through which the API server is reached.'),
});

/** The connection to a management cluster. */
export const connection = fields.refine(
  ({ context, secretRef }) => !context !== !secretRef,
  'needs exactly one of context and secretRef',
);

/** The connection to a Cluster, which its cloud provider or an agent may supply too. */
export const clusterConnection = fields
  .extend({
    provider: z
      .boolean()
      .optional()
      .describe("Connect with the controller's identity in the cloud that spec.provider names."),
    agent: z.boolean().optional().describe('The cluster dials Sluice, through an agent that runs in it.'),
    connectGateway: z
      .boolean()
      .optional()
      .describe("Connect through GKE's Connect Gateway. This needs provider: true."),
  })
  .refine(
    ({ context, secretRef, provider, agent }) => [context, secretRef, provider, agent].filter(Boolean).length === 1,
    'needs exactly one of context, secretRef, provider: true and agent: true',
  )
  .refine(({ agent, proxyURL }) => !(agent && proxyURL), {
    path: ['proxyURL'],
    error: "cannot be used with agent: true; set HTTPS_PROXY in the agent's environment",
  });
export type Connection = z.infer<typeof clusterConnection>;

/** Lists the Secret that a connection names. `path` leads to the mapping that has the connection. */
export const connectionReferences = (owner: { connection: Connection } | undefined, path: FieldPath): Reference[] =>
  secretReference(owner?.connection.secretRef, [...path, 'connection', 'secretRef']);
