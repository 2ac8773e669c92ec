import type { Command } from 'commander';
import type { Define } from '../../define.ts';
import { group } from '../../define.ts';

export function defineNotifiers(define: Define, program: Command): void {
  const under = group(program, 'notifier', {
    does: 'Try the receivers of notifications',
    example: 'notifier test on-call',
  });
  define('test <name>', {
    does: 'Send a test message to the receiver of a Notifier',
    example: 'notifier test on-call',
    load: async () => (await import('./notifier.ts')).test,
    under,
  });
}
