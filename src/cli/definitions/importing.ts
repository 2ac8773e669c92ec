import type { Command } from 'commander';
import type { Define } from './define.ts';

export function defineImporting(_define: Define, program: Command): void {
  program
    .command('import')
    .description('Print Sluice resources for what another tool has')
    .addHelpText('after', '\nExample:\n  sluice import sveltos -f profiles/');
}
