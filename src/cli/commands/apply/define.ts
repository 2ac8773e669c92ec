import type { Command } from 'commander';
import { wholeNumber } from '../../arguments.ts';
import { type Define, fileOption, reasonOption, recursiveOption } from '../../define.ts';
import { definePlan } from '../plan/define.ts';

const files = () => import('./apply.ts');

function withApplyOptions(command: Command): Command {
  return command
    .addOption(recursiveOption())
    .option('--set <name>', 'record the resources as members of this set, for use with --prune')
    .option('--prune', 'delete the resources of the --set that are no longer in the files')
    .addOption(reasonOption());
}

export function defineApplyCommands(define: Define): void {
  define('init [file]', {
    description: 'Write a starter file with a Cluster for each kubeconfig context (default sluice.yaml; - prints it)',
    example: 'init platform.yaml',
    load: async () => (await import('./init.ts')).initHandler,
  }).option('--force', 'overwrite the file if it exists');
  define('validate', {
    description: 'Check files for mistakes, without contacting any cluster or chart repository',
    example: 'validate -f fleet.yaml -f addons/',
    load: async () => (await files()).validateHandler,
  })
    .addOption(fileOption().makeOptionMandatory())
    .addOption(recursiveOption());
  definePlan(define);
  withApplyOptions(
    define('apply', {
      description: 'Validate files, fetch and render their charts, and store them for the controller to roll out',
      example: 'apply -f addons/ --set addons --prune',
      load: async () => (await files()).applyHandler,
    }).addOption(fileOption().makeOptionMandatory()),
  );
  define('delete <kind> [name]', {
    description: 'Delete a resource; an Addon is withdrawn stage by stage, and a deleted Cluster keeps its addons',
    example: 'delete addon policy',
    load: async () => (await files()).deleteHandler,
  }).addOption(reasonOption());
  withApplyOptions(
    define('run [changes...]', {
      description: 'Apply any files, then roll out until everything is done (exit 0), has halted (1) or is waiting (3)',
      example: 'run -f fleet.yaml -f addons/ --timeout 30m',
      load: async () => (await import('./run.ts')).runHandler,
    }).addOption(fileOption()),
  )
    .option('--only-applied', 'roll out only the changes in the files, as if they were named')
    .option('--timeout <duration>', 'stop after this long; the next run continues from there')
    .option(
      '--parallel <count>',
      'how many clusters to write to at once, across all changes; kill switches and rollbacks may exceed this by a quarter',
      wholeNumber(1, 512),
      16,
    );
}
