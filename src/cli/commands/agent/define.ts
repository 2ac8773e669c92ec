import type { Command } from 'commander';
import { type Define, group, reasonOption } from '../../define.ts';
import { address } from '../serve/define.ts';

const agents = () => import('./agents.ts');

/**
 * The young heap stays small, and V8's optimizing compiler stays off. It would take 30 MiB for undici's parser and 10
 * for JavaScript, and save the agent about a tenth of its CPU time.
 */
const smallProcessFlags =
  '--semi-space-growth-factor=1 --optimize-for-size --no-opt --no-wasm-tier-up --no-wasm-dynamic-tiering';

const caFile = [
  '--ca-file <file>',
  "trust only the PEM certificates in this file for Sluice's address; it may hold several authorities",
] as const;
const namespace = ['-n, --namespace <name>', "the agent's namespace in its cluster", 'sluice-agent'] as const;

export function defineAgent(define: Define, program: Command): void {
  const under = group(program, 'agent', {
    description: 'Connect clusters that Sluice cannot dial, through an agent that dials Sluice',
    example: 'agent list',
  });
  define('token <cluster>', {
    description: "Print a single-use token with which a cluster's agent enrols; it replaces an unused one",
    example: 'agent token shop-1 > token',
    load: async () => (await agents()).agentTokenHandler,
    under,
  })
    .option('--lifetime <duration>', 'how long the token is valid, up to 90d (default: 1h)')
    .addOption(reasonOption());
  define('manifests [cluster]', {
    description:
      'Print the objects that run an agent, which dials --server; with --token-file, they include the token of that cluster',
    example: 'agent manifests shop-1 --server https://sluice.example.com --token-file token',
    load: async () => (await import('./manifests.ts')).agentManifestsHandler,
    under,
  })
    .option(
      '--image <image>',
      "Sluice's image, as the cluster pulls it (default: sluice, with this version as its tag)",
    )
    .option('--cluster-role <name>', 'the ClusterRole with which Sluice works in the cluster', 'cluster-admin')
    .option(...namespace)
    .option(...caFile);
  define('run', {
    description: 'Run the agent until stopped; it dials --server, and enrols with the token in --token-file',
    example: 'agent run --server https://sluice.example.com --token-file token --context shop-1',
    async load() {
      // The flags must be set before the agent's modules are loaded, which would already grow the heap.
      (await import('node:v8')).setFlagsFromString(smallProcessFlags);
      return (await import('./run.ts')).agentRunHandler;
    },
    under,
  })
    .option('--context <name>', "the cluster's kubeconfig context (default: the pod's cluster, or the current context)")
    .option(...namespace)
    .option(...caFile)
    .option('--listen <host:port>', 'serve /readyz at this address', address);
  define('list', {
    description: 'Show the agents, their versions and the age of their keys',
    example: 'agent list',
    load: async () => (await agents()).agentListHandler,
    under,
  });
  define('rotate <cluster>', {
    description: "Have a cluster's agent replace its key, now or when it next connects",
    example: 'agent rotate shop-1',
    load: async () => (await agents()).agentRotateHandler,
    under,
  }).addOption(reasonOption());
  define('revoke <cluster>', {
    description: "Disconnect a cluster's agent at once, and revoke its key and its token",
    example: 'agent revoke shop-1 --reason "the server was stolen"',
    load: async () => (await agents()).agentRevokeHandler,
    under,
  }).addOption(reasonOption());
}
