import type { Command } from 'commander';
import { kubernetesVersion, wholeNumber } from '../../arguments.ts';
import type { Define } from '../../define.ts';
import { group } from '../../define.ts';

const sandbox = () => import('./sandbox.ts');

export function defineSandbox(define: Define, program: Command): void {
  const under = group(program, 'sandbox', {
    description: 'Run a local fleet of real control planes',
    example: 'sandbox up',
  });
  define('up', {
    under,
    description: 'Start it in the background, and write its kubeconfig and Cluster resources',
    example: 'sandbox up --clusters 6 --version 1.33.4',
    load: async () => (await sandbox()).sandboxUpHandler,
  })
    .option('--clusters <count>', 'each takes about 420 MB', wholeNumber(1, 50), 4)
    .option('--version <version>', 'of Kubernetes', kubernetesVersion)
    .option('--node-quota <count>', 'how many nodes each cluster may have; it starts with 3', wholeNumber(3));
  define('down', {
    under,
    description: 'Stop it and remove its files',
    example: 'sandbox down',
    load: async () => (await sandbox()).sandboxDownHandler,
  });
}
