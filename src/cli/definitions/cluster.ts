import type { Command } from 'commander';
import type { Define } from './define.ts';

export function defineCluster(_define: Define, program: Command): void {
  program
    .command('cluster')
    .description('Act on one cluster')
    .addHelpText('after', '\nExample:\n  sluice cluster register --context dev-1');
}
