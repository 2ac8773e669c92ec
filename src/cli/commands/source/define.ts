import type { Command } from 'commander';
import { type Define, group } from '../../define.ts';

export function defineSource(define: Define, program: Command): void {
  const under = group(program, 'source', {
    description: 'Read a Git repository or an OCI artifact',
    example: 'source sync platform',
  });
  define('sync <name>', {
    description: 'Read a Source now and apply it, even if its commit has been applied before',
    example: 'source sync platform',
    load: async () => (await import('./source.ts')).sourceSyncHandler,
    under,
  });
}
