import { type Command, Option } from 'commander';
import { collect, label } from '../../arguments.ts';
import { type Define, fileOption, group, reasonOption, recursiveOption } from '../../define.ts';

const registration = () => import('./register.ts');

export function defineCluster(define: Define, program: Command): void {
  const under = group(program, 'cluster', {
    description: 'Act on one cluster',
    example: 'cluster register --context dev-1',
  });
  define('register [name]', {
    under,
    description: 'Give Sluice a limited account in a cluster, store its credential, and add the Cluster',
    example: 'cluster register --context dev-1 --label environment=Dev',
    load: async () => (await registration()).registerHandler,
  })
    .option('--context <name>', "an administrator's; also the default for the cluster's name")
    .addOption(
      new Option('--all', 'update the role in every cluster that has an account').conflicts([
        'context',
        'label',
        'fleet',
        'maintenancePolicy',
      ]),
    )
    .option('--print-rbac', 'print what would be created, and write nothing')
    .addOption(fileOption())
    .addOption(recursiveOption())
    .option('-l, --label <key=value>', 'a label for the Cluster; repeats', label)
    .option('--fleet <name>', 'the Fleet that it joins')
    .option('--maintenance-policy <name>', 'its MaintenancePolicy')
    .option('--account <name>', 'names the namespace, service account and role (default: sluice-NAME)')
    .option('--token-lifetime <duration>', 'a token is renewed when half of this has passed (default: 30d)')
    .option('--allow-escalation', 'grant even rules with which Sluice could widen its own role')
    .option('--no-allow-escalation', 'take those away again')
    .addOption(reasonOption())
    .addHelpText('after', '\nWith -f, the role also covers those files. They are not applied.');
  define('deregister <name>', {
    under,
    description: "Withdraw its addons, then remove Sluice's account, the credential and the Cluster",
    example: 'cluster deregister dev-1',
    load: async () => (await registration()).deregisterHandler,
  })
    .option('--keep-addons', 'leave them running')
    .option('--timeout <duration>', 'after this, stop waiting and list what is left behind', '5m')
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
    .option('-l, --label <key=value>', 'set a label; repeats', label)
    .option('--remove-label <key>', 'take one off; repeats', collect)
    .option('--maintenance-policy <name>', 'its own MaintenancePolicy')
    .option('--no-maintenance-policy', "follow its fleet's again")
    .addOption(reasonOption());
  define('pause <cluster>', {
    description: 'Stop all writes to a cluster',
    example: 'cluster pause ope-1 --for 30m --reason "incident 4711"',
    load: async () => (await switches()).clusterPauseHandler,
    under,
  })
    .option('--for <duration>', 'end the pause by itself after this long')
    .addOption(reasonOption());
  define('resume <cluster>', {
    description: 'Show what will change on a paused cluster, and let it',
    example: 'cluster resume ope-1',
    load: async () => (await switches()).clusterResumeHandler,
    under,
  })
    .option('--dry-run', 'only show what would change')
    .option('-y, --yes', 'do not ask, even at a terminal')
    .addOption(reasonOption());
  define('disable-addon <cluster> <addon>', {
    description: 'Withdraw one addon from one cluster at once',
    example: 'cluster disable-addon ope-1 telemetry --reason "it floods the log"',
    load: async () => (await switches()).clusterDisableHandler,
    under,
  }).addOption(reasonOption());
  define('enable-addon <cluster> <addon>', {
    description: 'Take that switch off again',
    example: 'cluster enable-addon ope-1 telemetry',
    load: async () => (await switches()).clusterEnableHandler,
    under,
  }).addOption(reasonOption());
}
