import type { Command } from 'commander';
import type { Define } from './define.ts';

export function defineNotifiers(define: Define, program: Command): void {
  const under = program
    .command('notifier')
    .description('Try the receivers of notifications')
    .addHelpText('after', '\nExample:\n  sluice notifier test on-call');
  define('test <name>', {
    does: 'Send a test message to the receiver of a Notifier',
    example: 'notifier test on-call',
    load: async () => (await import('../commands/notifiers.ts')).test,
    under,
  });
}
