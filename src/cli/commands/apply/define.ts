import type { Command } from 'commander';
import { wholeNumber } from '../../arguments.ts';
import { type Define, fileOption, reasonOption, recursiveOption } from '../../define.ts';

const files = () => import('./apply.ts');

function withApplyOptions(command: Command): Command {
  return command
    .addOption(recursiveOption())
    .option('--set <name>', 'mark the resources as one set')
    .option('--prune', 'delete the resources of that set which the files no longer have')
    .addOption(reasonOption());
}

export function defineApplyCommands(define: Define): void {
  define('init [file]', {
    description: "Write a starting file from the kubeconfig's contexts (default sluice.yaml; - prints it)",
    example: 'init platform.yaml',
    load: async () => (await import('./init.ts')).initHandler,
  }).option('--force', 'overwrite the file');
  define('validate', {
    description: 'Check files, and contact nothing',
    example: 'validate -f fleet.yaml -f addons/',
    load: async () => (await files()).validateHandler,
  })
    .addOption(fileOption().makeOptionMandatory())
    .addOption(recursiveOption());
  define('plan', {
    description: 'Show what files would change, what would stop it, and when; writes nothing',
    example: 'plan -f addons/ -o markdown',
    hasMarkdown: true,
    load: async () => (await import('./plan.ts')).planHandler,
  })
    .addOption(fileOption().makeOptionMandatory())
    .addOption(recursiveOption())
    .option('--offline', 'contact no cluster and no repository')
    .option('--now <time>', 'take the files to be applied at this RFC 3339 time')
    .option('--assume <duration>', "how long each cluster's own work takes")
    .option('--set <name>', 'as for apply')
    .option('--prune', 'as for apply');
  withApplyOptions(
    define('apply', {
      description: 'Validate everything, fetch and render the charts, then store it',
      example: 'apply -f addons/ --set addons --prune',
      load: async () => (await files()).applyHandler,
    }).addOption(fileOption().makeOptionMandatory()),
  );
  define('delete <kind> [name]', {
    description: 'Delete a resource; an addon is withdrawn stage by stage, a cluster only forgotten',
    example: 'delete addon policy',
    load: async () => (await files()).deleteHandler,
  }).addOption(reasonOption());
  withApplyOptions(
    define('run', {
      description: 'Apply, then drive until all is done (0), halted (1) or waiting (3)',
      example: 'run -f fleet.yaml -f addons/ --timeout 30m',
      load: async () => (await import('./run.ts')).runHandler,
    }).addOption(fileOption()),
  )
    .option('--timeout <duration>', 'stop driving after this long; the next run goes on from there')
    .option(
      '--parallel <count>',
      'how many clusters are written to at once, over all changes; kill switches and rollbacks may add a quarter',
      wholeNumber(1, 512),
      16,
    );
}
