import { type Command, Option } from 'commander';
import { collect, label } from '../../arguments.ts';
import {
  type Define,
  dryRunOption,
  fileOption,
  group,
  reasonOption,
  recursiveOption,
  yesOption,
} from '../../define.ts';

const registration = () => import('./register.ts');

export function defineCluster(define: Define, program: Command): void {
  const under = group(program, 'cluster', {
    description: 'Register, edit, pause or deregister a cluster',
    example: 'cluster register --context dev-1',
  });
  define('register [name]', {
    under,
    description: 'Create a ServiceAccount with limited permissions in a cluster, store its token, and add the Cluster',
    example: 'cluster register --context dev-1 --label environment=Dev',
    load: async () => (await registration()).registerHandler,
  })
    .option('--context <name>', 'a kubeconfig context with administrator rights; also the default name of the Cluster')
    .addOption(
      new Option(
        '--all',
        "update Sluice's ClusterRole in every cluster that was registered with this command",
      ).conflicts(['context', 'label', 'fleet', 'maintenancePolicy']),
    )
    .option('--print-rbac', 'print the RBAC objects that would be created, and change nothing')
    .addOption(fileOption())
    .addOption(recursiveOption())
    .option('-l, --label <key=value>', 'a label for the Cluster; repeatable', label)
    .option('--fleet <name>', 'the Fleet that the cluster joins')
    .option('--maintenance-policy <name>', 'the MaintenancePolicy that the cluster follows')
    .option(
      '--account <name>',
      "the name of the namespace, ServiceAccount and ClusterRole (default: sluice- and the cluster's name)",
    )
    .option(
      '--token-lifetime <duration>',
      'how long each token is valid; Sluice renews it halfway through (default: 30d)',
    )
    .option('--allow-escalation', 'also grant permissions with which Sluice could widen its own ClusterRole')
    .option('--no-allow-escalation', 'remove the permissions that --allow-escalation granted')
    .addOption(reasonOption())
    .addHelpText(
      'after',
      '\nWith -f, the ClusterRole also gets the permissions that those files need. The files are not applied.',
    );
  define('deregister <name>', {
    under,
    description: "Withdraw a cluster's addons, then remove Sluice's ServiceAccount, the stored token and the Cluster",
    example: 'cluster deregister dev-1',
    load: async () => (await registration()).deregisterHandler,
  })
    .option('--keep-addons', 'leave the addons running in the cluster')
    .option(
      '--timeout <duration>',
      'stop waiting for the withdrawals after this long, and list what is left behind',
      '5m',
    )
    .addOption(reasonOption());
  defineSwitches(define, under);
}

const switches = () => import('./switches.ts');

function defineSwitches(define: Define, under: Command): void {
  define('edit <cluster>', {
    description: "Set a cluster's labels and maintenance policy",
    example: 'cluster edit ope-1 --label tier=gold --maintenance-policy paris-nights',
    load: async () => (await switches()).clusterEditHandler,
    under,
  })
    .option('-l, --label <key=value>', 'set a label; repeatable', label)
    .option('--remove-label <key>', 'remove a label; repeatable', collect)
    .option('--maintenance-policy <name>', 'give the cluster its own MaintenancePolicy')
    .option('--no-maintenance-policy', "follow the fleet's MaintenancePolicy again")
    .addOption(reasonOption());
  define('pause <cluster>', {
    description: 'Stop all writes to a cluster',
    example: 'cluster pause ope-1 --for 30m --reason "incident 4711"',
    load: async () => (await switches()).clusterPauseHandler,
    under,
  })
    .option('--for <duration>', 'resume automatically after this long')
    .addOption(dryRunOption())
    .addOption(reasonOption());
  define('resume <cluster>', {
    description: 'Show what will change on a paused cluster, then resume it',
    example: 'cluster resume ope-1',
    load: async () => (await switches()).clusterResumeHandler,
    under,
  })
    .option('--dry-run', 'only show what would change')
    .addOption(yesOption())
    .addOption(reasonOption());
  define('disable-addon <cluster> <addon>', {
    description: 'Set the kill switch, which withdraws one addon from one cluster at once',
    example: 'cluster disable-addon ope-1 telemetry --reason "it floods the log"',
    load: async () => (await switches()).clusterDisableHandler,
    under,
  })
    .addOption(dryRunOption())
    .addOption(yesOption())
    .addOption(reasonOption());
  define('enable-addon <cluster> <addon>', {
    description: 'Clear the kill switch, so that the addon returns to the cluster',
    example: 'cluster enable-addon ope-1 telemetry',
    load: async () => (await switches()).clusterEnableHandler,
    under,
  })
    .option('--now', 'restore the addon without waiting for a window or an exclusion (requires --reason)')
    .addOption(dryRunOption())
    .addOption(reasonOption());
}
