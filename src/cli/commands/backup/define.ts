import type { Define } from '../../define.ts';

const backup = () => import('./backup.ts');

export function defineBackup(define: Define): void {
  define('export [file]', {
    description: 'Write all state, rollouts under way included, to a file or to standard output',
    example: 'export state.json --secrets',
    load: async () => (await backup()).exportHandler,
  }).option('--secrets', 'include the secrets, unencrypted');
  define('restore <file>', {
    description: 'Fill an empty state from what export wrote (- reads standard input)',
    example: 'restore state.json --hub management',
    load: async () => (await backup()).restoreHandler,
  });
}
