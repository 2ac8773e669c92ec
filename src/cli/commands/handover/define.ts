import { collect } from '../../arguments.ts';
import { type Define, fileOption, recursiveOption } from '../../define.ts';

export function defineHandover(define: Define): void {
  define('handover', {
    description: 'Check that the Addons would change nothing, and print the steps that make Flux or Argo CD let go',
    example: 'handover --stage dev',
    load: async () => (await import('./handover.ts')).handoverHandler,
  })
    .addOption(fileOption())
    .addOption(recursiveOption())
    .option('--stage <name>', 'only the clusters of this stage')
    .option('--cluster <name>', 'only this cluster; repeatable', collect);
}
