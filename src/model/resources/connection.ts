import { z } from 'zod';
import { type FieldPath, type Reference, referenceTo, resourceName } from './resource.ts';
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

const noProxyForAgent = {
  path: ['proxyURL'],
  error: "cannot be used with an agent; set HTTPS_PROXY in the agent's environment",
};

/** The connection to a management cluster. */
export const connection = fields
  .extend({
    agentOf: resourceName.optional().describe('A Cluster with connection: {agent: true}, whose agent leads there.'),
  })
  .refine(
    ({ context, secretRef, agentOf }) => [context, secretRef, agentOf].filter(Boolean).length === 1,
    'needs exactly one of context, secretRef and agentOf',
  )
  .refine(({ agentOf, proxyURL }) => !(agentOf && proxyURL), noProxyForAgent);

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
  .refine(({ agent, proxyURL }) => !(agent && proxyURL), noProxyForAgent);
export type Connection = z.infer<typeof clusterConnection> & z.infer<typeof connection>;

/** Lists the Secret or the Cluster that a connection names. `path` leads to the mapping that has the connection. */
export const connectionReferences = (owner: { connection: Connection } | undefined, path: FieldPath): Reference[] => [
  ...secretReference(owner?.connection.secretRef, [...path, 'connection', 'secretRef']),
  ...referenceTo('Cluster', owner?.connection.agentOf, [...path, 'connection', 'agentOf']),
];
