import type { Define } from '../../define.ts';
import type { RunCommand } from '../../invocation.ts';

/** The demo runs other commands. It is given the program, since importing that would close a circle. */
export function defineDemo(define: Define, sluice: RunCommand): void {
  define('demo', {
    description:
      'Start a local fleet and roll a good, a broken and a fixed chart, and an upgrade, through it; then serve its dashboard',
    example: 'demo',
    load: async () => (await import('./demo.ts')).demoHandler(sluice),
  });
}
